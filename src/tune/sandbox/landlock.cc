#include "tune/sandbox/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

namespace stoker::tune {
namespace {

constexpr int kFirstAbiWithTruncation = 3;
// Newer than some distributions' headers.
constexpr std::uint64_t kRefer = 1 << 13;
constexpr std::uint64_t kTruncate = 1 << 14;
constexpr std::uint64_t kWriting = LANDLOCK_ACCESS_FS_WRITE_FILE | kTruncate;
constexpr std::uint64_t kChanging = kWriting | kRefer | LANDLOCK_ACCESS_FS_REMOVE_DIR |
                                    LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_MAKE_CHAR |
                                    LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |
                                    LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_MAKE_FIFO |
                                    LANDLOCK_ACCESS_FS_MAKE_BLOCK | LANDLOCK_ACCESS_FS_MAKE_SYM;

void allow(const Fd& rules, const std::string& path, std::uint64_t access) {
  const Fd place(open(path.c_str(), O_PATH | O_CLOEXEC));
  const landlock_path_beneath_attr rule{access, place.get()};
  if (place) syscall(__NR_landlock_add_rule, rules.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

}  // namespace

void enter_landlock(const std::string& kept) {
  const long abi =
      syscall(__NR_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  if (abi < 0) throw Error("no Landlock");
  if (abi < kFirstAbiWithTruncation)
    throw Error("Landlock cannot stop truncation before Linux 6.2");
  const landlock_ruleset_attr handled{kChanging};
  const Fd rules(syscall(__NR_landlock_create_ruleset, &handled, sizeof handled, 0));
  if (!rules) throw system_error("no Landlock");
  allow(rules, kept, kChanging);
  allow(rules, "/dev/shm", kChanging);
  allow(rules, "/proc", kWriting);
  for (const std::string& name : list_folder("/dev")) {
    struct stat status {};
    const std::string path = "/dev/" + name;
    if (lstat(path.c_str(), &status) == 0 && (S_ISCHR(status.st_mode) || S_ISDIR(status.st_mode)))
      allow(rules, path, kWriting);
  }
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      syscall(__NR_landlock_restrict_self, rules.get(), 0) != 0)
    throw system_error("no Landlock");
}

}  // namespace stoker::tune
