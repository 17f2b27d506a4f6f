#include "report/terminal.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/statistics.h"
#include "base/text.h"
#include "base/units.h"
#include "report/forecasts.h"
#include "report/load_text.h"
#include "report/operators.h"
#include "report/words/words.h"

namespace stoker::report {
namespace {

using model::Bucket;
using model::Diagnosis;

constexpr int kBarWidth = 20;
constexpr double kSmallestRowShare = 0.01;
constexpr std::size_t kLongestPath = 36;
constexpr std::size_t kMostFindings = 4;
constexpr std::size_t kMostFixes = 2;
constexpr std::size_t kMostLoaders = 3;
constexpr std::size_t kMostTalliesShown = 3;

std::string bar(double share) {
  static constexpr std::array kEighths = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const int eighths = static_cast<int>(std::lround(std::clamp(share, 0.0, 1.0) * kBarWidth * 8));
  std::string text;
  for (int i = 0; i < eighths / 8; ++i) text += "█";
  text += kEighths[eighths % 8];
  return text + std::string(kBarWidth - text_width(text), ' ');
}

std::string place_of(const model::Location& where, const Diagnosis& diagnosis) {
  std::string_view file = where.frame.file;
  if (diagnosis.job && !diagnosis.job->folder.empty() &&
      file.starts_with(diagnosis.job->folder + "/")) {
    file.remove_prefix(diagnosis.job->folder.size() + 1);
  }
  std::string_view tail = file;
  while (tail.size() > kLongestPath && contains(tail, "/")) tail.remove_prefix(tail.find('/') + 1);
  return fmt::format("{}{}:{}", tail == file ? "" : "…/", tail, where.frame.line);
}

void write_location(Page& page, const model::Location& where, const Diagnosis& diagnosis) {
  page.write(place_of(where, diagnosis), Ink::Cyan);
  if (!where.text.empty())
    page.write("  ").write(shorten(where.text, std::max<std::size_t>(page.room() - 2, 40)));
  page.end_line();
}

void write_headline(Page& page, const Diagnosis& diagnosis) {
  const std::string verdict = in_capitals(name_of(diagnosis.verdict));
  const bool is_bad =
      diagnosis.verdict != model::Verdict::Healthy && diagnosis.verdict != model::Verdict::Unknown;
  page.write("stoker: ")
      .write(verdict, is_bad              ? Ink::Red
                      : !diagnosis.reason ? Ink::Green
                                          : Ink::Yellow)
      .write("  ");
  if (diagnosis.reason) page.wrap(reason_of(diagnosis)).end_line();
  if (diagnosis.job) {
    if (!diagnosis.job->exception.empty())
      page.write("  ").wrap(exception_of(*diagnosis.job)).end_line();
    if (diagnosis.job->exception_at)
      write_location(page.write("  "), *diagnosis.job->exception_at, diagnosis);
  }
  if (!diagnosis.steps) return;
  if (diagnosis.reason) page.blank_line().write("  ");
  std::vector<std::string> figures = {format_ms(diagnosis.steps->mean_ms) + " per step",
                                      count_of(diagnosis.steps->count, "step")};
  if (diagnosis.steps->tokens_per_s)
    figures.push_back(format_number(*diagnosis.steps->tokens_per_s) + " tokens/s");
  if (diagnosis.steps->samples_per_s)
    figures.push_back(format_number(*diagnosis.steps->samples_per_s) + " samples/s" +
                      (diagnosis.data_shares > 1 ? " in all" : ""));
  if (diagnosis.epoch) figures.push_back(format_duration(diagnosis.epoch->seconds) + " per epoch");
  if (diagnosis.rank_count > 1)
    figures.front() += fmt::format(" on rank {} of {}", diagnosis.rank, diagnosis.rank_count);
  page.wrap(join(figures, ", "), Ink::Bold).end_line();
}

std::map<std::string, double> ledger_rows(const model::Buckets& buckets) {
  std::map<std::string, double> rows;
  for (const auto& [bucket, ms] : buckets) {
    const bool is_model =
        bucket == Bucket::Forward || bucket == Bucket::Backward || bucket == Bucket::Optimizer;
    std::string name(is_model ? "model" : name_of(bucket));
    std::replace(name.begin(), name.end(), '_', ' ');
    rows[name] += ms;
  }
  return rows;
}

void write_ledger(Page& page, const Diagnosis& diagnosis) {
  const double step_ms = diagnosis.steps->mean_ms;
  std::map<std::string, double> exposed =
      ledger_rows(diagnosis.exposed_ms.value_or(model::Buckets{}));
  page.blank_line();
  for (const auto& [name, ms] : largest_first(ledger_rows(diagnosis.ledger_ms))) {
    const double share = ratio(ms, step_ms);
    if (share < kSmallestRowShare) break;
    page.write(fmt::format("  {:<13} {:>8}  ", name, format_ms(ms)))
        .write(bar(share), name == "model" ? Ink::Green : Ink::Yellow)
        .write(fmt::format(" {:>4}", format_percent(share)));
    if (diagnosis.exposed_ms) {
      const bool hidden = exposed[name] < kSmallestRowShare * step_ms;
      page.write(hidden ? "   device busy" : "   device idle for " + format_ms(exposed[name]),
                 Ink::Dim);
    }
    page.end_line();
  }
}

// Only where the model is the matter.
void write_operators(Page& page, const Diagnosis& diagnosis) {
  constexpr std::size_t kMostKinds = 5;
  const bool matters = diagnosis.findings.empty() || diagnosis.findings.front().is_forecast ||
                       diagnosis.verdict == model::Verdict::Healthy;
  if (!diagnosis.operators || !diagnosis.steps || !matters) return;
  const model::OperatorSummary& summary = *diagnosis.operators;
  std::string heading =
      summary.is_estimated ? "In the model, estimated from its shapes" : "In the model";
  if (summary.peak_share && summary.peak)
    heading += fmt::format(", at {} of the peak of {}", format_percent(*summary.peak_share),
                           summary.peak->device);
  page.blank_line().write("  ").wrap(heading + ":", Ink::Dim).end_line();
  const std::vector<KindRow> rows = time_by_kind(summary);
  for (std::size_t i = 0; i < std::min(rows.size(), kMostKinds); ++i) {
    const double share = ratio(rows[i].ms, diagnosis.steps->mean_ms);
    if (share < kSmallestRowShare) break;
    page.write(fmt::format("  {:<16} {:>8}  ", rows[i].name, format_ms(rows[i].ms)))
        .write(bar(share), Ink::Green)
        .write(fmt::format(" {:>4}", format_percent(share)))
        .write(rows[i].type.empty() ? "" : "   " + rows[i].type, Ink::Dim)
        .end_line();
  }
}

std::string describe_ranks(const model::Finding& finding, int rank_count) {
  const std::vector<int>& ranks = finding.ranks;
  if (ranks.empty() || (rank_count == 1 && (finding.cost_ms || ranks.front() == 0) &&
                        finding.cause != model::Cause::RankStalled))
    return "";
  if (rank_count > 1 && std::ssize(ranks) == rank_count) return " on every rank";
  return fmt::format(" ({})", name_ranks(ranks));
}

void write_finding(Page& page, const model::Finding& finding, int number,
                   const Diagnosis& diagnosis) {
  const bool is_problem = finding.is_problem();
  std::string title = title_of(finding) + describe_ranks(finding, diagnosis.rank_count);
  if (finding.cost_ms)
    title += fmt::format(": {} {} per step",
                         finding.cause == model::Cause::ModelBound ? "takes" : "costs",
                         format_ms(*finding.cost_ms));
  if (finding.cause == model::Cause::SlowStart)
    title += fmt::format(": {} before the first step", format_duration(finding.cost_s.value_or(0)));
  page.blank_line()
      .write(is_problem ? fmt::format("{}. ", number) : "Note: ", Ink::Bold)
      .wrap(title, Ink::Bold);
  page.end_line();
  if (finding.where) write_location(page.write("   "), *finding.where, diagnosis);
  // A small cost gets its line and no more, to keep the screen for what matters.
  if (!is_problem && finding.where && finding.cost_ms && !finding.is_forecast) return;
  for (const auto& evidence : finding.evidence)
    if (is_problem || !finding.is_forecast)
      page.write("   - ", Ink::Dim).wrap(describe(evidence), Ink::Dim).end_line();
  for (std::size_t i = 0; i < std::min(finding.fixes.size(), kMostFixes); ++i) {
    const model::Fix& fix = finding.fixes[i];
    const std::string gain = describe_gain(fix);
    Worded worded = in_parts(describe(fix.action, diagnosis.framework));
    if (!gain.empty() && worded.sentence.ends_with(':')) worded.sentence.back() = '.';
    page.write(i == 0 ? "   Fix: " : "   Or:  ", Ink::Green)
        .wrap(worded.sentence + gain)
        .end_line();
    if (worded.code.empty()) continue;
    for (const std::string_view line : split(worded.code, '\n'))
      page.write("          ").write(line, Ink::Cyan).end_line();
  }
}

void write_findings(Page& page, const Diagnosis& diagnosis) {
  const std::size_t shown = std::min(diagnosis.findings.size(), kMostFindings);
  for (std::size_t i = 0; i < shown; ++i)
    write_finding(page, diagnosis.findings[i], static_cast<int>(i) + 1, diagnosis);
  if (shown < diagnosis.findings.size()) {
    page.blank_line()
        .write(fmt::format("{} more in the full report.", diagnosis.findings.size() - shown))
        .end_line();
  }
}

void write_fact(Page& page, std::string_view label, const std::string& text) {
  if (!text.empty()) page.write(fmt::format("{}: ", label), Ink::Bold).wrap(text).end_line();
}

std::string describe_devices(const std::vector<model::DeviceUse>& devices) {
  model::DeviceUse all;
  for (const model::DeviceUse& device : devices) {
    for (const auto time :
         {&model::DeviceUse::span, &model::DeviceUse::busy, &model::DeviceUse::compute,
          &model::DeviceUse::communication, &model::DeviceUse::overlapped}) {
      all.*time += device.*time;
    }
  }
  std::string text =
      fmt::format("busy {} of the trace, computing {}", format_percent(ratio(all.busy, all.span)),
                  format_percent(ratio(all.compute, all.span)));
  if (all.communication == 0) return text;
  return text + fmt::format(", in collectives {} ({} of that behind compute)",
                            format_percent(ratio(all.communication, all.span)),
                            format_percent(ratio(all.overlapped, all.communication)));
}

void write_gpus(Page& page, const Diagnosis& diagnosis) {
  constexpr std::size_t kMostGpusShown = 2;
  std::vector<model::GpuSummary> gpus = diagnosis.gpus;
  std::stable_sort(gpus.begin(), gpus.end(),
                   [](const auto& a, const auto& b) { return a.busy_percent < b.busy_percent; });
  if (gpus.size() > kMostGpusShown && diagnosis.steps) gpus = {gpus.front(), gpus.back()};
  for (const model::GpuSummary& gpu : gpus)
    write_fact(page, fmt::format("GPU {}", gpu.gpu.index), describe(gpu));
}

void write_processes(Page& page, const Diagnosis& diagnosis) {
  constexpr std::size_t kMostProcessesShown = 10;
  page.blank_line();
  write_gpus(page, diagnosis);
  if (diagnosis.host) write_fact(page, "Host", describe_host(*diagnosis.host));
  for (std::size_t i = 0; i < std::min(diagnosis.processes.size(), kMostProcessesShown); ++i) {
    const model::ProcessSummary& process = diagnosis.processes[i];
    page.write(i == 0 ? kProcessHeadings : "", Ink::Dim);
    (i == 0 ? page.end_line() : page).write(process_row(process)).end_line();
  }
}

void write_tallies(Page& page, std::string_view label, const std::vector<model::Tally>& tallies,
                   bool are_buckets) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < std::min(tallies.size(), kMostTalliesShown); ++i) {
    std::string name =
        shorten(tallies[i].name.substr(tallies[i].name.starts_with("void ") ? 5 : 0), kLongestPath);
    if (are_buckets) std::replace(name.begin(), name.end(), '_', ' ');
    parts.push_back(fmt::format("{} {}", name, format_ms(to_ms(tallies[i].time))));
  }
  write_fact(page, label, join(parts, ", "));
}

