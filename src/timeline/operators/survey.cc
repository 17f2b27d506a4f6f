#include "timeline/operators/survey.h"

#include <fmt/format.h>

#include <set>

#include "base/statistics.h"
#include "base/text.h"
#include "model/thresholds.h"
#include "timeline/operators/catalogue.h"
#include "timeline/operators/peaks.h"

namespace stoker::timeline {
namespace {

using model::Bucket;
using model::Note;
using model::OperatorGroup;
using Notes = std::vector<const Note*>;

double number_in(const Note& note, std::string_view name) {
  return std::max<std::int64_t>(note.integer(name).value_or(0), 0);
}

// From "float:4x8".
model::Operand read_operand(std::string_view text) {
  const std::size_t colon = std::min(text.rfind(':'), text.size());
  model::Operand operand{.type = std::string(text.substr(0, colon))};
  std::ranges::replace(operand.type, '+', ' ');
  for (const std::string_view size : split(text.substr(std::min(colon + 1, text.size())), 'x')) {
    if (const auto value = parse_integer<std::uint32_t>(size)) operand.shape.push_back(*value);
  }
  return operand;
}

// A node of the autograd graph stands for a forward operator and its backward work.
void add_operator(const Note& note, double per_step, std::vector<OperatorGroup>& groups) {
  const std::string phase = note.text("phase");
  OperatorGroup group{
      .name = note.text("name"),
      .within = note.text("within"),
      .phase = phase == "backward"    ? Bucket::Backward
               : phase == "optimizer" ? Bucket::Optimizer
                                      : Bucket::Forward,
      .module = note.text("module"),
      .layer = note.text("layer"),
      .place = note.place(),
      .calls = number_in(note, "calls") * per_step,
      .chained_calls = number_in(note, "chained") * per_step,
      .ms = number_in(note, "ns") / kMillisecond * per_step,
      .layout_ms = number_in(note, "layout_ns") / kMillisecond * per_step,
      .type = note.integer("tf32") ? model::NumberType::Tf32 : model::NumberType::Unknown};
  const std::string operands = note.text("operands");
  for (const std::string_view each : words(operands)) group.operands.push_back(read_operand(each));
  if (phase.empty()) {
    if (does_no_work_itself(group.name)) return;
    group.output = read_operand(note.text("output"));
    if (can_be_fused(kind_of_operator(group.name)) &&
        can_be_fused(kind_of_operator(note.text("after"))))
      group.chained_calls = group.calls;
    group.name.resize(std::min(group.name.size(), group.name.rfind("Backward")));
  }
  groups.push_back(std::move(group));
}

std::optional<Padding> mean_padding(const Notes& notes) {
  Padding padding;
  double elements = 0;
  for (const Note* note : notes) {
    const double rows = number_in(*note, "rows");
    padding.is_tokens = note->text("kind") == "tokens";
    padding.rows += rows / notes.size();
    padding.real += number_in(*note, "real") / notes.size();
    padding.longest += rows * number_in(*note, "longest") / notes.size();
    elements += rows * number_in(*note, "length") / notes.size();
    padding.sizes.emplace_back(rows, number_in(*note, "length"));
  }
  if (padding.real <= 0 || elements <= 0) return std::nullopt;
  padding.length = elements / padding.rows;
  padding.longest /= padding.rows;
  return padding;
}

// A loader shows more batches, but the loop may trim or pad them on their way to the model.
std::optional<Padding> read_padding(const Notes& notes) {
  Notes loaded;
  Notes given;
  for (const Note* note : notes) {
    if (note->text("source") == "model") {
      given.push_back(note);
    } else if (loaded.empty() || note->text("id") == loaded.front()->text("id")) {
      loaded.push_back(note);
    }
  }
  std::optional<Padding> from_loader = mean_padding(loaded);
  std::optional<Padding> in_model = mean_padding(given);
  if (!from_loader || !in_model) return in_model ? in_model : from_loader;
  const auto [shortest, longest] =
      std::ranges::minmax(from_loader->sizes, {}, [](const auto& each) { return each.second; });
  if (in_model->length < shortest.second || in_model->length > longest.second) return in_model;
  from_loader->sizes.insert(from_loader->sizes.end(), in_model->sizes.begin(),
                            in_model->sizes.end());
  return from_loader;
}

std::optional<Allocations> read_allocations(const Notes& notes, double passes_per_step) {
  if (std::ssize(notes) < threshold::kFewestSteps) return std::nullopt;
  std::vector<double> faults;
  std::vector<double> retries;
  for (const Note* note : notes) {
    faults.push_back(number_in(*note, "faults"));
    retries.push_back(number_in(*note, "retries"));
  }
  // The kernel counts CPU time in ticks, so it is summed, without the passes that forked.
  double system = 0;
  double all = 0;
  const double most = threshold::kAlike * median(faults);
  for (const Note* note : notes) {
    if (number_in(*note, "faults") > most) continue;
    system += number_in(*note, "system_ns");
    all += number_in(*note, "system_ns") + number_in(*note, "user_ns");
  }
  return Allocations{median(faults) * passes_per_step, ratio(system, all),
                     scatter_of(retries).mean * passes_per_step};
}

void read_summary(const Note& note, double per_step, Survey& survey) {
  using enum Survey::Untimed;
  const std::map<std::string, Survey::Untimed> reasons = {
      {"off", Off}, {"gpu", OnGpu}, {"profiled", Profiled}, {"large", Large}, {"failed", Failed}};
  const auto reason = reasons.find(note.text("untimed"));
  survey.is_taken = true;
  survey.untimed = reason == reasons.end() ? std::nullopt : std::optional(reason->second);
  survey.gpu = note.text("gpu");
  survey.peak = peak_of_gpu(survey.gpu);
  if (number_in(note, "gpu_bytes") > 0)
    survey.used_share = number_in(note, "reserved") / number_in(note, "gpu_bytes");
  survey.is_compiled = note.integer("compiled") == 1;
  survey.allows_tf32_products = note.integer("tf32_products") == 1;
  survey.allows_tf32_convolutions = note.integer("tf32_convolutions") == 1;
  if (const auto searches = note.integer("benchmark")) survey.searches_kernels = *searches == 1;
  survey.called_at = note.place();
  if (number_in(note, "rows") > 0) survey.batch_size = number_in(note, "rows");
  if (number_in(note, "tokens") > 0) survey.tokens = number_in(note, "tokens");
  const double batches = number_in(note, "batches");
  survey.batches = batches * per_step;
  survey.has_new_shapes = batches > 2 && number_in(note, "shapes") == batches;
  survey.has_one_shape = batches > 1 && number_in(note, "shapes") == 1;
  const double first = number_in(note, "channels_first");
  if (const double all = first + number_in(note, "channels_last"); all > 0)
    survey.channels_first_share = first / all;
}

}  // namespace

Survey read_survey(const std::vector<Note>& notes, double passes_per_step) {
  std::map<std::string_view, Notes> on;
  for (const Note& note : notes) on[note.topic].push_back(&note);
  Survey survey{.padding = read_padding(on["padding"]),
                .saw_batches = !on["padding"].empty(),
                .allocations = read_allocations(on["allocations"], passes_per_step)};
  for (const Note* note : on["computes"]) {
    // Beside any other type, float32 is the default that was left alone.
    const model::NumberType type = type_named(note->text("dtype"));
    if (survey.type == model::NumberType::Unknown || type != model::NumberType::Float32)
      survey.type = type;
    if (!survey.called_at) survey.called_at = note->place();
  }
  for (const Note* note : on["optimizer"]) {
    survey.optimizers.push_back({note->text("kind"), note->integer("fused") == 1,
                                 note->integer("can_fuse") == 1, note->integer("one_by_one") == 1,
                                 note->integer("momentum") == 1, number_in(*note, "tensors"),
                                 number_in(*note, "elements"), note->place()});
  }
  for (const Note* note : on["loss"])
    survey.losses.push_back(std::strtod(note->text("value").c_str(), nullptr));
  if (on["survey"].empty()) return survey;
  const Note& summary = *on["survey"].back();
  survey.untimed = Survey::Untimed::TooShort;
  survey.why_skipped = summary.text("why");
  if (summary.text("state") != "taken") return survey;

  const double per_step = ratio(passes_per_step, number_in(summary, "passes"));
  const double per_update = ratio(number_in(summary, "optimizers"), number_in(summary, "updates"));
  read_summary(summary, per_step, survey);
  survey.saw_batches |= survey.batches > 0 && survey.gpu.empty();
  for (const Note* note : on["operator"])
    add_operator(*note, note->text("phase") == "optimizer" ? per_update : per_step,
                 survey.operators);
  for (const Note* note : on["embedding"]) {
    survey.tables.push_back({note->text("name"), number_in(*note, "rows"),
                             number_in(*note, "width"), number_in(*note, "used") * per_step,
                             note->place()});
  }
  for (const Note* note : on["checkpointing"]) {
    survey.checkpointed_share = std::min(number_in(*note, "percent") / 100, 1.0);
    survey.checkpointed_at = note->place();
  }
  for (const Note* note : on["peak"]) {
    survey.peak = {.device = "the CPU",
                   .float64 = number_in(*note, "float64"),
                   .float32 = number_in(*note, "float32"),
                   .bfloat16 = number_in(*note, "bfloat16"),
                   .bytes = number_in(*note, "bytes")};
  }
  // These settings leave no mark on the objects that they change.
  for (const Note* note : on["setting"]) {
    if (note->integer("applied") != 1) continue;
    for (OptimizerFacts& each : survey.optimizers)
      each.is_fused |= each.can_fuse && note->text("key") == "optimizer.fused";
    if (note->text("key") == "model.channels_last") survey.channels_first_share = 0;
  }
  return survey;
}

Note note_on(const OperatorGroup& group, Nanos time) {
  std::vector<std::string> operands;
  for (const model::Operand& each : group.operands) {
    operands.push_back(
        each.shape.empty() ? ":" : fmt::format("{}:{}", each.type, fmt::join(each.shape, "x")));
    std::ranges::replace(operands.back(), ' ', '+');
  }
  while (!operands.empty() && operands.back() == ":") operands.pop_back();
  const auto whole = [](double value) { return std::to_string(std::llround(value)); };
  Note note{time,
            "operator",
            {{"name", group.name},
             {"within", group.within},
             {"phase", std::string(name_of(group.phase))},
             {"operands", join(operands, " ")},
             {"module", group.module},
             {"layer", group.layer},
             {"calls", whole(group.calls)},
             {"chained", whole(group.chained_calls)},
             {"ns", whole(group.ms * kMillisecond)},
             {"layout_ns", whole(group.layout_ms * kMillisecond)},
             {"tf32", group.type == model::NumberType::Tf32 ? "1" : ""}}};
  if (group.place) {
    note.fields.insert({{"file", group.place->file},
                        {"line", std::to_string(group.place->line)},
                        {"function", group.place->function}});
  }
  std::erase_if(note.fields, [](auto& each) { return each.second.empty(); });
  return note;
}

}  // namespace stoker::timeline
