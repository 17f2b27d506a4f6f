#include "diagnose/forecasts/answer.h"

#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"
#include "diagnose/forecasts/loader_plan.h"
#include "diagnose/forecasts/remedies.h"

namespace stoker::diagnose::forecasts {
namespace {

void remark_on_loaders(const WhatIf& question, const Training& training,
                       std::vector<std::string>& remarks) {
  for (const auto& [name, value] : question.settings) {
    const forecast::Key key = forecast::parse_key(name);
    bool is_met = false;
    for (const Loader& loader : training.loaders) {
      if (!is_addressed_by(key, loader)) continue;
      is_met = true;
      if (key.setting.name != "loader.num_workers") continue;
      const int workers = parse_integer<int>(value).value_or(0);
      const int most = most_workers_that_fit(
          loader, static_cast<int>(loader.summary.prefetch_factor.value_or(2)), training);
      if (loader.summary.iterable && workers > 1 && loader.summary.workers <= 1)
        remarks.emplace_back("the IterableDataset must shard by get_worker_info()");
      if (workers > std::max(most, loader.summary.workers))
        remarks.push_back(
            fmt::format("memory and /dev/shm have room for only {}", count_of(most, "worker")));
    }
    if (!is_met && name.starts_with("loader."))
      remarks.push_back(fmt::format("the run has no loader that {} addresses", name));
  }
}

}  // namespace

model::Prospect answer(const WhatIf& question, const Training& training,
                       const Forecaster* forecaster, const std::string& obstacle) {
  model::Prospect prospect{question.asked};
  remark_on_loaders(question, training, prospect.remarks);
  if (forecaster == nullptr) {
    prospect.remarks.push_back(obstacle);
    // With all else gone, the model's own work would remain.
    const double least_ms =
        training.device
            ? training.step_ms - training.ledger.total(&Charge::idle_ms)
            : training.ledger.total([](const Charge& charge) {
                return is_model_work(charge.work)
                           ? charge.ms - charge.exposed_ms_in(model::ThreadState::WaitingForCpu)
                           : 0;
              });
    const bool may_speed_model = question.cores || question.settings.contains("threads.torch");
    if (training.costs_are_known() && least_ms > 0 && !may_speed_model)
      prospect.ceiling = training.step_ms / least_ms;
    return prospect;
  }
  const std::optional<Change> change = change_for(question, forecaster->replay());
  if (!change) {
    if (prospect.remarks.empty())
      prospect.remarks.emplace_back(
          "this run cannot show that effect; `stoker compare --run` measures it");
    return prospect;
  }
  prospect.forecast = forecaster->speedup(*change);
  prospect.next_limit = forecaster->next_limit(*change);
  if (question.cores && !training.device && !change->threads)
    prospect.remarks.emplace_back(
        "the model keeps its number of threads, unless you add threads.torch");
  if (training.trace != nullptr)
    prospect.remarks.emplace_back(
        "a trace does not show the cores, so there are taken to be enough");
  const auto reads = [](const auto& each) { return each.second.storage_ms.has_value(); };
  if (question.storage && std::none_of(change->loaders.begin(), change->loaders.end(), reads))
    prospect.remarks.emplace_back(
        "the run did not wait for storage, so it cannot show what slower storage would cost");
  return prospect;
}

}  // namespace stoker::diagnose::forecasts
