#pragma once

#include <string>
#include <string_view>

#include "tune/sandbox/confinement.h"

// Keeps trials from changing the user's files, and from reaching anything outside.
namespace stoker::tune {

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
Confinement choose_confinement(bool allow_writes, bool allow_network);

// All but the gatekeeper's part. For good: call it in a child. Only `kept` stays writable.
void enter_sandbox(const Confinement& confinement, const std::string& kept);

}  // namespace stoker::tune
