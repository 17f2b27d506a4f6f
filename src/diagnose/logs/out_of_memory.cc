#include <fmt/core.h>

#include <cstdlib>

#include "base/text.h"
#include "base/units.h"
#include "diagnose/logs/log_rules.h"

namespace stoker::diagnose::logs {
namespace {

using model::Message;
using model::MessageKind;

constexpr double kGiB = 1 << 30;
// NVML's "not available" prints as about 17 billion GiB.
constexpr double kLargestRealSize = 1e5 * kGiB;
constexpr double kLargeShare = 0.1;
constexpr std::int64_t kMostLinesApart = 4;

std::optional<double> bytes_in(const std::string& size) {
  if (size.empty()) return std::nullopt;
  const double unit = contains(size, "T")   ? 1024 * kGiB
                      : contains(size, "G") ? kGiB
                      : contains(size, "M") ? kGiB / 1024
                      : contains(size, "K") ? 1024
                                            : 1;
  const double bytes = std::strtod(size.c_str(), nullptr) * unit;
  return bytes < kLargestRealSize ? std::optional(bytes) : std::nullopt;
}

std::string in_gib(double bytes) { return fmt::format("{:.2f} GiB", bytes / kGiB); }

// PyTorch's message is a string of sentences, each of which is a message here.
struct Account {
  std::map<std::string, double> sizes;
  std::vector<std::pair<std::string, double>> processes;

  std::optional<double> operator[](const std::string& name) const {
    return sizes.contains(name) ? std::optional(sizes.at(name)) : std::nullopt;
  }
};

Account account_of(const model::Log& log, const Message& error) {
  Account account;
  for (const Message* part = &error; part != log.messages.data() + log.messages.size(); ++part) {
    const bool belongs = part == &error || part->kind == MessageKind::OwnGpuMemory ||
                         part->kind == MessageKind::OtherGpuProcess;
    if (!belongs || part->file != error.file || part->line > error.line + kMostLinesApart) break;
    for (const auto& [name, text] : part->values) {
      const std::optional<double> bytes =
          name == "pid" || name == "gpu" ? std::nullopt : bytes_in(text);
      if (bytes && name == "size") account.processes.emplace_back(part->value("pid"), *bytes);
      if (bytes) account.sizes[name] = *bytes;
    }
  }
  if (account["reserved"] && account["allocated"])
    account.sizes["unallocated"] = *account["reserved"] - *account["allocated"];
  return account;
}

// In a container the job is listed under its host's pid, like any other process.
void drop_own_process(Account& account) {
  if (account["own"]) return;
  const double held = account["allocated"].value_or(0) + account["unallocated"].value_or(0);
  auto own = account.processes.end();
  for (auto each = account.processes.begin(); each != account.processes.end(); ++each) {
    if (each->second >= 0.98 * held &&
        (own == account.processes.end() || each->second < own->second))
      own = each;
  }
  if (own != account.processes.end()) account.processes.erase(own);
}

void explain_account(Account account, model::Finding& finding) {
  const std::optional<double> total = account["total"];
  const std::optional<double> wanted = account["wanted"];
  if (!total || !wanted || !account["free"]) return;
  drop_own_process(account);
  const double allocated = account["allocated"].value_or(0);
  const double unallocated = account["unallocated"].value_or(0);
  std::string summary = fmt::format("it asked for {} with {} of {} free", in_gib(*wanted),
                                    in_gib(*account["free"]), in_gib(*total));
  if (account["allocated"]) summary += fmt::format("; its own tensors held {}", in_gib(allocated));
  finding.evidence.push_back(summary);

  double others = 0;
  for (const auto& [pid, bytes] : account.processes) {
    others += bytes;
    if (bytes > kLargeShare * *total / 2)
      finding.evidence.push_back(fmt::format("process {} held {}", pid, in_gib(bytes)));
  }
  if (account.processes.empty() && account["allocated"]) {
    // A CUDA context and its libraries take a gigabyte or two.
    others =
        *total - *account["free"] - account["own"].value_or(allocated + unallocated + 2 * kGiB);
    if (others > kLargeShare * *total)
      finding.evidence.push_back(
          fmt::format("about {} was held outside this job's allocator", in_gib(others)));
  }
  if (*wanted > *total) {
    finding.fixes.push_back(
        {"One tensor is larger than the whole GPU: check its shape, or compute it in pieces."});
  } else if (account["allowed"]) {
    finding.fixes.push_back({fmt::format("The job is capped at {}: raise its memory fraction.",
                                         in_gib(*account["allowed"]))});
  } else if (others > kLargeShare * *total && others > *wanted) {
    finding.fixes.push_back(
        {"Free the GPU of the other processes, or choose another; `stoker check` lists who holds "
         "each."});
  } else if (unallocated > *wanted && unallocated > kLargeShare * *total) {
    finding.evidence.push_back(
        fmt::format("{} was reserved but in pieces too small to use", in_gib(unallocated)));
    finding.fixes.push_back({"Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."});
  }
}

}  // namespace

MaybeFinding gpu_out_of_memory(const model::Log& log) {
  const Message* error = first_of(log, {MessageKind::TorchOutOfMemory, MessageKind::AllocatorFailed,
                                        MessageKind::TensorOutOfMemory});
  if (error == nullptr) return std::nullopt;
  if (contains(error->value("device"), "CPU") || contains(error->value("allocator"), "cpu")) {
    model::Finding finding =
        finding_from("memory-pressure", "The machine ran out of memory", *error);
    finding.fixes.push_back({"Use a smaller batch, or give the job more memory.", true});
    return finding;
  }
  const std::string gpu = error->value("gpu");
  model::Finding finding = finding_from(
      "gpu-out-of-memory",
      gpu.empty() ? "The GPU ran out of memory" : "GPU " + gpu + " ran out of memory", *error);
  explain_account(account_of(log, *error), finding);
  finding.fixes.push_back(
      {"Use a smaller batch with gradient accumulation, mixed precision, or activation "
       "checkpointing.",
       true});
  return finding;
}

}  // namespace stoker::diagnose::logs
