#include "diagnose/rules/wording.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "diagnose/source_code.h"

namespace stoker::diagnose::rules {
namespace {

constexpr std::size_t kMostOtherLines = 2;
constexpr double kShareWorthNaming = 0.15;
constexpr std::size_t kLongestTallyName = 60;

}  // namespace

std::vector<CostlyLine> costly_lines(const Charges& charges, double Charge::*amount) {
  std::map<std::pair<std::string, int>, CostlyLine> lines;
  for (const Charge* charge : charges) {
    if (charge->user == nullptr) continue;
    // A comprehension has a frame of its own on its statement's line.
    CostlyLine& line = lines[{charge->user->file, charge->user->line}];
    line.ms += charge->*amount;
    if (line.costliest != nullptr && line.costliest->*amount >= charge->*amount) continue;
    line.costliest = charge;
    line.user = charge->user;
  }
  std::vector<CostlyLine> sorted;
  sorted.reserve(lines.size());
  for (const auto& [place, line] : lines) sorted.push_back(line);
  std::stable_sort(sorted.begin(), sorted.end(),
                   [](const CostlyLine& a, const CostlyLine& b) { return a.ms > b.ms; });
  return sorted;
}

std::optional<model::Location> line_with_most(const Training& training, double Charge::*amount) {
  const std::vector<CostlyLine> lines = costly_lines(
      training.ledger.where([&](const Charge& charge) { return charge.*amount > 0; }), amount);
  if (lines.empty() || lines.front().ms < kShareWorthNaming * training.ledger.total(amount))
    return std::nullopt;
  return locate(training.run.sources, *lines.front().user);
}

std::string describe_tally(const model::Tally& tally, int steps) {
  const double count = static_cast<double>(tally.count) / std::max(steps, 1);
  return fmt::format("{}, {} for {} per step", shorten(tally.name, kLongestTallyName),
                     count == 1 ? "once" : format_number(count) + " times",
                     format_ms(to_ms(tally.time) / std::max(steps, 1)));
}

model::Finding finding_for(std::string cause, std::string title, const Training& training,
                           const Charges& charges) {
  model::Finding finding{std::move(cause), std::move(title), exposed_ms(charges)};
  const std::vector<CostlyLine> lines = costly_lines(charges);
  if (lines.empty()) return finding;
  finding.where = locate(training.run.sources, *lines.front().user);
  const std::string library =
      library_place(training.run.stacks.stack(lines.front().costliest->stack));
  finding.evidence.push_back(fmt::format("{} per step on this line{}", format_ms(lines.front().ms),
                                         library.empty() ? "" : ", " + library));
  for (std::size_t i = 1; i < lines.size() && i <= kMostOtherLines; ++i) {
    if (lines[i].ms < kShareWorthNaming * *finding.cost_ms) break;
    finding.evidence.push_back(fmt::format("{} at {}  {}", format_ms(lines[i].ms),
                                           short_place(*lines[i].user),
                                           locate(training.run.sources, *lines[i].user).text));
  }
  if (const double hidden_ms = total_ms(charges) - *finding.cost_ms;
      hidden_ms > kShareWorthNaming * *finding.cost_ms) {
    finding.evidence.push_back(
        fmt::format("a further {} is hidden behind the device's work, and costs nothing",
                    format_ms(hidden_ms)));
  }
  return finding;
}

std::string short_place(const model::Frame& frame) {
  return fmt::format("{}:{}", file_name(frame.file), frame.line);
}

std::string library_place(const model::Stack& stack) {
  const int user = model::innermost_user_frame(stack);
  for (int i = static_cast<int>(stack.size()) - 1; i > user; --i) {
    if (model::is_hook_file(stack[i]->file) || stack[i]->file.ends_with("autograd/profiler.py"))
      continue;
    return fmt::format("in {}:{} ({})", model::import_path(stack[i]->file), stack[i]->line,
                       stack[i]->function);
  }
  return "";
}

std::string library_with_most(const Training& training, const Charges& charges) {
  std::map<std::pair<int, std::string>, double> by_depth;
  for (const Charge* charge : charges) {
    const model::Stack stack = training.run.stacks.stack(charge->stack);
    for (int i = model::innermost_user_frame(stack) + 1; i < std::ssize(stack); ++i) {
      if (model::is_hook_file(stack[i]->file)) continue;
      const std::string_view path = model::import_path(stack[i]->file);
      by_depth[{-i, fmt::format("{} ({})", path, stack[i]->function)}] += charge->exposed_ms;
    }
  }
  const double half_ms = exposed_ms(charges) / 2;
  for (const auto& [place, ms] : by_depth) {
    if (ms > half_ms) return place.second;
  }
  return "";
}

void add_if_any(std::vector<std::string>& evidence, std::string text) {
  if (!text.empty()) evidence.push_back(std::move(text));
}

}  // namespace stoker::diagnose::rules
