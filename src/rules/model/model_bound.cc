#include "rules/rules.h"

namespace stoker::rules {
namespace {

void show_parameters(Finding& finding, const ModelSummary& model) {
  Values modules;
  for (const ParameterCount& each : model.modules) {
    if (modules.size() == threshold::kMostModulesNamed) break;
    modules.emplace_back(
        Values{each.name, static_cast<double>(each.parameters),
               only_if(each.trainable != each.parameters, static_cast<double>(each.trainable))});
  }
  finding.show(Clue::Parameters, static_cast<double>(model.whole.parameters),
               static_cast<double>(model.whole.trainable), modules,
               model.modules.size() > modules.size());
}

// On a device the host's time says nothing of the model's, so the device's own is divided by the
// phase in which the host queued the work.
std::map<Bucket, double> model_time(const Facts& facts) {
  std::map<Bucket, double> time;
  const auto add = [&](Work work, bool evaluating, double amount) {
    time[bucket_of(is_model_work(work) ? work : Work::Forward, evaluating)] += amount;
  };
  if (!facts.device) {
    for (const LedgerEntry& entry : facts.ledger.exposed_in_model())
      add(entry.charge->work, entry.charge->evaluating, entry.ms);
    return time;
  }
  for (const timeline::DeviceTimeline::Work& work : facts.device->work) {
    if (const timeline::Phase* phase = facts.phase_of(work);
        phase != nullptr && !work.waits_for_ranks)
      add(phase->work, phase->evaluating, work.busy);
  }
  return time;
}

void show_phases(Finding& finding, const Facts& facts) {
  const std::map<Bucket, double> time = model_time(facts);
  double total = 0;
  for (const auto& [bucket, amount] : time) total += amount;
  Values parts;
  for (const auto& [bucket, amount] : time) {
    if (amount >= threshold::kRoundsToNothing * total)
      parts.emplace_back(Values{name_of(bucket), Share{ratio(amount, total)}});
  }
  finding.show(Clue::Phases, facts.device.has_value(), parts);
}

// PyTorch has a file for each family of layers.
void show_layers(Finding& finding, const Facts& facts) {
  const Charges forward = facts.ledger.of(Work::Forward);
  std::map<std::string_view, double> families;
  for (const Charge* charge : forward) {
    std::string_view family;
    for (const Frame* frame : facts.stack_of(*charge)) {
      const std::string_view name = file_name(frame->file);
      if (contains(frame->file, "torch/nn/modules/") && name != "module.py" &&
          name != "container.py")
        family = name.substr(0, name.find('.'));
    }
    if (!family.empty()) families[family] += charge->ms / total_ms(forward);
  }
  Values parts;
  for (const auto& [family, share] : largest_first(families)) {
    if (share >= threshold::kWorthANote) parts.emplace_back(Values{family, Share{share}});
  }
  if (!parts.empty()) finding.show(Clue::Layers, parts);
}

// No stack shows what a line with no frame beneath it calls, so the reader is told of a large one.
void show_own_line(Finding& finding, const Facts& facts) {
  const std::vector<CostlyLine> lines = costly_lines(facts.ledger.entries([&](const Charge& each) {
    return is_model_work(each.work) && each.user != nullptr &&
                   facts.stack_of(each).back() == each.user
               ? each.ms
               : 0;
  }));
  if (!lines.empty() && lines.front().ms >= threshold::kLargeLine * facts.step_ms)
    finding.show(Clue::BareLine, Ms{lines.front().ms}, facts.program.locate(*lines.front().user));
}

}  // namespace

Finding model_bound(const Facts& facts) {
  Finding finding{
      .cause = Cause::ModelBound,
      .cost_ms = facts.device ? facts.device_ms() : total_ms(facts.ledger.exposed_in_model())};
  if (facts.setup.model) show_parameters(finding, *facts.setup.model);
  if (!facts.setup.is_pytorch()) return finding;
  if (!facts.costs_are_ceilings && !facts.has_whole_steps()) show_phases(finding, facts);
  if (facts.device) return finding;
  show_layers(finding, facts);
  show_own_line(finding, facts);
  return finding;
}

}  // namespace stoker::rules
