#include <cstdlib>

#include "rules/failures/failures.h"
#include "timeline/gpu_load.h"

namespace stoker::rules {
namespace {

constexpr double kGiB = 1 << 30;

std::optional<double> bytes_in(const std::string& size) {
  if (size.empty()) return std::nullopt;
  const double unit = contains(size, "T")   ? 1024 * kGiB
                      : contains(size, "G") ? kGiB
                      : contains(size, "M") ? kGiB / 1024
                      : contains(size, "K") ? 1024
                                            : 1;
  const double bytes = std::strtod(size.c_str(), nullptr) * unit;
  // NVML's "not available" prints as about 17 billion GiB.
  return bytes < 1e5 * kGiB ? std::optional(bytes) : std::nullopt;
}

// PyTorch's message is a string of sentences, each of which is a message here.
struct Account {
  std::map<std::string, double> sizes;
  std::vector<std::pair<double, std::string>> processes;  // With their pids.

  std::optional<double> operator[](const std::string& name) const {
    return sizes.contains(name) ? std::optional(sizes.at(name)) : std::nullopt;
  }
};

Account account_of(const Log& log, const Message& error) {
  Account account;
  for (const Message* part = &error; part != log.messages.data() + log.messages.size(); ++part) {
    const bool belongs = part == &error || part->kind == MessageKind::OwnGpuMemory ||
                         part->kind == MessageKind::OtherGpuProcess;
    if (!belongs || part->file != error.file ||
        part->line > error.line + threshold::kMostLinesOfAMessage)
      break;
    for (const auto& [name, text] : part->values) {
      const std::optional<double> bytes =
          name == "pid" || name == "gpu" ? std::nullopt : bytes_in(text);
      if (bytes && name == "size") account.processes.emplace_back(*bytes, part->value("pid"));
      if (bytes) account.sizes[name] = *bytes;
    }
  }
  if (account["reserved"] && account["allocated"])
    account.sizes["unallocated"] = *account["reserved"] - *account["allocated"];
  if (account["own"]) return account;
  // In a container the job is listed under its host's pid, like any other process.
  const double held = account["allocated"].value_or(0) + account["unallocated"].value_or(0);
  std::optional<std::pair<double, std::string>> own;
  for (const auto& each : account.processes) {
    if (each.first >= (1 - threshold::kTrace) * held && (!own || each < own)) own = each;
  }
  if (own) std::erase(account.processes, *own);
  return account;
}

// The other processes that NVML last saw with much of the memory of the GPU that ran out.
std::vector<GpuHolder> large_holders(const Run* run) {
  if (run == nullptr) return {};
  for (const Process& process : run->processes) {
    const Interval end{std::max(run->start, run->last_seen - threshold::kJustBeforeTheEnd),
                       run->last_seen + 1};
    auto gpu = process.last_note_on("exception") == nullptr ? std::nullopt
                                                            : timeline::gpu_of(*run, process, end);
    if (!gpu) continue;
    std::erase_if(gpu->holders, [&](const GpuHolder& holder) {
      return holder.pid == process.pid ||
             holder.bytes.value_or(0) < threshold::kLargeShareOfGpu * gpu->total_bytes.value_or(0);
    });
    return gpu->holders;
  }
  return {};
}

std::optional<Edit> explain_account(const Account& account, bool names_processes,
                                    Finding& finding) {
  const std::optional<double> total = account["total"];
  const std::optional<double> wanted = account["wanted"];
  if (!total || !wanted || !account["free"]) return std::nullopt;
  const double large = threshold::kLargeShareOfGpu * *total;
  const double allocated = account["allocated"].value_or(0);
  const double unallocated = account["unallocated"].value_or(0);
  finding.show(Clue::AskedForMemory, Gibibytes{*wanted}, Gibibytes{*account["free"]},
               Gibibytes{*total}, only_if(account["allocated"].has_value(), Gibibytes{allocated}));
  double others = 0;
  for (const auto& [bytes, pid] : account.processes) {
    others += bytes;
    if (names_processes && bytes > large / 2)
      finding.show(Clue::ProcessHeld, pid, Gibibytes{bytes});
  }
  if (account.processes.empty() && account["allocated"]) {
    others = *total - *account["free"] -
             account["own"].value_or(allocated + unallocated + threshold::kCudaContextBytes);
    if (others > large) finding.show(Clue::HeldOutside, Gibibytes{others});
  }
  if (*wanted > *total) return Edit(Advice::CheckShape);
  if (account["allowed"]) return Edit({Advice::RaiseFraction, Gibibytes{*account["allowed"]}});
  if (others > large && others > *wanted) return Edit(Advice::FreeGpu);
  if (unallocated <= *wanted || unallocated <= large) return std::nullopt;
  finding.show(Clue::Fragmented, Gibibytes{unallocated});
  return Edit(Advice::ExpandableSegments);
}

}  // namespace

MaybeFinding gpu_out_of_memory(const Remains& remains) {
  const Message* error =
      first_of(remains.log, {MessageKind::TorchOutOfMemory, MessageKind::AllocatorFailed,
                             MessageKind::TensorOutOfMemory});
  if (error == nullptr) return std::nullopt;
  if (contains(error->value("device"), "CPU") || contains(error->value("allocator"), "cpu")) {
    Finding finding = fault_in(*error, Impact::Fatal, Cause::MemoryPressure, Form::HostOutOfMemory);
    finding.advise(Advice::SmallerBatchOrMoreMemory, kChangesResults);
    return finding;
  }
  Finding finding = fault_in(*error, Impact::Fatal, Cause::GpuOutOfMemory);
  if (!error->value("gpu").empty())
    finding.take_form(Form::NumberedGpuOutOfMemory, error->value("gpu"));
  const std::vector<GpuHolder> holders = large_holders(remains.run);
  std::optional<Edit> remedy =
      explain_account(account_of(remains.log, *error), holders.empty(), finding);
  for (const GpuHolder& holder : holders) {
    finding.evidence.push_back(clue_on(holder));
    if (!holder.is_ours) finding.show(Clue::MayBeThisJob, holder.pid);
    if (holder.is_ours == false) remedy = Edit(Advice::FreeGpu);
  }
  if (remedy) finding.advise(*remedy);
  finding.advise(Advice::UseLessGpuMemory, kChangesResults);
  return finding;
}

}  // namespace stoker::rules
