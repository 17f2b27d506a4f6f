#include "base/masking/arguments.h"

#include <algorithm>
#include <utility>

#include "base/file.h"
#include "base/masking/plain.h"
#include "base/masking/vocabulary.h"
#include "base/pattern.h"
#include "base/secrets.h"
#include "base/text.h"

namespace stoker {
namespace masking {
namespace {

bool has_shape_of_name(std::string_view name) {
  static const Pattern small(R"(^[a-z]{1,20}\d{0,3}([._/@-]+([a-z]{1,20}\d{0,3}|\d{1,2}))*$)");
  static const Pattern capitals(R"(^[A-Z]{1,20}\d{0,2}(_+[A-Z]{1,20}\d{0,2})*$)");
  return small.found_in(name) || capitals.found_in(name);
}

// For a place where a value could stand too: a password may begin with a dash or hold a "=".
bool is_surely_a_name(std::string_view name) {
  const std::vector<std::string> parts = parts_of(name);
  return is_plain_word(name) ||
         (has_shape_of_name(name) && std::any_of(parts.begin(), parts.end(), [](const auto& part) {
            return part.size() >= 3 && is_common_word(part);
          }));
}

bool is_list_of_numbers(std::string_view value) {
  static const Pattern list(R"(^\[?(\d{1,3}(\.\d+)?[,:] ?)+\d{1,3}(\.\d+)?\]?$)");
  return list.found_in(value);
}

bool is_path(std::string_view value) {
  static const Pattern script(R"(^[\w./~+-]+\.(py|sh|ipynb)$)");
  return script.found_in(value) || exists(std::string(value));
}

std::string masked_value(std::string_view name, std::string_view value) {
  static const Pattern url(R"(^([a-z][a-z\d+]{1,19}://))");
  static const Pattern path(R"(^[\w./~+*-]*/[\w./~+*-]*$)");
  if (value.empty()) return "";
  if (names_credential(name)) return std::string(kMask);
  if (is_plain_number(value) || is_quantity(name, value) || is_list_of_numbers(value) ||
      is_plain_value(value) || is_file_name(value) || is_path(value))
    return std::string(value);
  if (const auto scheme = url.groups_in(value)) return std::string(scheme->front()).append(kMask);
  if (!path.found_in(value)) return std::string(kMask);
  std::string masked = mask_path(value);
  return masked == value || is_file_name(file_name(value)) ? masked : std::string(kMask);
}

}  // namespace

std::string ArgumentMasker::mask(std::string_view word) {
  static const Pattern assignment(R"((?s)^([+~]{0,2})([\w./@-]+)=([^=].*|)$)");
  static const Pattern option(R"(^--?[A-Za-z]|^--?$)");
  const std::string previous = std::exchange(option_, "");
  const bool is_code = interpreter_ != Interpreter::None && previous.ends_with('c') &&
                       !previous.starts_with("--") && word.find_first_of(" (") != std::string::npos;
  if (is_code) {
    return std::exchange(interpreter_, Interpreter::None) == Interpreter::Python
               ? mask_python(word)
               : mask_shell(word, depth_ + 1);
  }
  if (option.found_in(word)) return mask_option(word, previous);
  const auto groups = names_credential(previous) ? std::nullopt : assignment.groups_in(word);
  // Base64 may end in "=".
  if (groups &&
      (groups->back().empty() ? is_plain_word((*groups)[1]) : is_surely_a_name((*groups)[1]))) {
    return std::string(word.substr(0, word.find('=') + 1)) +
           mask_variable((*groups)[1], (*groups)[2]);
  }
  return mask_value(previous, word);
}

std::string ArgumentMasker::mask_option(std::string_view word, std::string_view previous) {
  static const Pattern interpreters_flags(R"(^-[BEIOSbcdeilmoqsuvx]{1,4}$)");
  const std::string_view option = word.substr(0, word.find('='));
  const std::string_view name =
      option.substr(std::min(option.find_first_not_of('-'), option.size()));
  const bool is_long_option = word.starts_with("--") && !names_credential(previous) &&
                              (previous.empty() ? has_shape_of_name(name) : is_surely_a_name(name));
  const bool is_kept = name.size() <= 1 || is_plain_word(name) || is_long_option ||
                       (interpreter_ != Interpreter::None && interpreters_flags.found_in(word));
  if (option.size() == word.size()) option_ = word;
  if (!is_kept) return std::string(kMask);
  if (option.size() == word.size()) return std::string(word);
  return std::string(option) + "=" + masked_value(name, word.substr(option.size() + 1));
}

std::string ArgumentMasker::mask_value(std::string_view name, std::string_view value) {
  static const Pattern python(R"(^(i?python[\d.t]*|torchrun|accelerate|deepspeed)$)");
  static const Pattern shell(R"(^(ba|da|z|k|a)?sh$)");
  static const Pattern module(R"(^[A-Za-z_][\w.]*$)");
  static const Pattern takes_a_value(R"(^--.|^-[XW]$|o$)");
  if (interpreter_ == Interpreter::Python && name == "-m" && module.found_in(value)) {
    if (!value.starts_with("torch.")) interpreter_ = Interpreter::None;
    return std::string(value);
  }
  if (python.found_in(file_name(value))) {
    interpreter_ = Interpreter::Python;
  } else if (shell.found_in(file_name(value))) {
    interpreter_ = Interpreter::Shell;
  } else if ((!takes_a_value.found_in(name) && value != "launch") || is_path(value)) {
    interpreter_ = Interpreter::None;
  }
  return masked_value(name, value);
}

}  // namespace masking

std::string mask_variable(std::string_view name, std::string_view value) {
  static const Pattern devices(R"(^((-?\d{1,3}|(GPU|MIG)-[\da-fA-F/GPU-]+)(, ?|$))+$)");
  static const Pattern interfaces(R"(^\^?=?([a-z][a-z\d.-]{0,14}(,|$))+$)");
  const bool is_plain = (name.ends_with("_VISIBLE_DEVICES") && devices.found_in(value)) ||
                        (name.ends_with("_SOCKET_IFNAME") && interfaces.found_in(value));
  return is_plain ? std::string(value) : masking::masked_value(name, value);
}

std::string mask_program(std::string_view name) {
  static const Pattern program(R"((?s)^([\w./~+:()\[\]-]*)( .*|)$)");
  const auto groups = contains(name, "://") ? std::nullopt : program.groups_in(name);
  if (groups && groups->back().empty()) return std::string(name);
  if (contains(name, "/") && exists(std::string(name))) return std::string(name);
  const std::string_view first = groups ? groups->front() : "";
  return masking::is_plain_word(first) ? mask_shell(name)
                                       : std::string(first) + mask_shell(name.substr(first.size()));
}

std::vector<std::string> mask_secrets(const std::vector<std::string>& command) {
  masking::ArgumentMasker masker;
  std::vector<std::string> masked;
  masked.reserve(command.size());
  for (const std::string& word : command) masked.push_back(masker.mask(word));
  if (!command.empty()) masked.front() = mask_program(command.front());
  return masked;
}

std::string command_to_paste(const std::vector<std::string>& masked) {
  std::vector<std::string> quoted;
  for (const std::string& word : masked) {
    if (contains(word, kMask) || printable(word) != word) return "<your command>";
    quoted.push_back(shell_quote(word));
  }
  return join(quoted, " ");
}

}  // namespace stoker
