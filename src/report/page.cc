#include "report/page.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/text.h"

namespace stoker::report {
namespace {

constexpr std::size_t kNarrowest = 60;
constexpr std::size_t kWidest = 120;

const char* code_of(Ink ink) {
  switch (ink) {
    case Ink::Bold: return "\x1b[1m";
    case Ink::Dim: return "\x1b[2m";
    case Ink::Red: return "\x1b[1;31m";
    case Ink::Green: return "\x1b[32m";
    case Ink::Yellow: return "\x1b[33m";
    case Ink::Cyan: return "\x1b[36m";
    case Ink::Plain: break;
  }
  return "";
}

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// A number and its unit stay on one line.
std::vector<std::string_view> words_with_units(std::string_view text) {
  constexpr std::string_view kUnits[] = {"s", "ms", "m", "h", "kB", "MB", "GB"};
  std::vector<std::string_view> words;
  for (const std::string_view word : split(text, ' ')) {
    const bool follows_number = !words.empty() && !words.back().empty() &&
                                std::isdigit(static_cast<unsigned char>(words.back().back())) != 0;
    if (follows_number &&
        std::ranges::count(kUnits, word.substr(0, word.find_first_of(",.;:)"))) > 0) {
      words.back() = {words.back().data(), word.data() + word.size()};
    } else {
      words.push_back(word);
    }
  }
  return words;
}

}  // namespace

Style style_for(int fd) {
  Style style{.colour =
                  isatty(fd) == 1 && variable("NO_COLOR").empty() && variable("TERM") != "dumb"};
  winsize size{};
  if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    style.width = std::clamp<std::size_t>(size.ws_col, kNarrowest, kWidest);
  }
  return style;
}

Page& Page::write(std::string_view text, Ink ink) {
  const std::string safe = printable(text);
  column_ += text_width(safe);
  text_ += style_.colour && ink != Ink::Plain ? code_of(ink) + safe + "\x1b[0m" : safe;
  return *this;
}

Page& Page::wrap(std::string_view text, Ink ink) {
  const std::size_t indent = std::min(column_, style_.width / 3);
  std::string line;
  for (const std::string_view word : words_with_units(text)) {
    if (column_ + line.size() > indent && text_width(line) + text_width(word) > room()) {
      write(line.substr(0, line.find_last_not_of(' ') + 1), ink)
          .end_line()
          .write(std::string(indent, ' '));
      line.clear();
    }
    line.append(word).append(" ");
  }
  line.pop_back();
  return write(line, ink);
}

Page& Page::end_line() {
  text_ += '\n';
  column_ = 0;
  return *this;
}

Page& Page::blank_line() { return text_.ends_with("\n\n") ? *this : end_line(); }

}  // namespace stoker::report
