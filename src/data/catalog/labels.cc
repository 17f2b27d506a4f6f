#include "data/catalog/labels.h"

#include <map>
#include <unordered_set>

#include "base/text.h"
#include "data/catalog/numbers.h"
#include "data/common/bytes.h"
#include "data/common/fail.h"
#include "data/common/lists.h"
#include "data/formats/text.h"

namespace stoker::data {
namespace {

using Names = std::vector<std::string>;

constexpr std::int64_t kLargestNamedNumber = 1'000'000;

bool is_about_classes(const Column& column) {
  std::string name = lower_case(column.name);
  std::erase_if(name, [](char c) { return c == '_' || c == ' ' || c == '-'; });
  for (const std::string_view stem : {"label", "class", "category", "target"}) {
    if (name.starts_with(stem))
      return is_one_of(std::string_view(name).substr(stem.size()),
                       {"", "id", "idx", "index", "num", "number", "name", "str", "text"});
  }
  return false;
}

bool holds_integers(const Column& column) {
  return column.kind == Kind::Array && column.type == Type::Int64 && !column.holds_lists;
}

// The name of each number, if the two go one to one. A number that no row has gets none.
std::optional<Names> pair_names(const Column& numbers, const Column& names) {
  if (!holds_integers(numbers) || names.kind != Kind::Text) return std::nullopt;
  Names classes;
  for (std::size_t row = 0; row < names.ends.size(); ++row) {
    const auto number = load<std::int64_t>(numbers.at(row).bytes.data());
    const std::string_view name = names.at(row).bytes;
    if (number < 0 || number > kLargestNamedNumber || name.empty()) return std::nullopt;
    if (number >= std::ssize(classes)) classes.resize(number + 1);
    if (classes[number].empty()) classes[number] = name;
    if (classes[number] != name) return std::nullopt;
  }
  if (count_distinct(numbers) != count_distinct(names)) return std::nullopt;
  return classes;
}

void note_lookalike_classes(Catalog& catalog) {
  std::map<std::string, std::string_view> spellings;
  for (const std::string& name : catalog.classes) {
    std::string plain = in_form(UnicodeForm::Folded, name);
    std::erase_if(plain, [](char c) { return contains(" ._", {&c, 1}); });
    const auto [known, is_new] = spellings.emplace(plain, name);
    if (!is_new)
      return catalog.notes.push_back(
          fmt::format(R"("{}" and "{}" are two classes)", known->second, name));
  }
}

// An accent may be saved as part of its letter or after it. The name is the same.
Column composed(const Column& text) {
  if (is_ascii(text.bytes)) return text;
  Column names{.name = text.name, .kind = Kind::Text};
  for (std::size_t row = 0; row < text.ends.size(); ++row)
    names.add(in_form(UnicodeForm::Composed, text.at(row).bytes));
  return names;
}

// A few stray cells would turn numbers into names, and so give every row another number.
void refuse_stray_names(const Table& table, const Column& text) {
  constexpr std::size_t kRowsForEachStray = 50;
  std::vector<std::size_t> strays;
  for (std::size_t row = 0; row < text.ends.size(); ++row) {
    if (!is_plain_number(text.at(row).bytes)) strays.push_back(row);
  }
  if (strays.empty() || 2 * strays.size() >= text.ends.size() ||
      strays.size() > 1 + text.ends.size() / kRowsForEachStray)
    return;
  fail(
      "line {} has \"{}\" in column {}, where the other rows have numbers; mend or remove that row",
      table.lines[strays[0]], shorten(text.at(strays[0]).bytes, 40), text.name);
}

Column number_in_order(const Column& text, Names& classes) {
  std::map<std::string_view, std::int64_t> numbering;
  for (std::size_t row = 0; row < text.ends.size(); ++row) numbering[text.at(row).bytes] = 0;
  for (auto& [name, number] : numbering) {
    number = classes.size();
    classes.emplace_back(name);
  }
  Column labels{.name = text.name};
  for (std::size_t row = 0; row < text.ends.size(); ++row)
    labels.add(bytes_of(numbering[text.at(row).bytes]));
  return labels;
}

Column number_names(const Column& text, Catalog& catalog) {
  for (const Column& other : catalog.columns) {
    std::optional<Names> classes = is_about_classes(other) ? pair_names(other, text) : std::nullopt;
    // Numbers that skip some, or start from 1, are no indexes of a model's outputs.
    if (!classes || has(*classes, "")) continue;
    catalog.classes = std::move(*classes);
    Column labels = other;
    labels.name = text.name;
    return labels;
  }
  return number_in_order(text, catalog.classes);
}

}  // namespace

bool holds_sentences(const Column& text) {
  // Scripts that put no spaces between words take three bytes to a character.
  constexpr std::size_t kBytesOfAPhrase = 8 * 3;
  std::size_t sentences = 0;
  for (std::size_t row = 0; row < text.ends.size(); ++row) {
    const std::string_view cell = text.at(row).bytes;
    const auto ends_it = [&](std::string_view stop) { return cell.ends_with(stop); };
    const std::initializer_list<std::string_view> stops = {".",  "?",  "!", "。",
                                                           "？", "！", "।", "؟"};
    const bool is_unspaced =
        std::any_of(cell.begin(), cell.end(), [](unsigned char c) { return c >= 0xE0; });
    sentences += std::count(cell.begin(), cell.end(), ' ') >= 2 ||
                 (cell.size() > 1 && std::any_of(stops.begin(), stops.end(), ends_it)) ||
                 (is_unspaced && cell.size() >= kBytesOfAPhrase);
  }
  return 2 * sentences >= text.ends.size();
}

std::size_t count_distinct(const Column& column) {
  std::unordered_set<std::string_view> seen;
  for (std::size_t row = 0; row < column.ends.size(); ++row) seen.insert(column.at(row).bytes);
  return seen.size();
}

void number_labels(const Table& table, std::size_t label, Catalog& catalog) {
  const Column& text = catalog.columns[label];
  for (std::size_t row = 0; row < text.ends.size(); ++row) {
    const std::string_view cell = text.at(row).bytes;
    if (means_missing(cell))
      fail("line {} has no {}{}", table.lines[row], text.name,
           cell.empty() ? "" : fmt::format(", only \"{}\"", cell));
  }
  catalog.label_field = text.name;
  std::optional<Column> labels = as_integers(text);
  if (!labels) labels = as_numbers(table, text);
  if (labels) {
    for (const Column& other : catalog.columns) {
      if (&other == &text || !is_about_classes(other) || !catalog.classes.empty()) continue;
      catalog.classes = pair_names(*labels, other).value_or(Names());
    }
  } else {
    refuse_stray_names(table, text);
    labels = number_names(composed(text), catalog);
    note_lookalike_classes(catalog);
  }
  catalog.columns[label] = std::move(*labels);
}

}  // namespace stoker::data
