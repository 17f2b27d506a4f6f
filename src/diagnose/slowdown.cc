#include "diagnose/slowdown.h"

#include <fmt/core.h>

#include <array>
#include <span>

#include "base/statistics.h"
#include "base/units.h"
#include "diagnose/charts/charts.h"
#include "model/pace.h"

namespace stoker::diagnose {
namespace {

// Some steps in a row, and their means.
struct Spell {
  Interval time;
  double steps = 0;
  double step_ms = 0;
  model::Buckets ms;
};

using Spells = std::span<const Spell>;

// A shared machine's speed swings for seconds at a time, so each side must last longer than that.
constexpr Nanos kShortestSide = 30 * kSecond;
constexpr std::size_t kFewestSpells = 8;
constexpr double kSlowdown = 1.4;

std::vector<Spell> spells_in_detail(const Training& training) {
  const Nanos start = training.steady.window.start;
  std::vector<Spell> spells;
  for (const model::StepBin& bin : draw_steps(training)) {
    spells.push_back({{start + from_seconds(bin.start_s), start + from_seconds(bin.end_s)},
                      static_cast<double>(bin.steps),
                      (bin.end_s - bin.start_s) * 1000 / bin.steps,
                      bin.ms});
  }
  return spells;
}

// Summaries count events, so the steps that are still there in detail say how many make a step.
std::vector<Spell> spells_in_summary(const Training& training) {
  model::PaceSummary steady;
  for (const model::Span& span : training.process.spans) {
    if (training.steady.window.contains(span.start)) steady.add(span);
  }
  const auto counted = steady.updates >= training.steady.steps / 2 ? &model::PaceSummary::updates
                       : steady.backward_passes > 0 ? &model::PaceSummary::backward_passes
                                                    : &model::PaceSummary::batches;
  std::vector<Spell> spells;
  for (const model::Note* note : training.process.notes_on(model::PaceSummary::kTopic)) {
    const model::PaceSummary pace = model::PaceSummary::from(*note);
    const double steps = ratio(pace.*counted, training.per_step(steady.*counted));
    if (steps == 0 || pace.time.length() == 0) continue;
    Spell& spell = spells.emplace_back(Spell{pace.time, steps, to_ms(pace.time.length()) / steps});
    double rest_ms = spell.step_ms;
    for (const auto& [bucket, nanos] : pace.spent)
      rest_ms -= spell.ms[bucket] = to_ms(nanos) / steps;
    spell.ms[model::Bucket::Unexplained] = rest_ms;
  }
  return spells;
}

double quantile_ms(Spells spells, double fraction) {
  std::vector<double> lengths;
  for (const Spell& spell : spells) lengths.push_back(spell.step_ms);
  return quantile(std::move(lengths), fraction);
}

// The split that explains most of the variance; of logarithms, so that no one stall decides it.
std::size_t best_split(Spells spells) {
  double total = 0;
  for (const Spell& spell : spells) total += std::log(spell.step_ms);
  std::pair<double, std::size_t> best;
  double before = 0;
  for (std::size_t i = 1; i < spells.size(); ++i) {
    before += std::log(spells[i - 1].step_ms);
    const double rise = (total - before) / (spells.size() - i) - before / i;
    if (rise > 0) best = std::max(best, {rise * rise * i * (spells.size() - i), i});
  }
  return best.second;
}

std::string where_it_grew(Spells before, Spells after) {
  model::Buckets growth = {{model::Bucket::Unexplained, 0}};
  for (const auto& [side, sign] : {std::pair(before, -1), std::pair(after, 1)}) {
    for (const Spell& spell : side) {
      for (const auto& [bucket, ms] : spell.ms) growth[bucket] += sign * ms / side.size();
    }
  }
  const model::Bucket most = largest_first(growth).front().first;
  return most == model::Bucket::Unexplained ? "" : fmt::format(", mostly in {}", name_of(most));
}

std::string date_of(Nanos time, const model::Run& run) {
  std::string text = format_duration(to_seconds(time - run.start)) + " into the run";
  const std::time_t seconds = run.start_unix / kSecond + (time - run.start) / kSecond;
  std::tm parts{};
  std::array<char, 40> date{};
  if (run.start_unix > 0 && gmtime_r(&seconds, &parts) != nullptr &&
      std::strftime(date.data(), date.size(), " (%F %R UTC)", &parts) > 0)
    text += date.data();
  return text;
}

std::string describe_slowdown_in(Spells all, std::optional<int> first_step,
                                 const Training& training) {
  const Spells before = all.first(best_split(all));
  const Spells after = all.subspan(before.size());
  if (before.size() < kFewestSpells || after.size() < kFewestSpells) return "";
  const Nanos onset = after.front().time.start;
  if (onset - before.front().time.start < kShortestSide ||
      after.back().time.end - onset < kShortestSide ||
      quantile_ms(after, 0.25) < kSlowdown * quantile_ms(before, 0.5)) {
    return "";
  }
  double step = first_step.value_or(0);
  for (const Spell& spell : before) step += spell.steps;
  return fmt::format(
      "steps slowed from {} to {} {}{}{}; the figures {}", format_ms(quantile_ms(before, 0.5)),
      format_ms(quantile_ms(after, 0.5)),
      first_step ? fmt::format("at about step {}, ", format_number(std::round(step))) : "",
      date_of(onset, training.run), where_it_grew(before, after),
      onset > training.steady.window.start ? "average both" : "are from after that");
}

}  // namespace

std::string describe_slowdown(const Training& training) {
  if (training.steady.window.length() < 2 * kShortestSide) return "";
  if (!training.run.beginning_skipped)
    return describe_slowdown_in(spells_in_detail(training), training.steady.first_step, training);
  const std::string recent = describe_slowdown_in(spells_in_detail(training), {}, training);
  return recent.empty() ? describe_slowdown_in(spells_in_summary(training), 0, training) : recent;
}

}  // namespace stoker::diagnose
