#include "ingest/logs/plain_text.h"

namespace stoker::ingest {

void PlainText::append(std::string_view bytes, std::string& text) {
  text.reserve(text.size() + bytes.size());
  for (const char c : bytes) {
    if (c == '\0') continue;
    if (state_ == State::AfterEscape) {
      state_ = c == '[' ? State::InSequence : State::Text;
    } else if (state_ == State::InSequence && c != '\n') {
      if (c >= '@') state_ = State::Text;
    } else if (c == '\x1b') {
      state_ = State::AfterEscape;
    } else if (c == '\xA0' && text.ends_with('\xC2')) {
      text.back() = ' ';  // A log that was pasted through a web page has no-break spaces.
    } else if (c != '\r') {
      state_ = State::Text;
      text += c;
    } else if (ends_lines_with_return_) {
      // Elsewhere a return redraws a progress bar, and editors count no new line for it.
      text += '\n';
    }
  }
}

}  // namespace stoker::ingest
