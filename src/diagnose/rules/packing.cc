#include "diagnose/rules/packing.h"

#include <fmt/core.h>

#include "base/pattern.h"
#include "base/text.h"
#include "diagnose/rules/input_fixes.h"
#include "diagnose/source_code.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {

std::string data_folder_of(const Input& input) {
  const model::Note* note = note_on_loader(input, "data");
  return note == nullptr ? "" : note->text("folder");
}

std::string advise_packing(const std::string& folder) {
  const std::string source = folder.empty() ? "DATA_DIR" : shell_quote(folder);
  const std::string pack = shell_quote(
      (folder.empty() || file_name(folder).empty() ? "data" : std::string(file_name(folder))) +
      ".pack");
  return fmt::format(
      "`stoker data pack {} -o {}`, read by stoker.Loader. `stoker data inspect {}` measures the "
      "gain first.",
      source, pack, source);
}

void offer_packing(const Input& input, model::Finding& finding) {
  static const Pattern decoder(
      R"(/(PIL/(Image|ImageFile|\w+Plugin)\.py|numpy/lib/_?(npyio|format)|zipfile|soundfile|wave\.py|scipy/io/|torchaudio/|torchvision/io/))");
  static const Pattern decoding(
      R"(\b(imread|imdecode|Image\.open|np\.load|sf\.read|decode_(image|jpeg)|fromfile)\()");
  const std::string folder = data_folder_of(input);
  double share = 0;
  for (const LoadingProfile::Line& line : input.loader.profile.lines) {
    const bool names_it = line.user != nullptr &&
                          decoding.found_in(locate(input.training.run.sources, *line.user).text);
    if (names_it ||
        (decoder.found_in(line.stack.back()->file) && line.stack.back()->function != "filter"))
      share += line.share;
  }
  if (folder.empty() || share < threshold::kMostly || finding.cause == "slow-storage") return;
  finding.fixes.insert(
      finding.fixes.begin() + (finding.fixes.empty() ? 0 : 1),
      {"Read and decode natively: " + advise_packing(folder), true, input.wait_ms});
}

}  // namespace stoker::diagnose::rules
