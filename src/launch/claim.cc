#include "launch/claim.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"

namespace stoker::launch {
namespace {

// Hidden, as all values are, so that `stoker report` does not take it for a log.
constexpr const char* kJobFile = ".job";
constexpr Nanos kPatienceForValue = 5 * kSecond;

std::string claims_in(const std::string& folder) { return folder + "/stoker-tasks"; }

// False if it was there already.
bool create_claim(const std::string& folder, const std::string& name, const std::string& text) {
  make_folders(claims_in(folder));
  const std::string path = claims_in(folder) + "/" + name;
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file && errno == EEXIST) return false;
  if (!file) throw system_error(path);
  if (write_all(file.get(), text)) return true;
  const Error error = system_error(path);
  unlink(path.c_str());
  rmdir(claims_in(folder).c_str());
  throw Error(error.what());
}

std::ptrdiff_t places_taken(const std::string& folder) {
  const std::vector<std::string> names = list_folder(claims_in(folder));
  return std::count_if(names.begin(), names.end(),
                       [](const std::string& name) { return !name.starts_with('.'); });
}

}  // namespace

std::string agree_on(const std::string& folder, const std::string& name, const std::string& value) {
  for (const Nanos deadline = now() + kPatienceForValue; now() < deadline;) {
    if (create_claim(folder, name, value + "\n")) return value;
    std::string first = read_file(claims_in(folder) + "/" + name).value_or("");
    if (first.ends_with('\n')) return first.erase(first.size() - 1);
    sleep_for(10 * kMillisecond);
  }
  return "";
}

// By listing the folder, since NFS remembers for a while that a name was missing.
bool has_been_agreed(const std::string& folder, const std::string& name) {
  const std::vector<std::string> names = list_folder(claims_in(folder));
  return std::binary_search(names.begin(), names.end(), name);
}

bool claim_for_job(const std::string& folder, const std::string& job) {
  return agree_on(folder, kJobFile, job) == job;
}

bool is_claimed(const std::string& folder) { return has_been_agreed(folder, kJobFile); }

bool claim_place(const std::string& folder, const std::string& place) {
  return create_claim(folder, place, "");
}

bool has_other_tasks(const std::string& folder) { return places_taken(folder) > 1; }

void give_up_place(const std::string& folder, const std::string& place) {
  const std::string prefix = claims_in(folder) + "/";
  unlink((prefix + place).c_str());
  if (places_taken(folder) > 0) return;
  for (const std::string& name : list_folder(claims_in(folder))) {
    if (name.starts_with('.')) unlink((prefix + name).c_str());
  }
  rmdir(claims_in(folder).c_str());
}

}  // namespace stoker::launch
