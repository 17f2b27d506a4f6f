#include "data/formats/text.h"

#include <rapidjson/encodedstream.h>
#include <utf8proc.h>

#include <algorithm>

#include "data/common/fail.h"

namespace stoker::data {

std::string_view read_text(std::string_view file, Arena& arena) {
  using Transcoder = rapidjson::Transcoder<rapidjson::AutoUTF<char32_t>, rapidjson::UTF8<>>;
  // The library looks at four bytes to begin with, and ends at a zero.
  const std::string padded = std::string(file).append(4, '\0');
  rapidjson::MemoryStream bytes(padded.data(), padded.size());
  rapidjson::AutoUTFInputStream<char32_t, rapidjson::MemoryStream> in(bytes);
  char* const start = arena.take(2 * padded.size());
  rapidjson::InsituStringStream out(start);
  out.PutBegin();
  bool is_valid = true;
  while (is_valid && in.Peek() != 0) is_valid = Transcoder::Transcode(in, out);
  const std::string_view text(start, out.PutEnd(start));
  if (!is_valid || in.Tell() <= file.size())
    fail("line {} is not UTF-8 text; save the file as UTF-8",
         std::count(text.begin(), text.end(), '\n') + 1);
  return text;
}

std::string in_form(UnicodeForm form, std::string_view text) {
  utf8proc_uint8_t* mapped = nullptr;
  const int options = form == UnicodeForm::Decomposed ? UTF8PROC_DECOMPOSE
                      : form == UnicodeForm::Composed
                          ? UTF8PROC_COMPOSE
                          : UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD;
  const auto size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                   &mapped, static_cast<utf8proc_option_t>(options));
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
