#include "diagnose/diagnose.h"

namespace stoker::diagnose {

void conclude(Diagnosis& job) {
  using model::Impact;
  using model::Notice;
  using model::Verdict;
  const auto gravest = std::ranges::min_element(job.findings, {}, &model::Finding::impact);
  const Impact impact = gravest == job.findings.end() ? Impact::Note : gravest->impact;
  const auto give = [&](Verdict verdict, std::optional<model::Observation<Notice>> reason) {
    job.verdict = verdict;
    job.reason = std::move(reason);
  };
  if (job.failure) return give(Verdict::Failed, job.failure);
  if (impact <= Impact::Hang) return give(Verdict::Hung, Notice::NoProgress);
  if (impact == Impact::WrongData) return give(Verdict::Faulty, Notice::WrongData);
  if (impact == Impact::Leak) return give(Verdict::Faulty, Notice::RunsOutOfMemory);
  if (impact == Impact::Slowdown) return give(Verdict::Slow, std::nullopt);
  if (impact == Impact::Suspicion) return give(Verdict::Unknown, Notice::LogShowsNoCost);
  if (impact == Impact::Doubt)
    return give(Verdict::Unknown, {{Notice::CostUnknown, gravest->cause}});
  if (!job.doubts.empty()) return give(Verdict::Unknown, job.doubts.front());
  if (!job.model_bound) return give(Verdict::Unknown, Notice::LogShowsNothing);
  give(Verdict::Healthy, std::nullopt);
  job.findings.insert(job.findings.begin(), *job.model_bound);
}

}  // namespace stoker::diagnose
