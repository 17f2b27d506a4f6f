#include "data/convert/repack.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>

#include "base/text.h"
#include "data/catalog/walk.h"
#include "data/common/fail.h"
#include "data/common/file_stamp.h"
#include "data/common/lists.h"
#include "data/common/parallel.h"
#include "data/common/progress.h"
#include "data/formats/key_names.h"

namespace stoker::data {
namespace {

struct MemberContent {
  const ZipMember* member;
  std::string_view bytes;
};

std::vector<MemberContent> read_selected(const ZipReader& npz, const Selection& selection) {
  std::vector<std::string> names;
  std::vector<MemberContent> contents;
  for (const ZipMember& member : npz.members()) {
    if (selection.wants(names.emplace_back(member.name())))
      contents.push_back({&member, about(member.file_name, [&] { return npz.read(member); })});
  }
  for (const std::string& name : selection.keep) {
    if (!has(names, name)) fail("has no field {}; it has {}", name, join(names, ", "));
  }
  if (contents.empty() && !names.empty()) fail("no field would be left");
  return contents;
}

std::string write_npz(const std::vector<MemberContent>& contents, bool compress) {
  ZipWriter writer;
  for (const auto& [member, bytes] : contents) writer.add(*member, bytes, compress);
  return writer.finish();
}

bool holds_exactly(const InputFile& file, const std::vector<MemberContent>& contents,
                   bool compressed, Arena& arena) {
  try {
    const ZipReader npz(file, arena);
    return std::equal(contents.begin(), contents.end(), npz.members().begin(), npz.members().end(),
                      [&](const MemberContent& wanted, const ZipMember& found) {
                        return found.file_name == wanted.member->file_name &&
                               found.is_compressed() == compressed &&
                               npz.read(found) == wanted.bytes;
                      });
  } catch (const Error&) {
    return false;
  }
}

bool is_npz(std::string_view name) { return format_for(extension_of(name)) == Format::Npz; }

// A private file must not come out readable by all.
void limit_permissions(const NewFile& copy, const InputFile& original) {
  struct stat from {};
  struct stat to {};
  if (fstat(original.fd(), &from) == 0 && fstat(copy.fd(), &to) == 0)
    fchmod(copy.fd(), to.st_mode & (from.st_mode | S_IRUSR | S_IWUSR) & ALLPERMS);
}

class Repacker {
 public:
  explicit Repacker(const RepackOptions& options)
      : options_(options),
        outcome_{.never_dropped = {options.selection.drop.begin(), options.selection.drop.end()}} {}

  void process(const std::string& from, const std::string& to) {
    is_npz(from) ? convert(from, to) : copy(from, to);
  }

  void convert(const std::string& from, const std::string& to) {
    thread_local Arena arena;
    arena.reset();
    std::optional<InputFile> file;
    std::optional<ZipReader> npz;
    std::vector<MemberContent> contents;
    const bool was_read = read_or_skip(from, to, [&] {
      npz.emplace(file.emplace(from), arena);
      contents = read_selected(*npz, note_members(*npz, from) ? Selection() : options_.selection);
    });
    if (!was_read) return;
    const auto is_right = [&](const InputFile& result) {
      return holds_exactly(result, contents, options_.compress, arena);
    };
    const auto bytes = [&] {
      return about(from, [&] { return write_npz(contents, options_.compress); });
    };
    const auto [size, is_new] = place(*file, to, bytes, is_right);
    const std::lock_guard lock(mutex_);
    ++(is_new ? outcome_.written : outcome_.found_done);
    outcome_.bytes_before += file->size();
    outcome_.bytes_after += size;
  }

  void copy(const std::string& from, const std::string& to) {
    Arena arena;
    std::optional<InputFile> file;
    std::string_view bytes;
    if (!read_or_skip(from, to, [&] { bytes = file.emplace(from).read_all(arena); })) return;
    place(
        *file, to, [&] { return bytes; },
        [&](const InputFile& result) { return result.read_all(arena) == bytes; });
  }

  RepackOutcome finish(std::uint64_t other_files) {
    outcome_.other_files = other_files;
    std::sort(outcome_.skipped.begin(), outcome_.skipped.end());
    std::sort(outcome_.with_only_key_names.begin(), outcome_.with_only_key_names.end());
    return std::move(outcome_);
  }

 private:
  template <typename Read>
  bool read_or_skip(const std::string& path, const std::string& result, const Read& read) {
    try {
      about(path, read);
      return true;
    } catch (const Error& error) {
      if (!options_.skip_bad) fail("{}. To leave bad files out, add --skip-bad", error.what());
      if (exists(result))
        fail("{}. So {} may be out of date; move it away, or repair its source", error.what(),
             result);
      const std::lock_guard lock(mutex_);
      outcome_.skipped.emplace_back(error.what());
      return false;
    }
  }

