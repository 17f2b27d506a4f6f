#pragma once

#include <string>
#include <string_view>

namespace stoker::masking {

// Masks a command's words in turn, each in the light of those before it.
class ArgumentMasker {
 public:
  // `depth` counts the shells that the command is quoted for.
  explicit ArgumentMasker(int depth = 0) : depth_(depth) {}

  std::string mask(std::string_view word);

 private:
  enum class Interpreter { None, Python, Shell };

  std::string mask_option(std::string_view word, std::string_view previous);
  std::string mask_value(std::string_view name, std::string_view value);

  int depth_;
  Interpreter interpreter_ = Interpreter::None;  // One that has not yet been given its script.
  std::string option_;                           // The last word, if the next may be its value.
};

std::string mask_shell(std::string_view script, int depth);

}  // namespace stoker::masking
