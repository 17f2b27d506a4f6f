#include "data/formats/text.h"

#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>

#include "base/text.h"
#include "data/common/fail.h"
#include "data/formats/json.h"

namespace stoker::data {
namespace {

std::string_view from_utf16(std::string_view file, Arena& arena) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (converter == reinterpret_cast<iconv_t>(-1)) throw system_error("cannot convert UTF-16");
  std::size_t left = file.size();
  std::size_t room = 2 * file.size();
  char* in = const_cast<char*>(file.data());
  char* const start = arena.take(room);
  char* out = start;
  iconv(converter, &in, &left, &out, &room);
  iconv_close(converter);
  if (left != 0) fail("is not valid UTF-16 text");
  return {start, out};
}

}  // namespace

std::string_view read_text(std::string_view file, Arena& arena) {
  if (file.starts_with("\xFF\xFE") || file.starts_with("\xFE\xFF")) return from_utf16(file, arena);
  if (file.starts_with("\xEF\xBB\xBF")) file.remove_prefix(3);
  const auto is_text = [](std::string_view text) {
    return is_utf8(text) && text.find('\0') == std::string_view::npos;
  };
  if (is_text(file)) return file;
  const std::vector<std::string_view> lines = split(file, '\n');
  fail("line {} is not UTF-8 text; save the file as UTF-8",
       std::find_if_not(lines.begin(), lines.end(), is_text) - lines.begin() + 1);
}

std::string in_form(UnicodeForm form, std::string_view text) {
  utf8proc_uint8_t* mapped = nullptr;
  const auto size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                   &mapped, form == UnicodeForm::Composed ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE);
  const std::unique_ptr<void, void (*)(void*)> owner(mapped, std::free);
  return size < 0 ? std::string(text) : std::string(reinterpret_cast<const char*>(mapped), size);
}

bool is_ascii(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](unsigned char c) { return c < 0x80; });
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

}  // namespace stoker::data
