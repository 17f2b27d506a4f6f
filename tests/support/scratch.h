#pragma once

#include <cstdlib>
#include <filesystem>
#include <random>
#include <string>

#include "base/file.h"

namespace stoker::testing {

// A folder that lasts for one test.
class Scratch {
 public:
  Scratch() : root_(std::filesystem::temp_directory_path() / "stoker-test-XXXXXX") {
    if (mkdtemp(root_.data()) == nullptr) std::abort();
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { std::filesystem::remove_all(root_); }

  const std::string& root() const { return root_; }
  std::string path(const std::string& name) const { return root_ + "/" + name; }

  std::string write(const std::string& name, std::string_view bytes) const {
    std::string file = path(name);
    make_folders(file.substr(0, file.rfind('/')));
    write_new_file(file, bytes);
    return file;
  }

 private:
  std::string root_;
};

// Up to `longest` bytes, from `alphabet` if one is given.
inline std::string random_text(std::mt19937& random, std::size_t longest,
                               std::string_view alphabet = {}) {
  std::string text(random() % (longest + 1), '\0');
  for (char& c : text)
    c = alphabet.empty() ? static_cast<char>(random()) : alphabet[random() % alphabet.size()];
  return text;
}

}  // namespace stoker::testing
