#include <fmt/core.h>

#include "base/statistics.h"
#include "base/text.h"
#include "base/units.h"
#include "diagnose/host_load.h"
#include "diagnose/rules/input_fixes.h"
#include "diagnose/rules/packing.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {
namespace {

std::vector<const model::Process*> readers_of(const Input& input) {
  return input.loader.workers.empty() ? std::vector{&input.training.process} : input.loader.workers;
}

// The mount that was waited for most often in the steady state, or else at all.
const model::Note* awaited_storage(const Input& input) {
  std::map<std::string, int> counts;
  std::map<std::string, const model::Note*> examples;
  for (const model::Process* reader : readers_of(input)) {
    for (const model::Note* note : reader->notes_on("storage")) {
      if (contains(note->text("path"), "-packages/")) continue;
      counts[note->text("mount")] += input.training.steady.window.contains(note->time) ? 100 : 1;
      examples[note->text("mount")] = note;
    }
  }
  return counts.empty() ? nullptr : examples[largest_first(counts).front().first];
}

std::optional<double> bytes_per_batch(const Input& input) {
  const Interval window = input.training.steady.window;
  std::vector<double> rates;
  for (const model::Process* reader : readers_of(input)) {
    if (const auto rate = reading_rate(*reader, window)) rates.push_back(*rate);
  }
  if (rates.empty() || input.loader.batches == 0) return std::nullopt;
  return median(rates) * std::max(input.loader.summary.workers, 1) * to_seconds(window.length()) /
         input.loader.batches;
}

void describe_size(const Input& input, model::Finding& finding) {
  const std::optional<double> bytes = bytes_per_batch(input);
  const std::optional<double> room = input.training.host.available_bytes;
  const std::optional<std::int64_t> batches = input.loader.summary.batches_per_epoch;
  if (!bytes || !room || !batches) return;
  const double total = *bytes * *batches * input.training.trainers_on_host;
  finding.evidence.push_back(fmt::format(
      "an epoch reads about {}, which {} the {} of memory left for the page cache{}",
      format_bytes(total), total < *room ? "fits in" : "does not fit in", format_bytes(*room),
      total < *room ? ": later epochs will be faster, unless this file system bypasses it"
                    : ", so every epoch will be as slow"));
}

}  // namespace

MaybeFinding slow_storage(const Input& input) {
  const Loader& loader = input.loader;
  const double share = loader.profile.share_in(model::ThreadState::WaitingForDisk);
  if (loader.profile.samples < threshold::kFewestSamples || share <= threshold::kMostly)
    return std::nullopt;
  if (MaybeFinding swapped = swapping(input.training, readers_of(input), input.wait_ms))
    return swapped;

  model::Finding finding = wait_finding("slow-storage", "Loading waits for storage", input);
  point_at(loader.profile.lines_waiting_for_disk.front(), input, finding);
  const model::Note* storage = awaited_storage(input);
  finding.evidence.push_back(fmt::format(
      "each {} waits {} for {}, which is {} of loading", loader.summary.item_ms ? "item" : "batch",
      format_ms(share * loader.fetch_ms /
                (loader.summary.item_ms ? loader.samples_per_batch.value_or(1) : 1)),
      storage == nullptr ? "files to open and read"
                         : fmt::format("{} ({})", storage->text("mount"), storage->text("type")),
      format_percent(share)));
  describe_size(input, finding);

  std::string folder = data_folder_of(input);
  if (folder.empty() && storage != nullptr)
    folder = storage->text("path").substr(0, storage->text("path").rfind('/'));
  finding.fixes.push_back({"Copy the data to a local SSD.", false, input.wait_ms});
  finding.fixes.push_back(
      {"Read it in large pieces: " + advise_packing(folder), true, input.wait_ms});
  offer_more_workers(input, finding);
  return finding;
}

}  // namespace stoker::diagnose::rules