  // Whether it holds only key names, and so nothing to select from.
  bool note_members(const ZipReader& npz, const std::string& path) {
    const bool is_damaged = holds_only_key_names(npz);
    const std::lock_guard lock(mutex_);
    if (is_damaged) outcome_.with_only_key_names.push_back(path);
    for (const ZipMember& member : npz.members()) std::erase(outcome_.never_dropped, member.name());
    return is_damaged;
  }

  // The size of the file at `path`, and whether it was written now.
  template <typename Make, typename Check>
  static std::pair<std::uint64_t, bool> place(const InputFile& original, const std::string& path,
                                              const Make& make, const Check& is_right) {
    if (!exists(path)) {
      const std::string folder = parent_folder(path);
      if (!is_folder(folder)) make_folders(folder);
      NewFile file(path, folder);
      limit_permissions(file, original);
      file.write(make());
      const InputFile written = about(path, [&] { return file.read_back(); });
      if (!is_right(written)) fail("{}: does not read back as it was written", path);
      if (file.publish()) return {written.size(), true};
    }
    const InputFile found = about(path, [&] { return InputFile(path); });
    if (!is_right(found))
      fail(
          "{} exists already, and is not what its source gives now with these options; move it "
          "away, or choose another destination",
          path);
    return {found.size(), false};
  }

  const RepackOptions& options_;
  std::mutex mutex_;
  RepackOutcome outcome_;
};

struct RepackedFile {
  std::string from;
  std::string to;
  FileStamp stamp;
};

// A file whose stamp has changed is compared with its result once more.
void require_unchanged(const std::vector<RepackedFile>& files, const RepackOptions& options) {
  Repacker repacker(options);
  for_each_index(files.size(), options.threads, [&](std::size_t index) {
    const auto& [from, to, before] = files[index];
    if (stamp_of(from) == before) return;
    const std::string subject = from + " changed while it was being repacked";
    if (!exists(to)) fail("{}; run this again", subject);
    about(subject, [&, &from = from, &to = to] { repacker.process(from, to); });
  });
}

// Returns the number of files of other kinds.
std::uint64_t repack_folder(const std::string& source, const std::string& destination,
                            const RepackOptions& options, Repacker& repacker) {
  std::vector<RepackedFile> files;
  std::uint64_t other_files = 0;
  bool has_npz = false;
  walk_folder(source, [&](std::string_view name) {
    has_npz |= is_npz(name);
    other_files += is_npz(name) ? 0 : 1;
    if (is_npz(name) || options.copy_others)
      files.push_back(
          {fmt::format("{}/{}", source, name), fmt::format("{}/{}", destination, name)});
  });
  if (!has_npz) fail("{}: has no npz files", source);
  std::ranges::sort(files, {}, &RepackedFile::from);
  for_each_index(files.size(), options.threads,
                 [&](std::size_t index) { files[index].stamp = stamp_of(files[index].from); });
  wait_for_next_tick(std::ranges::max(files, {}, [](const RepackedFile& file) {
                       return file.stamp.status_changed;
                     }).stamp.status_changed);

  // Earlier results are compared first, so that nothing new is put beside a stale one.
  const auto unwritten = std::stable_partition(
      files.begin(), files.end(), [](const RepackedFile& file) { return exists(file.to); });
  Progress progress("repacked", "file", files.size(), options.shows_progress);
  for (const auto part : {std::span(files.begin(), unwritten), std::span(unwritten, files.end())}) {
    for_each_index(part.size(), options.threads, [&](std::size_t index) {
      repacker.process(part[index].from, part[index].to);
      progress.add(1);
    });
  }
  require_unchanged(files, options);
  return other_files;
}

// Users delete the originals next, so success must mean that the results are on the disk.
void sync_file_system(const std::string& path) {
  const Fd fd = open_for_reading(path);
  if (fd && syncfs(fd.get()) != 0) throw system_error(path);
}

}  // namespace

std::string rewrite_npz(const ZipReader& npz, const Selection& selection, bool compress) {
  return write_npz(read_selected(npz, selection), compress);
}

RepackOutcome repack(const std::string& source, const std::string& destination,
                     const RepackOptions& options) {
  if (!exists(source)) throw system_error(source);
  if (destination.empty()) fail("the destination needs a name");
  require_outside(destination, source);
  Repacker repacker(options);
  std::uint64_t other_files = 0;
  if (is_folder(source)) {
    other_files = repack_folder(source, destination, options, repacker);
  } else {
    const bool names_folder = is_folder(destination) || destination.ends_with('/');
    const std::string to =
        names_folder ? fmt::format("{}/{}", destination, file_name(source)) : destination;
    if (resolved_path(to) == resolved_path(source))
      fail("{} is the source, which is never changed; write the result elsewhere", to);
    repacker.convert(source, to);
  }
  sync_file_system(destination);
  return repacker.finish(other_files);
}

}  // namespace stoker::data
