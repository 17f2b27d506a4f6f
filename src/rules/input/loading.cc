#include "rules/input/loading.h"

#include "attribution/randomness.h"
#include "forecast/loader_alone.h"

namespace stoker::rules {

namespace {

bool reads_video(const Facts& facts, const Frame& line) {
  const attribution::Script& script = facts.program.script(line.file);
  return std::ranges::any_of(script.names(), [&](const Name& name) {
    return script.package_of(name.first()) == "av" || name.is({"VideoReader", "VideoDecoder"});
  });
}

}  // namespace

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
  if (loader.share_in_helpers > 0) claim.show(Clue::HelperThreads, Share{loader.share_in_helpers});
}

void point_at(Claim& claim, const Facts& facts, const LoadingLine& line) {
  if (line.user != nullptr) claim.where = facts.program.locate(*line.user);
  const bool is_all_in_one = line.library_share >= (1 - threshold::kProblem) * line.share;
  claim.show(line.user != nullptr ? Clue::ShareOfLoading : Clue::LoadingInLibraries,
             Share{line.share}, only_if(is_all_in_one, line.library),
             only_if(!is_all_in_one && line.library_share >= threshold::kShareWorthNaming,
                     Share{line.library_share}),
             line.library);
}

void show_stages(Claim& claim, const Loader& loader) {
  Values named;
  for (const LoadingStage& stage : loader.summary.stages) {
    if (stage.kind != LoadingStage::Kind::Other && stage.share >= threshold::kWorthANote &&
        named.size() < threshold::kMostHotLines)
      named.emplace_back(Values{stage.kind, stage.transform, Share{stage.share}});
  }
  if (!named.empty()) claim.show(Clue::LoadingStages, named);
}

std::vector<const LoadingLine*> lines_that_share_cost(const LoadingProfile& profile) {
  const LoadingLine* first = profile.costliest_line();
  if (first == nullptr || first->user == nullptr || first->share > threshold::kMostly) return {};
  std::vector<const LoadingLine*> lines;
  double share = 0;
  for (const LoadingLine& line : profile.lines) {
    if (line.user == nullptr || line.user->file != first->user->file ||
        line.user->function != first->user->function || line.share < threshold::kProblem)
      continue;
    lines.push_back(&line);
    share += line.share;
  }
  return share > threshold::kMostly ? lines : std::vector<const LoadingLine*>();
}

void show_spread(Claim& claim, const Loader& loader) {
  const std::vector<const LoadingLine*> lines = lines_that_share_cost(loader.profile);
  Values each;
  double share = 0;
  for (const LoadingLine* line : lines) {
    each.emplace_back(Values{line->user->line, Share{line->share}});
    share += line->share;
  }
  if (!lines.empty())
    claim.show(Clue::SpreadOverLines, Share{share}, lines.front()->user->function, each);
}

std::string variable_of_data_set(const Facts& facts, const Loader& loader) {
  const attribution::Names names = loader.summary.where
                                       ? facts.program.names_at(loader.summary.where->frame)
                                       : attribution::Names{};
  for (const Name* name = names.data(); name + 1 < names.data() + names.size(); ++name) {
    if (name->is_called && name->is({"DataLoader"})) {
      const Name& given =
          name[1].is_assigned && name + 2 < names.data() + names.size() ? name[2] : name[1];
      if (given.path == name->operand && !given.is_called) return given.path;
    }
  }
  return "dataset";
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
  const double saved_ms =
      most_saved_ms(facts, input) * std::min(ratio(line_ms, input.wait_ms_per_batch()), 1.0);
  const attribution::Names names = facts.program.names_at(*line.user);
  if (names.use({"CAP_PROP_POS_FRAMES", "CAP_PROP_POS_MSEC"}) ||
      (names.call({".seek", ".seek_accurate"}) && reads_video(facts, *line.user)))
    return {Edit({Advice::ReadFramesInOrder, only_if(names_line, Place{*line.user}),
                  Share{line.share}}),
            kKeepsResults, saved_ms};
  const std::string variable =
      randomness == Randomness::None ? variable_of_data_set(facts, loader) : "dataset";
  const std::string pack = loader.summary.dataset + ".pack";
  const bool can_pack = loader.kind == Loader::Kind::DataLoader && !loader.summary.iterable &&
                        loader.gives_tuples.has_value();
  return {Edit({advice, only_if(names_line, Place{*line.user}), Share{line.share},
                only_if(can_pack, variable), only_if(can_pack, pack), variable, pack, variable,
                pack, loader.gives_tuples == true},
               CutLoading{loader.id, line.share}),
          randomness == Randomness::Possible, saved_ms};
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
  if (input.loader.has_native_twins && input.loader.kind == Loader::Kind::DataLoader) {
    const bool leads = claim.cause == Cause::SlowItem;
    claim.fixes.insert(
        leads ? claim.fixes.begin() : claim.fixes.end(),
        {LoadNatively{input.loader.name}, kChangesResults, most_saved_ms(facts, input)});
    return;
  }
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
