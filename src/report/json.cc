#include "report/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

namespace stoker::report {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kSchema = 1;

Json json(double value) { return std::round(value * 1e4) / 1e4; }
Json json(std::int64_t value) { return value; }
Json json(int value) { return value; }
Json json(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json json(const model::Location& where) {
  return {{"file", where.frame.file},
          {"line", where.frame.line},
          {"function", json(where.frame.function)},
          {"text", json(where.text)}};
}

Json json(const model::Buckets& buckets) {
  Json object = Json::object();
  for (const auto& [bucket, ms] : buckets) object[std::string(name_of(bucket))] = json(ms);
  return object;
}

Json json(const model::Fix& fix) {
  Json speedup;
  if (fix.ceiling)
    speedup = {
        {"kind", "ceiling"}, {"expected", nullptr}, {"low", 1.0}, {"high", json(*fix.ceiling)}};
  return {{"summary", fix.summary}, {"changes_results", fix.changes_results}, {"speedup", speedup}};
}

Json json(const model::ParameterCount& count) {
  return {
      {"name", json(count.name)}, {"parameters", count.parameters}, {"trainable", count.trainable}};
}

Json json(const model::NotMeasured& missing) {
  return {{"what", missing.what}, {"why", missing.why}};
}
Json json(const model::HotLine& line) {
  return {{"where", json(line.where)}, {"share", json(line.share)}};
}

Json json(const model::Finding& finding);
Json json(const model::StepSummary& steps);
Json json(const model::LoaderSummary& loader);
Json json(const model::ModelSummary& model);
Json json(const model::HostSummary& host);
Json json(const model::ProcessSummary& process);
Json json(const model::JobSummary& job);

template <typename Value>
Json json(const std::optional<Value>& value) {
  return value ? json(*value) : Json();
}

template <typename Value>
Json json(const std::vector<Value>& values) {
  Json array = Json::array();
  for (const Value& value : values) array.push_back(json(value));
  return array;
}

Json json(const model::Finding& finding) {
  return {{"cause", finding.cause},
          {"severity", finding.severity == model::Severity::Problem ? "problem" : "note"},
          {"title", finding.title},
          {"cost_ms", json(finding.cost_ms)},
          {"ranks", json(finding.ranks)},
          {"where", json(finding.where)},
          {"evidence", json(finding.evidence)},
          {"fixes", json(finding.fixes)}};
}

Json json(const model::StepSummary& steps) {
  return {{"count", steps.count},
          {"steady_count", steps.steady_count},
          {"warmup_count", steps.warmup_count},
          {"mean_ms", json(steps.mean_ms)},
          {"median_ms", json(steps.median_ms)},
          {"source", steps.source},
          {"batches_per_step", json(steps.batches_per_step)},
          {"samples_per_s", json(steps.samples_per_s)}};
}

Json json(const model::LoaderSummary& loader) {
  return {{"where", json(loader.where)},
          {"role", loader.training ? "training" : "evaluation"},
          {"dataset", json(loader.dataset)},
          {"iterable", loader.iterable},
          {"batch_size", json(loader.batch_size)},
          {"num_workers", loader.workers},
          {"prefetch_factor", json(loader.prefetch_factor)},
          {"persistent_workers", loader.persistent_workers},
          {"pin_memory", loader.pin_memory},
          {"batches_per_epoch", json(loader.batches_per_epoch)},
          {"item_ms", json(loader.item_ms)},
          {"collate_ms", json(loader.collate_ms)},
          {"top_samples_per_s", json(loader.top_samples_per_s)}};
}

Json json(const model::ModelSummary& model) {
  Json object = json(model.whole);
  object["modules"] = json(model.modules);
  return object;
}

Json json(const model::HostSummary& host) {
  return {{"cores", json(host.cores)},
          {"job_cores", json(host.job_cores)},
          {"other_cores", json(host.other_cores)},
          {"throttled_share", json(host.throttled_share)},
          {"available_bytes", json(host.available_bytes)},
          {"read_bytes_per_s", json(host.read_bytes_per_s)},
          {"written_bytes_per_s", json(host.written_bytes_per_s)}};
}

Json json(const model::ProcessSummary& process) {
  return {{"pid", process.pid},
          {"role", process.role},
          {"cores", json(process.cores)},
          {"cpu_wait_share", json(process.cpu_wait_share)},
          {"resident_bytes", json(process.resident_bytes)},
          {"read_bytes_per_s", json(process.read_bytes_per_s)},
          {"written_bytes_per_s", json(process.written_bytes_per_s)}};
}

Json json(const model::JobSummary& job) {
  const model::Ending ending = job.ending.value_or(model::Ending{});
  return {{"command", job.command},
          {"exit_code", json(ending.exit_code)},
          {"signal", json(ending.signal)},
          {"stopped_by_stoker", ending.stopped_by_stoker},
          {"exception", json(job.exception)},
          {"exception_where", job.exception.empty() ? Json() : json(job.exception_at)}};
}

}  // namespace

std::string to_json(const model::Diagnosis& diagnosis) {
  const Json report = {
      {"schema", kSchema},
      {"verdict", name_of(diagnosis.verdict)},
      {"reason", json(diagnosis.reason)},
      {"job", json(diagnosis.job)},
      {"rank", diagnosis.rank},
      {"rank_count", diagnosis.rank_count},
      {"steps", json(diagnosis.steps)},
      {"startup_s", json(diagnosis.startup_s)},
      {"warmup_s", json(diagnosis.warmup_s)},
      {"epoch_s", diagnosis.epoch ? json(diagnosis.epoch->seconds) : Json()},
      {"epoch_leaves_out", diagnosis.epoch ? json(diagnosis.epoch->leaves_out) : Json()},
      {"ledger_ms", diagnosis.steps ? json(diagnosis.ledger_ms) : Json()},
      {"exposed_ms", json(diagnosis.exposed_ms)},
      {"findings", json(diagnosis.findings)},
      {"loaders", json(diagnosis.loaders)},
      {"model", json(diagnosis.model)},
      {"host", json(diagnosis.host)},
      {"processes", json(diagnosis.processes)},
      {"hot_lines", json(diagnosis.hot_lines)},
      {"fine", json(diagnosis.fine)},
      {"not_measured", json(diagnosis.not_measured)},
      {"warnings", json(diagnosis.warnings)},
      {"counters", diagnosis.counters}};
  // Names from the job need not be valid UTF-8. Escaped to ASCII, they cannot drive a terminal.
  return report.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace stoker::report
