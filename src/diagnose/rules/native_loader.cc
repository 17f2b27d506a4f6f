#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "diagnose/rules/input_fixes.h"
#include "diagnose/thresholds.h"

namespace stoker::diagnose::rules {

MaybeFinding native_loader_wait(const Input& input) {
  const model::Note* note = note_on_loader(input, "native_loader");
  if (note == nullptr) return std::nullopt;
  const model::HostSummary& host = input.training.host;
  const std::int64_t threads = note->integer("threads").value_or(1);
  const double spare_cores =
      host.cores.value_or(0) - host.job_cores.value_or(0) - host.other_cores.value_or(0);
  const std::string inspect =
      fmt::format("`stoker data inspect {}`", shell_quote(note->text("path")));
  // Its threads run no Python, so the kernel's counts of them stand in for samples.
  const double own_cores =
      host.job_cores.value_or(0) - (1 - input.wait_ms / input.training.step_ms);
  if (own_cores <
          threshold::kMostly * std::min<double>(threads, host.cores.value_or(threads) - 1) &&
      host.read_bytes_per_s > threshold::kReadingBytesPerS) {
    model::Finding finding = wait_finding("slow-storage", "stoker.Loader waits for storage", input);
    finding.evidence.push_back(
        fmt::format("its {} threads use {:.1f} cores", threads, std::max(own_cores, 0.0)));
    finding.fixes.push_back({"Move the data to a local SSD, or read it in sequence; " + inspect +
                                 " measures the choices.",
                             true, input.wait_ms});
    return finding;
  }
  model::Finding finding = wait_finding(spare_cores >= 1 ? "too-few-workers" : "slow-item",
                                        "stoker.Loader does not keep up", input);
  finding.evidence.push_back(fmt::format("it runs on {} threads, and {:.1f} cores are idle",
                                         threads, std::max(spare_cores, 0.0)));
  if (spare_cores >= 1)
    finding.fixes.push_back(
        {fmt::format("Set threads={}.", threads + static_cast<int>(spare_cores)), false,
         input.wait_ms});
  finding.fixes.push_back(
      {"Read fewer fields, store images nearer the size that they are used at, and keep any "
       "callback short.",
       false, input.wait_ms});
  return finding;
}

}  // namespace stoker::diagnose::rules
