#include "tune/sandbox.h"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "launch/child.h"
#include "tune/landlock.h"
#include "tune/overlay.h"

namespace stoker::tune {
namespace {

// Empty if a file of Stoker's own is safe from a child that deletes it from inside.
std::string fault_of(Sandbox sandbox) {
  const ScratchFolder kept;
  const ScratchFolder guarded;
  const std::string canary = guarded.path() + "/canary";
  write_new_file(canary, "");
  Pipe complaint = make_pipe();
  const int child = launch::start_child("stoker-probe", [&] {
    try {
      enter_sandbox(sandbox, kept.path());
      unlink(canary.c_str());
      write_new_file(kept.path() + "/written", "");
    } catch (const Error& error) {
      write_all(complaint.write.get(), error.what());
    }
    return 0;
  });
  complaint.write.close();
  std::array<char, 1024> text;
  const ssize_t size = read(complaint.read.get(), text.data(), text.size());
  waitpid(child, nullptr, 0);
  if (size > 0) return {text.data(), static_cast<std::size_t>(size)};
  const bool works = exists(canary) && exists(kept.path() + "/written");
  return works ? "" : fmt::format("{} does not hold", name_of(sandbox));
}

}  // namespace

std::string_view name_of(Sandbox sandbox) {
  return sandbox == Sandbox::Overlay    ? "overlay"
         : sandbox == Sandbox::Landlock ? "landlock"
                                        : "none";
}

ScratchFolder::ScratchFolder() {
  const char* parent = std::getenv("TMPDIR");
  path_ = fmt::format("{}/stoker-trial-XXXXXX",
                      parent != nullptr && parent[0] == '/' ? parent : "/tmp");
  if (mkdtemp(path_.data()) == nullptr) throw system_error(path_);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Sandbox choose_sandbox() {
  const std::string no_overlay = fault_of(Sandbox::Overlay);
  if (no_overlay.empty()) return Sandbox::Overlay;
  std::string no_landlock = fault_of(Sandbox::Landlock);
  if (const std::string file = users_file_in_shared_memory(); no_landlock.empty() && !file.empty())
    no_landlock = "Landlock must leave /dev/shm open, where there is " + file;
  if (no_landlock.empty()) return Sandbox::Landlock;
  throw Error(
      fmt::format("trials run your real script, and here they cannot be kept from changing your "
                  "files ({}; {}). "
                  "If the script overwrites and deletes nothing that you need, add --allow-writes",
                  no_overlay, no_landlock));
}

void enter_sandbox(Sandbox sandbox, const std::string& kept) {
  if (sandbox == Sandbox::Overlay) enter_overlay(kept);
  if (sandbox != Sandbox::Landlock) return;
  enter_landlock(kept);
  // Libraries cannot start without somewhere to write.
  for (const char* name : {"TMPDIR", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "MPLCONFIGDIR"})
    setenv(name, kept.c_str(), 1);
}

}  // namespace stoker::tune
