#include <array>
#include <cmath>

#include "attribution/libraries.h"
#include "charts/charts.h"
#include "rules/trend/growth.h"
#include "rules/trend/slowdown.h"

namespace stoker::rules {
namespace {

constexpr std::size_t kParts = 5;

Stretches part_of(Stretches all, std::size_t part) {
  const std::size_t first = all.size() * part / kParts;
  return all.subspan(first, all.size() * (part + 1) / kParts - first);
}

// Noise only adds to a step, so the quicker ones show a trend best. But a rare heavy step, such as
// one that saves, shows only in the mean.
double quick_ms(Stretches part) { return quantile_ms(part, 0.25); }

double mean_ms(Stretches part) {
  double ms = 0;
  for (const Stretch& stretch : part) ms += stretch.step_ms / part.size();
  return ms;
}

struct Rise {
  double first_ms = 0;
  double last_ms = 0;
  std::size_t rising_parts = 0;

  bool is_throughout() const { return rising_parts == kParts - 1; }
};

Rise rise_in(Stretches all, double (*level)(Stretches)) {
  std::array<double, kParts> levels{};
  for (std::size_t part = 0; part < kParts; ++part) levels[part] = level(part_of(all, part));
  Rise rise{levels.front(), levels.back()};
  if (rise.last_ms < threshold::kStepGrowth * rise.first_ms) return rise;
  for (std::size_t part = 1; part < kParts; ++part)
    rise.rising_parts += levels[part] - levels[part - 1] >=
                         threshold::kLeastPartOfRise * (rise.last_ms - rise.first_ms);
  return rise;
}

struct GrowingLine {
  const Frame* user = nullptr;
  double first_ms = 0;
  double last_ms = 0;
};

// A machine that slows down slows every line, and leaves their shares as they were.
std::optional<GrowingLine> line_that_grows(const Facts& facts, Stretches steady) {
  const auto third = steady.size() / 3;
  const std::array sides = {steady.first(third), steady.last(third)};
  std::map<const Frame*, std::array<double, 2>> counts;
  std::array<double, 2> totals{};
  std::unordered_map<StackId, const Frame*> lines;
  for (const Charge& charge : facts.ledger.charges()) lines[charge.stack] = charge.user;
  for (const Sample* sample : facts.steady_samples()) {
    for (const int side : {0, 1}) {
      if (!Interval{sides[side].front().time.start, sides[side].back().time.end}.contains(
              sample->time))
        continue;
      ++totals[side];
      ++counts[lines[sample->stack]][side];
    }
  }
  std::optional<GrowingLine> most;
  for (const auto& [line, count] : counts) {
    const double before = ratio(count[0], totals[0]);
    const double after = ratio(count[1], totals[1]);
    const double both = (count[0] + count[1]) / (totals[0] + totals[1]);
    const double error = std::sqrt(both * (1 - both) * (ratio(1, totals[0]) + ratio(1, totals[1])));
    const GrowingLine each{line, before * mean_ms(sides[0]), after * mean_ms(sides[1])};
    if (line != nullptr && after - before > threshold::kStandardErrors * error &&
        (!most || each.last_ms - each.first_ms > most->last_ms - most->first_ms))
      most = each;
  }
  return most;
}

// `ms` of the step: of that line as far as it goes, and the rest from everything else.
Entries time_gained(const Facts& facts, const Frame* line, double ms) {
  Entries own;
  Entries rest;
  for (const LedgerEntry& entry :
       facts.ledger.entries(&Charge::exposed_ms) + facts.ledger.device_work())
    (entry.charge->user == line ? own : rest).push_back(entry);
  const double own_ms = std::min(ms, total_ms(own));
  return scaled(own, own_ms) + scaled(rest, std::min(ms - own_ms, total_ms(rest)));
}

// The line that adds the growing function as a hook, if that is what it is.
std::optional<Location> where_hooked(const Facts& facts, const Frame& line) {
  return facts.program.only_line_with([&](const Name& name) {
    return name.is_called && name.last().starts_with("register_") &&
           name.last().ends_with("hook") &&
           (name.operand == line.function || name.operand.ends_with("." + line.function) ||
            name.line == line.line);
  });
}

}  // namespace

MaybeClaim step_growth(const Facts& facts) {
  if (facts.trace || facts.steady.steps < threshold::kFewestStepsOfTrend) return std::nullopt;
  const std::vector<Stretch> steady = charts::steady_stretches(facts);
  const std::vector<Stretch> summarised = summarised_stretches(facts);
  const Stretches all = summarised.size() >= kParts ? summarised : steady;
  if (steady.size() < kParts || growth_of_batches(facts)) return std::nullopt;
  Rise rise = rise_in(all, quick_ms);
  if (const Rise of_means = rise_in(all, mean_ms);
      of_means.is_throughout() && !rise.is_throughout())
    rise = of_means;
  if (rise.rising_parts < kParts - 2) return std::nullopt;

  const std::optional<GrowingLine> line = line_that_grows(facts, steady);
  const Nanos length = all.back().time.end - all.front().time.start;
  const bool is_beyond_noise =
      rise.is_throughout() && (length >= 2 * threshold::kShortestTrend ||
                               rise.last_ms >= threshold::kBeyondSwings * rise.first_ms);
  if (!line && !is_beyond_noise) return std::nullopt;

  const Bucket bucket = where_it_grew(part_of(all, 0), part_of(all, kParts - 1));
  const Frame* user = line ? line->user : nullptr;
  const std::vector<CostlyLine> in_bucket =
      costly_lines(facts.ledger.entries([&](const Charge& each) {
        return bucket != Bucket::Unexplained && bucket_of(each.work, each.evaluating) == bucket
                   ? each.ms
                   : 0;
      }));
  if (user == nullptr && !in_bucket.empty()) user = in_bucket.front().user;
  Claim claim(Cause::StepGrowth,
              time_gained(facts, user, std::max(facts.step_ms - mean_ms(part_of(all, 0)), 0.0)));
  // In a loader's workers it is their line that grows, and not the one that waits for them.
  if (const LoadingProfile::Line* loading =
          facts.loaders.empty() ? nullptr : facts.loaders.front().profile.costliest_line();
      bucket == Bucket::DataWait && loading != nullptr && loading->user != nullptr)
    user = loading->user;
  if (user != nullptr) claim.where = facts.program.locate(*user);

  claim.since = all.front().time.start;
  double steps = 0;
  for (const Stretch& stretch : all) steps += stretch.steps;
  claim.show(Clue::StepsRose, Ms{rise.first_ms}, Ms{rise.last_ms}, std::lround(steps),
             Seconds{to_seconds(length)});
  if (line && line->user == user) {
    claim.show(Clue::LineRose, Ms{line->first_ms}, Ms{line->last_ms});
  } else if (bucket != Bucket::Unexplained) {
    claim.show(Clue::BucketRose, bucket);
  }
  if (const auto hooked = user == nullptr ? std::nullopt : where_hooked(facts, *user)) {
    claim.advise(Edit({Advice::RemoveHooks, Place{hooked->frame}}));
  } else {
    claim.advise(Advice::StopAccumulating);
  }
  return claim;
}

}  // namespace stoker::rules
