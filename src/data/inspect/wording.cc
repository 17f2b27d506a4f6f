#include "data/inspect/wording.h"

#include <cmath>

#include "base/text.h"
#include "base/units.h"
#include "data/common/fail.h"
#include "data/formats/key_names.h"

namespace stoker::data {
namespace {

using TextRows = std::vector<std::vector<std::string>>;

std::string as_table(const TextRows& rows, std::size_t left_aligned) {
  constexpr std::size_t kWidestCell = 40;
  std::vector<std::size_t> widths(rows[0].size());
  TextRows cells = rows;
  for (auto& row : cells) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = shorten(printable(row[column]), kWidestCell);
      widths[column] = std::max(widths[column], text_width(row[column]));
    }
  }
  std::string text;
  for (const auto& row : cells) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string gap(widths[column] - text_width(row[column]), ' ');
      text += "  " + (column < left_aligned ? row[column] + gap : gap + row[column]);
    }
    text += '\n';
  }
  return text;
}

std::string field_table(const std::vector<FieldSummary>& fields, std::uint64_t samples) {
  TextRows rows = {{"field", "type", "shape", "per sample"}};
  std::string warnings;
  for (const FieldSummary& field : fields) {
    rows.push_back({field.name, field.type_text(), is_tensor(field.kind) ? field.shape_text() : "",
                    format_bytes(1.0 * field.stored_bytes / samples)});
    const auto warn = [&](std::string_view mixed, std::string_view fix) {
      warnings += fmt::format("Warning: {} has mixed {}, which cannot share a batch{}.\n",
                              printable(field.name), mixed, fix);
    };
    if (field.sample_rates.size() > 1) warn("sample rates", " without Resample()");
    if (field.types.size() > 1 && field.kind != Kind::Image) warn("types", " without ToFloat()");
    if (field.smallest.rank != field.largest.rank)
      warn("numbers of axes", field.kind == Kind::Audio ? " without ToMono()" : "");
    if (field.name == "arr_0" && field.kind == Kind::Npy)
      warnings += "Warning: if arr_0 is strings, this may apply. " +
                  key_names_warning("Such a file holds") + ".\n";
  }
  return as_table(rows, 3) + warnings;
}

std::string findings_text(const Survey& survey) {
  std::string text;
  for (const std::string& field : survey.object_fields)
    text += fmt::format(
        "{} holds Python objects, which Stoker never unpickles: drop it, or convert it with "
        "stoker.pack.\n",
        printable(field));
  if (!survey.with_only_key_names.empty())
    text += "Warning: " +
            key_names_warning(count_of(survey.with_only_key_names.size(), "file") + " tried") +
            ".\n" + first_of(survey.with_only_key_names);
  text += fmt::format("Broken: {} of the {} tried\n{}", survey.broken.size(),
                      count_of(survey.tried, "sample"), first_of(survey.broken));
  if (!survey.notes.empty()) text += "Notes:\n" + first_of(survey.notes);
  return text;
}

std::string surroundings_text(const Surroundings& surroundings) {
  std::string text = "Storage: not measured: " + printable(surroundings.storage.why_not_measured);
  if (const auto& speed = surroundings.storage.speed) {
    text = fmt::format(
        "Storage, cold: {} files/s at random ({}/s; {} for one alone); in sequence, {}",
        format_number(std::round(speed->files_per_s)),
        format_bytes(speed->files_per_s * speed->bytes_per_file),
        format_ms(1000 * speed->seconds_per_file),
        speed->sequential_bytes_per_s
            ? format_bytes(*speed->sequential_bytes_per_s) + "/s"
            : "not measured, since no large file could be written there: a pack may be faster "
              "cold than shown");
  }
  return fmt::format("{}\nMemory for caching: {}\n", text,
                     surroundings.memory_bytes ? format_bytes(*surroundings.memory_bytes)
                                               : "not known; give --memory");
}

// Short trials support no more than two digits.
std::string rough(double number) {
  const double unit = std::pow(10, std::floor(std::log10(std::max(number, 1e-9))) - 1);
  return format_number(std::round(number / unit) * unit);
}

double cpu_ms_per_sample(const Choice& choice, int threads) {
  return 1000 * threads / choice.warm_samples_per_s;
}

std::string choice_table(const Inspection& inspection) {
  TextRows rows = {{"choice", "size", "fits", "read + decode", "warm samples/s", "cold samples/s"}};
  for (const Choice& choice : inspection.choices) {
    rows.push_back({choice.name, format_bytes(choice.bytes), choice.fits_in_memory ? "yes" : "no",
                    format_ms(cpu_ms_per_sample(choice, inspection.threads)),
                    rough(choice.warm_samples_per_s),
                    !choice.cold_samples_per_s ? "unknown"
                    : choice.needs_blocks      ? "in blocks " + rough(*choice.cold_samples_per_s)
                                               : rough(*choice.cold_samples_per_s)});
  }
  return as_table(rows, 1) +
         fmt::format(
             "Warm is measured on the sample, through stoker.Loader with {}. Size and cold are "
             "estimates.\n",
             count_of(inspection.threads, "thread"));
}

