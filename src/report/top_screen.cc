#include "report/top_screen.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "report/load_text.h"
#include "report/words/words.h"

namespace stoker::report {
namespace {

using Pieces = std::vector<std::pair<std::string, Ink>>;
using Lines = std::vector<Pieces>;

constexpr std::size_t kMostDisksShown = 2;
constexpr std::size_t kLinesAboveProcesses = 5;

Pieces labelled(const std::string& label, std::string text) {
  return {{fmt::format("{:<7}", label + " "), Ink::Bold}, {std::move(text), Ink::Plain}};
}

void cut_to(std::size_t most, Lines& lines) {
  if (lines.size() <= most || most == 0) return;
  const std::size_t hidden = lines.size() - most + 1;
  lines.resize(most);
  lines.back() = {{fmt::format("       and {} more", hidden), Ink::Dim}};
}

Lines machine_lines(const model::Snapshot& snapshot, std::size_t most_gpus) {
  const model::HostSummary& host = snapshot.host;
  Lines lines = {{{"stoker top  ", Ink::Bold}, {snapshot.host_name, Ink::Plain}}};
  lines.push_back(
      labelled("Host", !host.other_cores
                           ? "measuring…"
                           : fmt::format("{:.1f} of {} cores busy, {} of memory available",
                                         *host.other_cores, format_number(host.cores.value_or(0)),
                                         format_bytes(host.available_bytes.value_or(0)))));
  for (std::size_t i = 0; i < std::min(snapshot.disks.size(), kMostDisksShown); ++i) {
    const model::DiskLoad& disk = snapshot.disks[i];
    lines.push_back(labelled(
        "Disk",
        fmt::format("{} {} busy, read {}/s, written {}/s, {} IOPS{}", disk.name,
                    format_percent(disk.busy_share), format_bytes(disk.read_bytes_per_s),
                    format_bytes(disk.written_bytes_per_s), format_number(disk.operations_per_s),
                    disk.latency_ms ? " at " + format_ms(*disk.latency_ms) : "")));
  }
  Lines gpus;
  for (const model::GpuSummary& gpu : snapshot.gpus)
    gpus.push_back(labelled(fmt::format("GPU {}", gpu.gpu.index), describe(gpu)));
  if (gpus.empty()) gpus.push_back(labelled("GPU", "none: " + snapshot.why_no_gpus));
  cut_to(most_gpus, gpus);
  lines.insert(lines.end(), gpus.begin(), gpus.end());
  return lines;
}

Pieces verdict_line(const model::Diagnosis& diagnosis) {
  using model::Verdict;
  std::string text =
      diagnosis.findings.empty() ? reason_of(diagnosis) : title_of(diagnosis.findings.front());
  if (diagnosis.steps)
    text = fmt::format("{} per step. {}", format_ms(diagnosis.steps->mean_ms), text);
  const Ink ink = diagnosis.verdict == Verdict::Healthy   ? Ink::Green
                  : diagnosis.verdict == Verdict::Unknown ? Ink::Yellow
                                                          : Ink::Red;
  return {{fmt::format("  {}  ", in_capitals(name_of(diagnosis.verdict))), ink},
          {text, Ink::Plain}};
}

std::string gpus_used_by(int pid, const std::vector<model::GpuSummary>& gpus) {
  std::vector<std::string> indices;
  for (const model::GpuSummary& gpu : gpus) {
    if (std::any_of(gpu.holders.begin(), gpu.holders.end(),
                    [pid](const auto& each) { return each.pid == pid; }))
      indices.push_back(std::to_string(gpu.gpu.index));
  }
  return indices.empty() ? "" : fmt::format("{:>5}", join(indices, ","));
}

Lines job_lines(const model::RunningJob& job, const model::Snapshot& snapshot,
                std::size_t most_processes) {
  Lines lines = {{},
                 {{fmt::format("Job {}  ", job.pid), Ink::Bold}, {job.name, Ink::Plain}},
                 verdict_line(job.diagnosis)};
  const std::vector<model::Finding>& findings = job.diagnosis.findings;
  const bool names_a_line =
      !findings.empty() && findings.front().is_problem() && findings.front().where;
  const auto where = names_a_line  ? findings.front().where
                     : job.hottest ? std::optional(job.hottest->where)
                                   : std::nullopt;
  if (where)
    lines.push_back(
        {{fmt::format("  {}:{}  ", file_name(where->frame.file), where->frame.line), Ink::Cyan},
         {where->text, Ink::Plain}});
  lines.push_back(
      {{std::string(kProcessHeadings) + (snapshot.gpus.empty() ? "" : "  GPU"), Ink::Dim}});

  Lines processes;
  // When they do not all fit, the ranks matter more than their workers.
  for (const model::ProcessSummary& process : job.processes) {
    if (job.processes.size() > most_processes && job.diagnosis.rank_count > 1 &&
        process.role.ends_with("worker"))
      continue;
    processes.push_back(
        {{process_row(process) + gpus_used_by(process.pid, snapshot.gpus), Ink::Plain}});
  }
  cut_to(most_processes, processes);
  lines.insert(lines.end(), processes.begin(), processes.end());
  return lines;
}

}  // namespace

std::vector<std::string> top_lines(const model::Snapshot& snapshot, Style style,
                                   std::optional<std::size_t> height) {
  const std::size_t rows = height.value_or(1 << 20);
  Lines lines = machine_lines(snapshot, std::max<std::size_t>(rows / 3, 1));
  if (height) lines.front().emplace_back("    q quits", Ink::Dim);
  if (snapshot.jobs.empty())
    lines.insert(lines.end(),
                 {{}, {{"No training job that Stoker may read is running.", Ink::Plain}}});
  for (std::size_t i = 0; i < snapshot.jobs.size(); ++i) {
    const std::size_t share = (rows - std::min(rows, lines.size())) / (snapshot.jobs.size() - i);
    const Lines own = job_lines(snapshot.jobs[i], snapshot,
                                std::max(share, kLinesAboveProcesses + 1) - kLinesAboveProcesses);
    lines.insert(lines.end(), own.begin(), own.end());
  }
  lines.resize(std::min(lines.size(), rows));

  std::vector<std::string> texts;
  for (const Pieces& line : lines) {
    Page page(style);
    for (const auto& [text, ink] : line) {
      if (page.room() > 1) page.write(shorten(printable(text), page.room()), ink);
    }
    texts.push_back(page.text());
  }
  return texts;
}

}  // namespace stoker::report
