#pragma once

#include <string>
#include <string_view>

namespace stoker::ingest {

// Turns what a terminal was sent, piece by piece, into plain lines: no colours, no padding zeros,
// and "\n" for any line end. UTF-16, as PowerShell saves it, keeps its ASCII.
class PlainText {
 public:
  explicit PlainText(std::string_view head)
      : ends_lines_with_return_(head.find('\n') == std::string_view::npos) {}

  void append(std::string_view bytes, std::string& text);

 private:
  enum class State { Text, AfterEscape, InSequence };

  bool ends_lines_with_return_;
  State state_ = State::Text;
};

}  // namespace stoker::ingest