std::string or_null(std::optional<double> number) {
  return number ? fmt::format("{:.6g}", *number) : "null";
}

std::string storage_json(const Storage& storage) {
  if (!storage.speed)
    return fmt::format(R"({{"not_measured": {}}})", json_string(storage.why_not_measured));
  const StorageSpeed& speed = *storage.speed;
  return fmt::format(
      R"({{"random_files_per_s": {:.6g}, "random_bytes_per_s": {:.6g}, "ms_per_file": {:.6g}, )"
      R"("sequential_bytes_per_s": {}}})",
      speed.files_per_s, speed.files_per_s * speed.bytes_per_file, 1000 * speed.seconds_per_file,
      or_null(speed.sequential_bytes_per_s));
}

}  // namespace

std::string first_of(const std::vector<std::string>& lines) {
  constexpr std::size_t kShown = 10;
  std::string text;
  for (std::size_t index = 0; index < std::min(kShown, lines.size()); ++index)
    text += "  " + printable(lines[index]) + "\n";
  if (lines.size() > kShown) text += "  and " + format_number(lines.size() - kShown) + " more\n";
  return text;
}

std::string describe_pack(const std::string& path, const Description& pack) {
  std::string text =
      fmt::format("{}: {}, {} in {}", printable(path), count_of(pack.samples, "sample"),
                  format_bytes(pack.bytes()), count_of(pack.shards.size(), "shard"));
  if (!pack.classes.empty()) text += ", " + count_of(pack.classes.size(), "class");
  if (pack.shuffled)
    text += pack.copies > 1 ? fmt::format(", {} shuffled copies", pack.copies) : ", shuffled";
  return text + "\n" + field_table(pack.fields, pack.samples);
}

std::string to_text(const Inspection& inspection) {
  const Survey& survey = inspection.survey;
  std::vector<std::string> files;
  for (const auto& [extension, count] : survey.files_by_extension)
    files.push_back(format_number(count) + " " + extension);
  std::string text = fmt::format("{}: {} ({}), about {}", printable(inspection.origin),
                                 count_of(survey.samples, "sample"), join(files, ", "),
                                 format_bytes(inspection.choices[0].bytes));
  if (survey.classes > 0) text += ", " + count_of(survey.classes, "class");
  const Advice& advice = inspection.advice;
  text += fmt::format("\n\n{}\n{}{}\n{}\nRecommended: {}. {}\n",
                      field_table(survey.fields, survey.sound.size()), findings_text(survey),
                      surroundings_text(inspection.surroundings), choice_table(inspection),
                      advice.choice, advice.reason);
  if (!advice.command.empty()) text += "  " + printable(advice.command) + "\n";
  return text + "  " + printable(advice.loader) + "\n";
}

std::string to_json(const Inspection& inspection) {
  const Survey& survey = inspection.survey;
  std::vector<std::string> files;
  for (const auto& [extension, count] : survey.files_by_extension)
    files.push_back(fmt::format("{}: {}", json_string(extension), count));
  const auto choice_json = [&](const Choice& choice) {
    return fmt::format(
        R"({{"name": "{}", "bytes": {:.0f}, "fits_in_memory": {}, "cpu_ms_per_sample": {:.6g}, )"
        R"("warm_samples_per_s": {:.6g}, "cold_samples_per_s": {}, "needs_blocks": {}}})",
        choice.name, choice.bytes, choice.fits_in_memory,
        cpu_ms_per_sample(choice, inspection.threads), choice.warm_samples_per_s,
        or_null(choice.cold_samples_per_s), choice.needs_blocks);
  };
  const Advice& advice = inspection.advice;
  return fmt::format(
      R"({{
  "schema": 1,
  "samples": {},
  "files": {{{}}},
  "samples_tried": {},
  "samples_read": {},
  "fields": {},
  "object_fields": {},
  "broken": {},
  "only_key_names": {},
  "notes": {},
  "storage": {},
  "memory_bytes": {},
  "threads": {},
  "choices": {},
  "recommended": {{"choice": "{}", "reason": {}, "command": {}, "loader": {}}}
}}
)",
      survey.samples, join(files, ", "), survey.tried, survey.sound.size(), to_json(survey.fields),
      json_list(survey.object_fields, json_string), json_list(survey.broken, json_string),
      json_list(survey.with_only_key_names, json_string), json_list(survey.notes, json_string),
      storage_json(inspection.surroundings.storage), or_null(inspection.surroundings.memory_bytes),
      inspection.threads, json_list(inspection.choices, choice_json, true), advice.choice,
      json_string(advice.reason), advice.command.empty() ? "null" : json_string(advice.command),
      json_string(advice.loader));
}

}  // namespace stoker::data