void write_whole_run(Page& page, const Diagnosis& diagnosis) {
  constexpr std::array kParts = {"imports",    "start-up", "warm-up", "steps",
                                 "evaluation", "saves",    "idle",    "after the last step"};
  double whole_s = 0;
  for (const auto& [part, seconds] : diagnosis.run_s) whole_s += seconds;
  std::vector<std::string> parts;
  for (const auto& [part, seconds] : diagnosis.run_s) {
    if (seconds > kSmallestRowShare * whole_s)
      parts.push_back(
          fmt::format("{} {}", kParts.at(static_cast<int>(part)), format_duration(seconds)));
  }
  write_fact(page, fmt::format("The run's {}", format_duration(whole_s)), join(parts, ", "));
}

void write_facts(Page& page, const Diagnosis& diagnosis) {
  page.blank_line();
  write_gpus(page, diagnosis);
  if (!diagnosis.devices.empty())
    write_fact(
        page,
        diagnosis.devices.size() == 1 ? "GPU" : count_of(std::ssize(diagnosis.devices), "GPU"),
        describe_devices(diagnosis.devices));
  if (diagnosis.trace) {
    write_tallies(page, "Idle during", diagnosis.trace->idle, true);
    write_tallies(page, "Top kernels", diagnosis.trace->kernels, false);
    if (diagnosis.devices.empty())
      write_tallies(page, "Top operators", diagnosis.trace->operators, false);
  }
  for (std::size_t i = 0; i < std::min(diagnosis.loaders.size(), kMostLoaders); ++i) {
    const model::LoaderSummary& loader = diagnosis.loaders[i];
    if (!loader.item_ms) continue;
    write_fact(page, loader.training ? "Loader" : "Evaluation loader",
               fmt::format("{} per item, at most {} samples/s with {}", format_ms(*loader.item_ms),
                           format_number(loader.top_samples_per_s.value_or(0)),
                           count_of(loader.workers, "worker")));
  }
  write_whole_run(page, diagnosis);
  if (diagnosis.collective_timeout_s && diagnosis.verdict != model::Verdict::Hung)
    write_fact(page, "Collective timeout", format_duration(*diagnosis.collective_timeout_s));
  if (diagnosis.epoch) write_fact(page, "Not in the epoch time", left_out_of(*diagnosis.epoch));
  write_fact(page, "Fine", join(describe(diagnosis.fine), ", "));
  std::vector<std::string> missing;
  missing.reserve(diagnosis.not_measured.size());
  for (const auto& gap : diagnosis.not_measured) {
    const auto [what, why] = describe(gap);
    missing.push_back(fmt::format("{} ({})", what, why));
  }
  write_fact(page, "Not measured", join(missing, ", "));
}

