#include "report/operators.h"

#include <cmath>

#include "base/statistics.h"
#include "report/words/sentence.h"

namespace stoker::report {
namespace {

constexpr std::size_t kMostOperatorRows = 200;

std::string name_of_kind(model::OperatorKind kind) {
  return fill(
      "{matrix products|convolutions|attention|recurrent layers|embeddings|normalisation|softmax|"
      "pooling|elementwise|copies|compiled|optimizer|other}",
      model::Values(1, kind));
}

std::string name_of_type(model::NumberType type) {
  return fill("{|float64|float32|tf32|float16|bfloat16}", model::Values(1, type));
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json whole_or_null(std::optional<double> value) {
  return value > 0 && std::isfinite(*value) ? Json(std::round(*value)) : Json();
}

Json row_as_json(const model::OperatorRow& row) {
  Json where;
  if (row.where) {
    where = {{"file", row.where->frame.file},
             {"line", row.where->frame.line},
             {"function", text_or_null(row.where->frame.function)},
             {"text", text_or_null(row.where->text)}};
  }
  return {{"name", row.name},
          {"kind", name_of_kind(row.kind)},
          {"phase", name_of(row.phase)},
          {"calls", std::round(row.calls * 100) / 100},
          {"ms", std::round(row.ms * 1e4) / 1e4},
          {"flops", whole_or_null(row.flops)},
          {"bytes", whole_or_null(row.bytes)},
          {"dtype", text_or_null(name_of_type(row.type))},
          {"module", text_or_null(row.module)},
          {"where", where}};
}

}  // namespace

void add_operators(const model::Diagnosis& diagnosis, Json& report) {
  const model::OperatorSummary summary = diagnosis.operators.value_or(model::OperatorSummary{});
  Json& rows = report["operators"] = Json::array();
  for (std::size_t i = 0; i < std::min(summary.rows.size(), kMostOperatorRows); ++i)
    rows.push_back(row_as_json(summary.rows[i]));
  Json& model = report["model"];
  if (!diagnosis.model && !diagnosis.operators) return;
  if (!diagnosis.model)
    model = {{"name", {}}, {"parameters", {}}, {"trainable", {}}, {"modules", Json::array()}};
  model["flops_per_step"] = whole_or_null(summary.flops_per_step);
  model["peak_share"] =
      summary.peak_share ? Json(std::round(*summary.peak_share * 1e4) / 1e4) : Json();
  model["operator_times"] = !diagnosis.operators   ? Json()
                            : summary.is_estimated ? Json("estimated")
                                                   : Json("measured");
  Json& peak = model["peak"];
  if (!summary.peak) return;
  peak = {{"device", summary.peak->device}, {"bytes_per_s", std::round(summary.peak->bytes)}};
  using enum model::NumberType;
  for (const model::NumberType type : {Float64, Float32, Tf32, Float16, Bfloat16})
    peak["flops_per_s"][name_of_type(type)] = whole_or_null(summary.peak->flops(type));
}

std::vector<KindRow> time_by_kind(const model::OperatorSummary& summary) {
  std::map<model::OperatorKind, double> times;
  std::map<model::OperatorKind, model::NumberType> types;
  for (const model::OperatorRow& row : summary.rows) {
    times[row.kind] += row.ms;
    if (multiplies_matrices(row.kind)) types.try_emplace(row.kind, row.type);
  }
  std::vector<KindRow> rows;
  for (const auto& [kind, ms] : largest_first(times))
    rows.push_back({name_of_kind(kind), ms, name_of_type(types[kind])});
  return rows;
}

}  // namespace stoker::report
