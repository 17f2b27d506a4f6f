#pragma once

#include <string>
#include <string_view>

// Keeps trials from changing the user's files.
namespace stoker::tune {

enum class Sandbox { Overlay, Landlock, None };

std::string_view name_of(Sandbox sandbox);

// A private folder, removed with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// The best that this kernel allows, found by trying each in a child. Throws Error if there is none.
Sandbox choose_sandbox();

// For good: call it in a child. Only `kept` stays writable.
void enter_sandbox(Sandbox sandbox, const std::string& kept);

}  // namespace stoker::tune