void write_hot_lines(Page& page, const Diagnosis& diagnosis) {
  page.blank_line().write("Where the time went, by samples:", Ink::Bold).end_line();
  for (const auto& [where, share] : diagnosis.hot_lines) {
    write_location(page.write(fmt::format("  {:>4}  ", format_percent(share))), where, diagnosis);
  }
}

}  // namespace

std::string to_terminal(const Diagnosis& diagnosis, Style style, const std::string& details) {
  Page page(style);
  write_headline(page, diagnosis);
  if (diagnosis.steps) write_ledger(page, diagnosis);
  write_operators(page, diagnosis);
  write_findings(page, diagnosis);
  write_forecasts(page, diagnosis);
  if (diagnosis.steps || diagnosis.trace) write_facts(page, diagnosis);
  if (!diagnosis.steps && !diagnosis.processes.empty() && diagnosis.findings.empty())
    write_processes(page, diagnosis);
  if (!diagnosis.hot_lines.empty() && diagnosis.verdict != model::Verdict::Failed)
    write_hot_lines(page, diagnosis);
  for (const std::string& warning : describe(diagnosis.warnings))
    page.write("Note: ", Ink::Yellow).wrap(warning).end_line();
  if ((diagnosis.steps || diagnosis.trace || !diagnosis.findings.empty()) && !details.empty())
    page.write("Details: ", Ink::Bold).write(details).end_line();
  return page.text();
}

}  // namespace stoker::report
