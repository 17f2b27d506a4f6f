#include "tune/sandbox/file_guard.h"

#include <linux/fs.h>
#include <sys/syscall.h>

#include <cerrno>

#include "base/pattern.h"
#include "base/text.h"

namespace stoker::tune {
namespace {

// Newer than some distributions' headers, and the same on every processor.
constexpr long kFchmodat2 = 452;
constexpr long kSetxattrat = 463;
constexpr long kRemovexattrat = 466;
constexpr long kFileSetattr = 469;

constexpr std::uint32_t kWritingFlags = O_WRONLY | O_RDWR | O_CREAT | O_TRUNC;
constexpr std::uint32_t kAlwaysNew = O_CREAT | O_EXCL;

// CUDA names its threads in /proc, and fails if it cannot.
bool is_kernel_setting_or_disk(const Place& place) {
  static const Pattern needed(R"(^/proc/(\d+|driver)/)");
  return place.type == S_IFBLK || (lies_in(place.path, "/proc") && !needed.found_in(place.path));
}

}  // namespace

FileGuard::FileGuard(const Confinement& confinement, OwnFiles& own, RefusalLog& refusals)
    : confinement_(confinement),
      own_(own),
      refusals_(refusals),
      shared_memory_(exists("/dev/shm") ? real_path("/dev/shm") : "/dev/shm") {}

Place FileGuard::named(const Call& call, Naming naming, LastLink last_link) {
  const bool has_path = naming.path >= 0 && call.argument(naming.path) != 0;
  const std::string path = has_path ? call.text(naming.path) : "";
  return find_place(call, naming.folder < 0 ? AT_FDCWD : call.integer(naming.folder), path,
                    path.empty() || path.ends_with('/') ? LastLink::Follow : last_link);
}

bool FileGuard::is_guarded_memory(const Place& place) const {
  return confinement_.files == Sandbox::Landlock && lies_in(place.path, shared_memory_);
}

// Where writes are allowed, only O_NOFOLLOW tells shm_open from the opening of a plain file.
bool FileGuard::is_ipc_object(const Place& place, int flags) const {
  const std::string_view name = file_name(place.path);
  return confinement_.files != Sandbox::Overlay &&
         place.path == shared_memory_ + "/" + std::string(name) &&
         ((flags & O_NOFOLLOW) != 0 || name.starts_with("sem."));
}

Answer FileGuard::judge_open(const Call& call, Naming naming, int flags) {
  if ((flags & kWritingFlags) == 0) return Answer::proceed();
  const bool must_be_new = (flags & kAlwaysNew) == kAlwaysNew;
  const bool follows = !must_be_new && (flags & O_NOFOLLOW) == 0;
  const Place place = named(call, naming, follows ? LastLink::Follow : LastLink::Keep);
  if (place.is_in_other_process) return Answer::fail(EACCES);
  if (own_.has(place)) return Answer::proceed();
  const bool is_ipc = is_ipc_object(place, flags);
  if (!place.exists() && (flags & O_CREAT) != 0 && (is_ipc || is_guarded_memory(place)))
    own_.claim(place);
  if (!place.exists() || must_be_new || (flags & O_TMPFILE) == O_TMPFILE) return Answer::proceed();
  if (place.type == S_IFIFO) return judge_fifo(call, place, flags);
  const bool leads_out =
      lies_in(place.path, "/dev/mqueue") || place.path == "/dev/infiniband/rdma_cm";
  if (confinement_.closes_network && (leads_out || (is_ipc && !is_guarded_memory(place)))) {
    refusals_.note(place.path, place.type == S_IFCHR);
    return Answer::fail(EPERM);
  }
  if (confinement_.files == Sandbox::None) return Answer::proceed();
  const bool is_file_among_devices = confinement_.files == Sandbox::Landlock &&
                                     place.type == S_IFREG && lies_in(place.path, "/dev");
  // If the user's folder is itself an overlay, that empties the file before Landlock is asked.
  const bool empties_unseen =
      confinement_.files == Sandbox::Landlock && (flags & (O_ACCMODE | O_TRUNC)) == O_TRUNC;
  if (is_file_among_devices || empties_unseen || is_kernel_setting_or_disk(place))
    return Answer::fail(EACCES);
  return judge_change(place);
}

Answer FileGuard::judge_fifo(const Call& call, const Place& place, int flags) {
  if (confinement_.closes_network) {
    refusals_.note(place.path);
    return Answer::fail(EPERM);
  }
  // Opened from here, since an overlay would cut it off and Landlock would deny it.
  struct stat status {};
  if (lstat(place.path.c_str(), &status) != 0 || !S_ISFIFO(status.st_mode))
    return Answer::proceed();
  const Fd fifo(open(place.path.c_str(), (flags & O_ACCMODE) | O_NONBLOCK | O_CLOEXEC));
  if (!fifo) return Answer::proceed();
  fcntl(fifo.get(), F_SETFL, flags & O_NONBLOCK);
  const int number = call.hand_over(fifo, (flags & O_CLOEXEC) != 0);
  return number < 0 ? Answer::fail(errno) : Answer::give(number);
}

Answer FileGuard::judge_change(const Place& place) const {
  const bool is_denied = place.exists() && is_guarded_memory(place) && !own_.has(place);
  return is_denied ? Answer::fail(EACCES) : Answer::proceed();
}

Answer FileGuard::judge_creation(const Place& place, mode_t type) {
  if (type == S_IFIFO || is_guarded_memory(place) || is_ipc_object(place, 0))
    own_.claim(place, type);
  return Answer::proceed();
}

Answer FileGuard::judge_removal(const Place& place) {
  const Answer answer = judge_change(place);
  // Loaders make and remove a file for each batch.
  if (place.type != S_IFDIR) own_.release(place);
  return answer;
}

Answer FileGuard::judge_new_name(const Place& from, const Place& to) {
  if (!judge_change(from).proceeds || !judge_change(to).proceeds) return Answer::fail(EACCES);
  if (!own_.has(from)) return Answer::proceed();
  if (from.type == S_IFSOCK) own_.claim(to, S_IFSOCK);
  judge_creation(to, from.type == S_IFIFO ? S_IFIFO : 0);
  if (is_guarded_memory(to)) own_.claim_contents(from, to);
  return Answer::proceed();
}

// The change is thrown away, as under an overlay, so that the job goes on.
Answer FileGuard::judge_attributes(const Call& call, Naming naming) const {
  for (const LastLink last_link : {LastLink::Follow, LastLink::Keep}) {
    const Place place = named(call, naming, last_link);
    if (place.exists() && !own_.has(place) && !lies_in(place.path, "/proc")) return Answer::give(0);
  }
  return Answer::proceed();
}

Rules FileGuard::opening_rules() {
  // An overlay has its own /dev/shm, so what is new there need not be seen.
  const std::uint32_t unseen = confinement_.files == Sandbox::Overlay ? kAlwaysNew : 0;
  const auto opens = [&](long number, Naming naming, int flags) {
    return Rule{
        number,
        [=, this](const Call& call) { return judge_open(call, naming, call.integer(flags)); },
        {flags, kWritingFlags, unseen}};
  };
  const auto makes_node = [&](long number, Naming naming, int mode) {
    return Rule{number, [=, this](const Call& call) {
                  return judge_creation(named(call, naming), call.integer(mode) & S_IFMT);
                }};
  };
  return {
      opens(__NR_openat, {0, 1}, 2),
      makes_node(__NR_mknodat, {0, 1}, 2),
      {__NR_openat2,
       [this](const Call& call) {
         return judge_open(call, {0, 1}, call.read<int>(call.argument(2)));
       }},
#ifdef __NR_open
      opens(__NR_open, {-1, 0}, 1),
      makes_node(__NR_mknod, {-1, 0}, 1),
      {__NR_creat,
       [this](const Call& call) {
         return judge_open(call, {-1, 0}, O_WRONLY | O_CREAT);
       }},
#endif
  };
}

Rules FileGuard::naming_rules() {
  const auto makes = [this](long number, Naming naming) {
    return Rule{number,
                [=, this](const Call& call) { return judge_creation(named(call, naming)); }};
  };
  const auto removes = [this](long number, Naming naming) {
    return Rule{number, [=, this](const Call& call) { return judge_removal(named(call, naming)); }};
  };
  const auto renames = [this](long number, Naming from, Naming to) {
    return Rule{number, [=, this](const Call& call) {
                  return judge_new_name(named(call, from), named(call, to));
                }};
  };
  return {
      makes(__NR_mkdirat, {0, 1}),
      makes(__NR_symlinkat, {1, 2}),
      removes(__NR_unlinkat, {0, 1}),
      renames(__NR_renameat, {0, 1}, {2, 3}),
      renames(__NR_renameat2, {0, 1}, {2, 3}),
      {__NR_linkat,
       [this](const Call& call) {
         const bool follows = (call.integer(4) & AT_SYMLINK_FOLLOW) != 0;
         return judge_new_name(named(call, {0, 1}, follows ? LastLink::Follow : LastLink::Keep),
                               named(call, {2, 3}));
       }},
      {__NR_truncate,
       [this](const Call& call) {
         return judge_change(named(call, {-1, 0}, LastLink::Follow));
       }},
#ifdef __NR_mkdir
      makes(__NR_mkdir, {-1, 0}),
      makes(__NR_symlink, {-1, 1}),
      removes(__NR_unlink, {-1, 0}),
      removes(__NR_rmdir, {-1, 0}),
      renames(__NR_rename, {-1, 0}, {-1, 1}),
      renames(__NR_link, {-1, 0}, {-1, 1}),
#endif
  };
}

Rules FileGuard::attribute_rules() {
  Rules rules;
  const auto add = [&](Naming naming, std::initializer_list<long> numbers) {
    for (const long number : numbers)
      rules.push_back(
          {number, [=, this](const Call& call) { return judge_attributes(call, naming); }});
  };
  add({0, -1}, {__NR_fchmod, __NR_fchown, __NR_fsetxattr, __NR_fremovexattr});
  add({-1, 0}, {__NR_setxattr, __NR_lsetxattr, __NR_removexattr, __NR_lremovexattr});
  add({0, 1}, {__NR_fchmodat, kFchmodat2, __NR_fchownat, __NR_utimensat, kSetxattrat,
               kRemovexattrat, kFileSetattr});
#ifdef __NR_chmod
  add({-1, 0}, {__NR_chmod, __NR_chown, __NR_lchown, __NR_utime, __NR_utimes});
  add({0, 1}, {__NR_futimesat});
#endif
  // These are chattr's. No other ioctl is held up, since GPU drivers make a great many.
  for (const std::uint32_t request : {FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR}) {
    rules.push_back({__NR_ioctl,
                     [this](const Call& call) {
                       return judge_attributes(call, {0, -1});
                     },
                     {.argument = 1, .equal_to = request}});
  }
  return rules;
}

Rules FileGuard::rules() {
  Rules all = opening_rules();
  const auto add = [&](const Rules& more) { all.insert(all.end(), more.begin(), more.end()); };
  if (confinement_.files != Sandbox::Overlay) add(naming_rules());
  if (confinement_.files == Sandbox::Landlock) add(attribute_rules());
  return all;
}

}  // namespace stoker::tune
