#include "rules/input/loading.h"

#include "attribution/randomness.h"
#include "forecast/loader_alone.h"

namespace stoker::rules {

Claim claim_on_loader(Cause cause, const Input& input, Entries entries) {
  Claim claim(cause, std::move(entries));
  claim.where = input.loader.set_at;
  claim.in_evaluation = !input.loader.summary.training && input.loader.kind != Loader::Kind::Traced;
  return claim;
}

void show_pace(Claim& claim, const Input& input) {
  const Loader& loader = input.loader;
  claim.show(Clue::Pace, Ms{loader.fetch_ms},
             Share{std::min(ratio(loader.fetch_cpu_ms, loader.fetch_ms), 1.0)}, Ms{input.use_ms});
}

void point_at(Claim& claim, const Facts& facts, const LoadingLine& line) {
  if (line.user != nullptr) claim.where = facts.program.locate(*line.user);
  claim.show(line.user != nullptr ? Clue::ShareOfLoading : Clue::LoadingInLibraries,
             Share{line.share}, attribution::library_place(line.stack));
}

Fix cheaper_item_fix(const Facts& facts, const Input& input, const LoadingLine& line,
                     bool names_line) {
  using attribution::Randomness;
  const Loader& loader = input.loader;
  const Randomness randomness = randomness_at(line.stack, facts.program, loader.draws_random);
  const Advice advice = randomness == Randomness::None             ? Advice::StoreItems
                        : randomness == Randomness::OnlyAfterwards ? Advice::StoreUpToLine
                                                                   : Advice::CheaperItem;
  const double line_ms = line.share * loader.fetch_ms / std::max(loader.summary.workers, 1);
  return {Edit({advice, only_if(names_line, Place{*line.user}), Share{line.share}},
               CutLoading{loader.id, line.share}),
          randomness == Randomness::Possible,
          most_saved_ms(facts, input) * std::min(ratio(line_ms, input.wait_ms_per_batch()), 1.0)};
}

std::optional<Fix> more_workers_fix(const Facts& facts, const Input& input) {
  const Loader& loader = input.loader;
  const std::optional<int> count = forecast::more_workers_for(facts, input);
  const double saved_ms =
      count ? std::min(forecast::saving_with_workers_ms(facts, input, *count), input.wait_ms) : 0;
  if (saved_ms <= 0) return std::nullopt;
  const HostSummary& host = facts.machine.host;
  return Fix{SetWorkers{.loader = loader.name,
                        .count = *count,
                        .present = loader.summary.workers,
                        .cores = host.cores,
                        .idle_cores = host.job_cores ? std::optional(facts.machine.idle_cores())
                                                     : std::nullopt,
                        .persistent = !loader.summary.persistent_workers && loader.passes > 0,
                        .must_shard = loader.summary.iterable && *count > 1,
                        .must_reopen = loader.moves_shared_offset},
             kChangesResults, saved_ms};
}

void offer_more_workers(Claim& claim, const Facts& facts, const Input& input) {
  if (const auto fix = more_workers_fix(facts, input);
      fix && fix->saves_at_most_ms > threshold::kWorthOffering * input.wait_ms) {
    claim.fixes.push_back(*fix);
  } else if (input.loader.fetch_ms >=
                 threshold::kHandoversToRepay * input.loader.usual_handover_ms() &&
             facts.machine.host.cores) {
    claim.show(Clue::NoCoresForWorkers, *facts.machine.host.cores);
  }
}

Edit packing(Advice advice, const std::string& folder) {
  const std::string source = folder.empty() ? "DATA_DIR" : folder;
  const std::string name(file_name(folder).empty() ? "data" : file_name(folder));
  return Edit({advice, source, name + ".pack", source});
}

void offer_packing(Claim& claim, const Facts& facts, const Input& input) {
  double share = 0;
  for (const LoadingLine& line : input.loader.profile.lines) {
    const bool calls_decoder =
        line.user != nullptr && facts.program.names_at(*line.user)
                                    .call({"imread", "imdecode", "Image.open", "np.load", "sf.read",
                                           "decode_image", "decode_jpeg", "fromfile"});
    if (calls_decoder || attribution::is_decoding(*line.stack.back())) share += line.share;
  }
  if (input.loader.data_path.empty() || share < threshold::kMostly) return;
  const Edit pack = packing(Advice::DecodeNatively, input.loader.data_path);
  claim.fixes.insert(claim.fixes.begin() + (claim.fixes.empty() ? 0 : 1), {pack, kChangesResults});
}

}  // namespace stoker::rules
