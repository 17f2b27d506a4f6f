#pragma once

#include <string>
#include <string_view>

namespace stoker::report {

struct Style {
  bool colour = false;
  std::size_t width = 100;
};

// Colour only on a terminal, and never under NO_COLOR.
Style style_for(int fd);

enum class Ink { Plain, Bold, Dim, Red, Green, Yellow, Cyan };

// Text for a terminal. Whatever is written to it is made harmless first.
class Page {
 public:
  explicit Page(Style style) : style_(style) {}

  Page& write(std::string_view text, Ink ink = Ink::Plain);

  // Breaks between words, and indents what follows to the column where it began.
  Page& wrap(std::string_view text, Ink ink = Ink::Plain);

  Page& end_line();
  Page& blank_line();

  std::size_t room() const { return style_.width > column_ ? style_.width - column_ : 0; }
  const std::string& text() const { return text_; }

 private:
  Style style_;
  std::string text_;
  std::size_t column_ = 0;
};

}  // namespace stoker::report
