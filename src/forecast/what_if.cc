#include "forecast/what_if.h"

#include "base/statistics.h"
#include "base/text.h"
#include "forecast/effects.h"
#include "forecast/loader_plan.h"
#include "model/thresholds.h"

namespace stoker::forecast {
namespace {

using model::Notice;

void remark_on_loaders(const WhatIf& question, const Facts& facts, model::Notices& remarks) {
  for (const auto& [name, value] : question.settings) {
    const settings::Key key = settings::parse_key(name);
    bool is_met = false;
    for (const Loader& loader : facts.loaders) {
      if (!is_addressed_by(key, loader)) continue;
      is_met = true;
      if (key.setting.name != "loader.num_workers") continue;
      const int workers = parse_integer<int>(value).value_or(0);
      const int most = most_workers_that_fit(loader, loader.prefetch(), facts);
      if (loader.summary.iterable && workers > 1 && loader.summary.workers <= 1)
        remarks.emplace_back(Notice::MustShard);
      if (workers > std::max(most, loader.summary.workers))
        remarks.emplace_back(Notice::NoRoomForWorkers, most);
    }
    if (!is_met && name.starts_with("loader.")) remarks.emplace_back(Notice::NoSuchLoader, name);
  }
}

// With all else gone, the model's own work would remain.
std::optional<double> ceiling_for(const WhatIf& question, const Facts& facts) {
  const double least_ms = facts.device
                              ? facts.device_ms()
                              : total_ms(facts.ledger.exposed_in_model()) - facts.cpu_wait_ms();
  const bool may_speed_model = question.cores || question.settings.contains("threads.torch");
  if (!facts.costs_are_known() || least_ms <= 0 || may_speed_model) return std::nullopt;
  return facts.step_ms / least_ms;
}

// A job that read from the page cache shows nothing of what storage would cost it.
bool change_storage(const StorageSpeed& storage, const Replay& replay, Change& change) {
  bool reads = false;
  for (int index = 0; index < std::ssize(replay.loaders); ++index) {
    const Loader& loader = *replay.loaders[index];
    if (loader.profile.share_in(model::ThreadState::WaitingForDisk) <= threshold::kTrace) continue;
    change.loaders[index].storage_ms = storage.ms_per_file * loader.samples_per_batch.value_or(1) +
                                       ratio(loader.storage_bytes, storage.bytes_per_ms);
    reads = true;
  }
  return reads;
}

}  // namespace

model::Proposal answer(const WhatIf& question, const Facts& facts, const Forecaster* forecaster) {
  model::Proposal proposal{question.asked};
  model::Notices& remarks = proposal.remarks;
  remark_on_loaders(question, facts, remarks);
  if (forecaster == nullptr) {
    proposal.ceiling = ceiling_for(question, facts);
    return proposal;
  }
  std::optional<Change> change = change_for(question.settings, forecaster->replay());
  if (!change || (!facts.machine.cpus && (question.cores || question.storage))) {
    if (remarks.empty()) remarks.emplace_back(Notice::EffectNotShown);
    return proposal;
  }
  change->cores = question.cores;
  if (question.cores && !facts.device && !change->threads)
    remarks.emplace_back(Notice::KeepsThreads);
  if (!facts.machine.cpus) remarks.emplace_back(Notice::CoresNotShown);
  if (question.storage && !change_storage(*question.storage, forecaster->replay(), *change))
    remarks.emplace_back(Notice::StorageNotShown);
  proposal.forecast = forecaster->speedup(*change);
  proposal.next_limit = forecaster->next_limit(*change);
  return proposal;
}

}  // namespace stoker::forecast
