#pragma once

#include <fmt/core.h>

#include <string_view>

#include "base/error.h"

namespace stoker::data {

template <typename... Values>
[[noreturn]] void fail(fmt::format_string<Values...> format, Values&&... values) {
  throw Error(fmt::vformat(format, fmt::make_format_args(values...)));
}

// Runs `work`, and puts `subject` before the message of any Error that it throws.
template <typename Work>
auto about(std::string_view subject, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail("{}: {}", subject, error.what());
  }
}

}  // namespace stoker::data
