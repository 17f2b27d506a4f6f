#include <fmt/core.h>

#include "base/pattern.h"
#include "base/statistics.h"
#include "base/text.h"
#include "base/units.h"
#include "diagnose/rules/rules.h"
#include "diagnose/rules/wording.h"
#include "diagnose/summaries.h"

namespace stoker::diagnose::rules {
namespace {

constexpr std::size_t kMostModulesNamed = 4;
constexpr double kLineWorthNaming = 0.25;

std::string describe(const model::ParameterCount& count) {
  std::string trainable = format_number(count.trainable);
  if (count.parameters == count.trainable) return trainable;
  return fmt::format("{} ({} trainable)", format_number(count.parameters), trainable);
}

void describe_parameters(const model::ModelSummary& model, std::vector<std::string>& evidence) {
  evidence.push_back(fmt::format("{} parameters, {} trainable",
                                 format_number(model.whole.parameters),
                                 format_number(model.whole.trainable)));
  std::vector<std::string> modules;
  for (std::size_t i = 0; i < std::min(model.modules.size(), kMostModulesNamed); ++i) {
    modules.push_back(model.modules[i].name + " " + describe(model.modules[i]));
  }
  if (!modules.empty())
    evidence.back() +=
        ": " + join(modules, ", ") + (model.modules.size() > modules.size() ? ", …" : "");
}

// On a device the host's time says nothing of the model's, so the device's own is divided by the
// phase in which the host queued the work.
std::map<Work, double> model_time(const Training& training) {
  std::map<Work, double> time;
  if (!training.device) {
    for (const Charge& charge : training.ledger.charges()) {
      if (is_model_work(charge.work))
        time[charge.evaluating ? Work::Evaluation : charge.work] += charge.ms;
    }
    return time;
  }
  for (const auto& [queued_in, busy] : training.device->work) {
    const Nanos middle = queued_in.start + queued_in.length() / 2;
    const auto segment =
        std::partition_point(training.segments.begin(), training.segments.end(),
                             [&](const Segment& each) { return each.time.end <= middle; });
    if (segment == training.segments.end() || !segment->time.contains(middle)) continue;
    const Phase& phase = segment->phase;
    time[phase.evaluating            ? Work::Evaluation
         : is_model_work(phase.work) ? phase.work
                                     : Work::Forward] += busy;
  }
  return time;
}

std::string describe_time(const Training& training) {
  const std::map<Work, double> time = model_time(training);
  double total = 0;
  for (const auto& [work, amount] : time) total += amount;
  std::vector<std::string> parts;
  for (const auto& [work, amount] : time) {
    if (amount < 0.005 * total) continue;
    parts.push_back(
        fmt::format("{} {}", name_of(bucket_of(work)), format_percent(ratio(amount, total))));
  }
  return fmt::format("its time{}: {}", training.device ? " on the device" : "", join(parts, ", "));
}

// PyTorch has a file for each family of layers.
std::string describe_layers(const Training& training) {
  const Charges forward = training.ledger.of(Work::Forward);
  std::map<std::string, double> families;
  for (const Charge* charge : forward) {
    std::string family;
    for (const model::Frame* frame : training.run.stacks.stack(charge->stack)) {
      const std::string_view name = file_name(frame->file);
      if (contains(frame->file, "torch/nn/modules/") && name != "module.py" &&
          name != "container.py") {
        family = name.substr(0, name.find('.'));
      }
    }
    if (!family.empty()) families[family] += charge->ms;
  }
  std::vector<std::string> parts;
  for (const auto& [family, ms] : largest_first(families)) {
    const double share = ratio(ms, total_ms(forward));
    if (share >= 0.05) parts.push_back(family + " " + format_percent(share));
  }
  return parts.empty() ? "" : "forward, by kind of layer: " + join(parts, ", ");
}

// No stack shows what a line with no frame beneath it calls, so the reader is told of a large one.
std::string describe_own_line(const Training& training) {
  const std::vector<CostlyLine> lines = costly_lines(training.ledger.where([&](const Charge& each) {
    const model::Stack stack = training.run.stacks.stack(each.stack);
    return is_model_work(each.work) && !stack.empty() && stack.back() == each.user;
  }));
  if (lines.empty() || lines.front().ms < kLineWorthNaming * training.step_ms) return "";
  return fmt::format("{} is at {}, taken to be tensor operations: {}", format_ms(lines.front().ms),
                     short_place(*lines.front().user),
                     locate(training.run.sources, *lines.front().user).text);
}

bool mentions(const model::Sources& sources, const Pattern& pattern) {
  return std::any_of(sources.begin(), sources.end(), [&](const auto& file) {
    return pattern.found_in(join(file.second.code, "\n"));
  });
}

void suggest_for_gpu(const Training& training, const model::GpuSummary& gpu,
                     model::Finding& finding) {
  static const Pattern lowers_precision(
      R"((?i)autocast|precision|b?f(loat|p)?16|\.half\(|\bamp\b)");
  const model::Note* setup = training.process.last_note_on("trainer");
  if (setup == nullptr || setup->text("dtype").empty()) return;
  if (setup->text("dtype") == "torch.float32" && !mentions(training.run.sources, lowers_precision))
    finding.fixes.push_back(
        {"The weights are float32, and the code shows no mixed precision: try torch.autocast with "
         "bfloat16.",
         true});
  if (gpu.sm_percent.value_or(100) < 50 &&
      gpu.used_bytes.value_or(1) < gpu.total_bytes.value_or(0) / 2) {
    finding.fixes.push_back({fmt::format("Only {:.0f}% of the GPU's SMs are active, and over half "
                                         "its memory is free: try a larger batch.",
                                         gpu.sm_percent.value_or(0)),
                             true});
  }
  const auto& spans = training.process.spans;
  if (std::none_of(spans.begin(), spans.end(),
                   [](const auto& span) { return span.kind == model::SpanKind::Compile; }))
    finding.fixes.push_back(
        {"The model is not compiled: try torch.compile(model), which fuses small kernels.", true});
}

}  // namespace

MaybeFinding model_bound(const Training& training) {
  const Charges charges =
      training.ledger.where([](const Charge& c) { return is_model_work(c.work); });
  const double cost_ms = training.device
                             ? training.step_ms - training.ledger.total(&Charge::idle_ms)
                             : total_ms(charges);
  model::Finding finding{"model-bound", "The model itself sets the pace", cost_ms};
  if (const auto model = summarise_model(training.process))
    describe_parameters(*model, finding.evidence);
  if (!training.costs_are_ceilings && training.steps.framework.is_pytorch())
    finding.evidence.push_back(describe_time(training));
  if (training.gpu) suggest_for_gpu(training, *training.gpu, finding);
  if (!training.device) add_if_any(finding.evidence, describe_layers(training));
  if (!training.device && training.steps.framework.is_pytorch())
    add_if_any(finding.evidence, describe_own_line(training));
  return finding;
}

}  // namespace stoker::diagnose::rules
