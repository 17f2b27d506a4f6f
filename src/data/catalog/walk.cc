#include "data/catalog/walk.h"

#include <dirent.h>
#include <sys/stat.h>

#include <cerrno>
#include <memory>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "data/common/lists.h"
#include "data/pack/pack.h"

namespace stoker::data {
namespace {

class Walker {
 public:
  Walker(const std::string& root, const std::function<void(std::string_view)>& visit)
      : root_(root + '/'), visit_(visit) {}

  std::vector<std::string> walk(const std::string& prefix) {
    const std::string path = root_ + prefix;
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) throw system_error(path);
    const std::pair identity(status.st_dev, status.st_ino);
    if (has(ancestors_, identity)) return {};  // A link that leads in a circle.
    ancestors_.push_back(identity);
    std::vector<std::string> folders = visit_files(path, prefix);
    for (const std::string& folder : folders) walk(prefix + folder + '/');
    ancestors_.pop_back();
    return folders;
  }

 private:
  std::vector<std::string> visit_files(const std::string& path, const std::string& prefix) {
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
    if (!folder) throw system_error(path);
    std::vector<std::string> folders;
    std::string relative;
    while (true) {
      errno = 0;
      const dirent* entry = readdir(folder.get());
      if (entry == nullptr && errno != 0) throw system_error(path);
      if (entry == nullptr) return folders;
      const std::string_view name = entry->d_name;
      if (name.starts_with('.') || is_one_of(name, {"__MACOSX", "__pycache__", "lost+found"}))
        continue;
      if (entry->d_type == DT_REG || !is_folder(path + entry->d_name)) {
        visit_(relative.assign(prefix).append(name));
      } else if (!is_pack(path + entry->d_name)) {
        folders.emplace_back(name);
      }
    }
  }

  std::string root_;
  const std::function<void(std::string_view)>& visit_;
  std::vector<std::pair<dev_t, ino_t>> ancestors_;
};

}  // namespace

std::vector<std::string> walk_folder(const std::string& root,
                                     const std::function<void(std::string_view)>& visit) {
  return Walker(root, visit).walk("");
}

}  // namespace stoker::data
