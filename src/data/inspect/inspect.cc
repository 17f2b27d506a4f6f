#include "data/inspect/inspect.h"

#include "base/text.h"
#include "base/units.h"
#include "data/common/fail.h"
#include "data/common/files.h"
#include "data/common/parallel.h"
#include "data/formats/json.h"
#include "data/inspect/trials.h"

namespace stoker::data {
namespace {

std::string path_argument(const std::string& path) {
  return shell_quote(path.starts_with('-') ? "./" + path : path);
}

// Beside the first source, and so outside it.
std::string output_path(const InspectOptions& options, const Catalog& catalog,
                        std::string_view ending) {
  std::string path = options.sources[0];
  if (catalog.records && !is_folder(path)) {
    // A pattern's fixed beginning, in the current folder.
    const std::string_view name = file_name(path).substr(0, file_name(path).find_first_of("*?[{."));
    path = name.substr(0, name.find_last_not_of("-_0123456789") + 1);
    if (path.empty()) path = "data";
  } else if (exists(path) && !is_folder(path)) {
    const std::string_view extension = extension_of(path);
    if (!extension.empty()) path.resize(path.size() - extension.size() - 1);
  } else {
    while (path.size() > 1 && path.ends_with('/')) path.pop_back();
    if (!exists(path) || path.ends_with('.'))
      path = catalog.records ? resolved_path(path) : catalog.roots[0];
  }
  return path.append(ending);
}

std::string reason_for(const Choice& best, const Inspection& inspection) {
  const Choice& as_is = inspection.choices[0];
  std::string reason =
      &best == &as_is ? "No other form is clearly faster."
                      : fmt::format("It loads about {}x as fast as the files do now.",
                                    format_number(best.samples_per_s() / as_is.samples_per_s()));
  if (best.is_compressed) {
    reason += best.fits_in_memory ? " Compressed, the data fits in memory."
                                  : " The storage is the limit, and the data shrinks.";
  } else if (best.fits_in_memory) {
    reason += " The data fits in memory, so compression would gain nothing.";
  } else if (best.cold_samples_per_s) {
    reason += " The data does not fit in memory, but compression gains too little here.";
  } else {
    reason +=
        " The data does not fit in memory and the storage was not measured, so these speeds "
        "are ceilings, and whether compression would help is not known.";
  }
  if (best.needs_blocks) reason += " This storage is slow to seek, so read it in blocks.";
  return reason;
}

// Without these, the first batch that mixed rates, types or channels would raise.
std::string transforms_needed(const Survey& survey) {
  constexpr std::uint32_t kRateOfSpeech = 16000;
  std::vector<std::string> fields;
  for (const FieldSummary& field : survey.fields) {
    std::vector<std::string> chain;
    const bool is_audio = field.kind == Kind::Audio;
    if (is_audio && (field.smallest.rank != field.largest.rank ||
                     field.smallest.sizes[1] != field.largest.sizes[1]))
      chain.emplace_back("stoker.ToMono()");
    if (field.types.size() > 1 && (is_audio || field.kind == Kind::Array))
      chain.emplace_back(is_audio ? "stoker.ToFloat()" : "stoker.ToFloat(1)");
    if (field.sample_rates.size() > 1)
      chain.push_back(fmt::format("stoker.Resample({})", has(field.sample_rates, kRateOfSpeech)
                                                             ? kRateOfSpeech
                                                             : field.sample_rates.front()));
    if (!chain.empty())
      fields.push_back(fmt::format("{}: [{}]", json_string(field.name), join(chain, ", ")));
  }
  return fields.empty() ? "" : ", transforms={" + join(fields, ", ") + "}";
}

Advice advise(const Choice& best, const Inspection& inspection, const InspectOptions& options,
              const Catalog& catalog) {
  const Survey& survey = inspection.survey;
  Advice advice{best.name, reason_for(best, inspection)};
  const bool has_bad = !survey.broken.empty() || !survey.with_only_key_names.empty();
  std::vector<std::string> paths = options.sources;
  std::string settings = best.needs_blocks ? ", shuffle=\"blocks\"" : ", shuffle=True";
  if (best.form != Choice::Form::AsIs) {
    const bool is_pack = best.form == Choice::Form::Pack;
    advice.command = is_pack ? "stoker data pack" : "stoker data repack --copy-others";
    for (const std::string& source : options.sources) advice.command += " " + path_argument(source);
    paths = {output_path(options, catalog, is_pack ? ".pack" : "-repacked")};
    advice.command += " -o " + path_argument(paths[0]);
    if (!options.manifest_root.empty())
      advice.command += " --root " + path_argument(options.manifest_root);
    if (best.is_compressed)
      advice.command += is_pack ? fmt::format(" --codec {}", name_of(best.codec)) : " --compress";
    if (options.tokens.length > 0)
      advice.command +=
          fmt::format(" --tokens {}:{}", name_of(options.tokens.type), options.tokens.length);
    if (best.needs_blocks) advice.command += " --shuffle";
    for (const std::string& field : survey.object_fields)
      advice.command += " --drop " + shell_quote(field);
    if (has_bad || (is_pack && !catalog.unsupported.empty())) advice.command += " --skip-bad";
  } else {
    if (!options.manifest_root.empty()) settings += ", root=" + json_string(options.manifest_root);
    std::vector<std::string> fields;
    for (const FieldSummary& field : survey.fields) fields.push_back(field.name);
    if (!survey.object_fields.empty()) settings += ", fields=" + json_list(fields, json_string);
    if (has_bad) advice.reason += " Mend or remove the broken files: a Loader stops at one.";
  }
  if (best.form != Choice::Form::Pack && !catalog.unsupported.empty())
    settings += ", skip_unsupported=True";
  std::string source = paths.size() == 1 ? json_string(paths[0]) : json_list(paths, json_string);
  if (options.tokens.length > 0 && best.form == Choice::Form::AsIs)
    source = fmt::format(R"(stoker.Tokens({}, dtype="{}", length={}))", source,
                         name_of(options.tokens.type), options.tokens.length);
  advice.loader = fmt::format("stoker.Loader({}, batch_size=32{}{})", source, settings,
                              transforms_needed(survey));
  return advice;
}

}  // namespace

Inspection inspect(const InspectOptions& options) {
  Catalog catalog = open_samples(options.sources, options.manifest_root, options.tokens,
                                 std::make_shared<Store>());
  catalog.allow_unsupported(true, "");
  Inspection inspection{.origin = catalog.origin,
                        .survey = survey(catalog, options.samples),
                        .threads = default_loader_threads()};
  inspection.surroundings = {catalog.records
                                 ? Storage{.why_not_measured = "that is done for loose files only"}
                                 : measure_storage(inspection.survey.file_paths),
                             options.memory_bytes};
  inspection.choices = try_choices(inspection.survey, inspection.threads);
  for (Choice& choice : inspection.choices)
    estimate(choice, inspection.survey.samples, inspection.surroundings);

  // One repack command converts one folder.
  std::vector<Choice> possible = inspection.choices;
  if (options.sources.size() > 1 || !is_folder(options.sources[0]))
    std::erase_if(possible, [](const Choice& choice) { return choice.form == Choice::Form::Npz; });
  const Choice& best =
      inspection.choices[index_by_name(inspection.choices, recommend(possible).name)];
  inspection.advice = advise(best, inspection, options, catalog);
  return inspection;
}

}  // namespace stoker::data
