#include "report/json.h"

#include <cmath>
#include "report/forecasts.h"
#include "report/json_text.h"
#include "report/operators.h"
#include "report/words/words.h"

namespace stoker::report {
namespace {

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

Json json(model::Cause cause) { return name_of(cause); }

Json json(const model::ParameterCount& count) {
  return {
      {"name", json(count.name)}, {"parameters", count.parameters}, {"trainable", count.trainable}};
}

Json json(const model::Observation<model::Gap>& gap) {
  const Missing missing = describe(gap);
  return {{"what", missing.what}, {"why", missing.why}};
}
Json json(const model::HotLine& line) {
  return {{"where", json(line.where)}, {"share", json(line.share)}};
}

Json json(const model::RunSeconds& parts) {
  Json object;
  for (const auto& [part, seconds] : parts) object[std::string(name_of(part))] = json(seconds);
  return object;
}

Json json(const model::LoadingStage& stage) {
  return {{"name", name_of(stage)}, {"share", json(stage.share)}};
}

Json json(const model::StepSummary& steps);
Json json(const model::LoaderSummary& loader);
Json json(const model::ModelSummary& model);
Json json(const model::HostSummary& host);
Json json(const model::ProcessSummary& process);
Json json(const model::JobSummary& job);
Json json(const model::RankSummary& rank);
Json json(const model::GpuHolder& holder);
Json json(const model::GpuSummary& gpu);
Json json(const model::DeviceUse& device);
Json json(const model::Tally& tally);
Json json(const model::Launches& launches);
Json json(const model::TraceSummary& trace);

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

Json findings_as_json(const model::Diagnosis& diagnosis) {
  Json findings = Json::array();
  for (const model::Finding& finding : diagnosis.findings) {
    Json evidence = Json::array();
    Json fixes = Json::array();
    for (const auto& clue : finding.evidence) evidence.push_back(describe(clue));
    for (const model::Fix& fix : finding.fixes)
      fixes.push_back(fix_as_json(fix, diagnosis.framework));
    findings.push_back({{"cause", json(finding.cause)},
                        {"severity", finding.is_problem() ? "problem" : "note"},
                        {"title", title_of(finding)},
                        {"cost_ms", json(finding.cost_ms)},
                        {"cost_s", json(finding.cost_s)},
                        {"ranks", json(finding.ranks)},
                        {"where", json(finding.where)},
                        {"evidence", evidence},
                        {"fixes", fixes}});
  }
  return findings;
}

Json json(const model::StepSummary& steps) {
  constexpr const char* kSources[] = {"optimizer", "batch", "backward", "profiler", "samples"};
  return {{"count", steps.count},
          {"steady_count", steps.steady_count},
          {"warmup_count", steps.warmup_count},
          {"mean_ms", json(steps.mean_ms)},
          {"median_ms", json(steps.median_ms)},
          {"source", kSources[static_cast<int>(steps.source)]},
          {"batches_per_step", json(steps.batches_per_step)},
          {"samples_per_s", json(steps.samples_per_s)},
          {"tokens_per_s", json(steps.tokens_per_s)}};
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
          {"top_samples_per_s", json(loader.top_samples_per_s)},
          {"stages", json(loader.stages)}};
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
          {"stolen_share", json(host.stolen_share)},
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
          {"exception", json(exception_of(job))},
          {"exception_where", json(job.exception_at)}};
}

Json json(const model::RankSummary& rank) {
  return {{"rank", rank.rank},
          {"host", json(rank.host)},
          {"step_ms", json(rank.step_ms)},
          {"ledger_ms", rank.step_ms ? json(rank.ledger_ms) : Json()},
          {"exposed_ms", json(rank.exposed_ms)},
          {"cause", json(rank.cause)},
          {"last_at_collectives", json(rank.last_at_collectives)}};
}

Json json(const model::GpuHolder& holder) {
  return {{"pid", holder.pid},
          {"name", json(holder.name)},
          {"bytes", json(holder.bytes)},
          {"busy_percent", json(holder.busy_percent)},
          {"is_ours", holder.is_ours ? Json(*holder.is_ours) : Json()}};
}

Json json(const model::GpuSummary& gpu) {
  return {{"uuid", json(gpu.gpu.uuid)},
          {"index", gpu.gpu.index},
          {"name", json(gpu.gpu.name)},
          {"ranks", json(gpu.ranks)},
          {"busy_percent", json(gpu.busy_percent)},
          {"sm_percent", json(gpu.sm_percent)},
          {"used_bytes", json(gpu.used_bytes)},
          {"total_bytes", json(gpu.total_bytes)},
          {"clock_mhz", json(gpu.clock_mhz)},
          {"top_clock_mhz", json(gpu.top_clock_mhz)},
          {"watts", json(gpu.watts)},
          {"celsius", json(gpu.celsius)},
          {"throttled_by", json(gpu.throttled_by)},
          {"processes", json(gpu.holders)}};
}

Json microseconds(Nanos time) { return json(static_cast<double>(time) / kMicrosecond); }

Json json(const model::DeviceUse& device) {
  return {{"rank", device.rank},
          {"device", device.device},
          {"name", json(device.name)},
          {"span_us", microseconds(device.span)},
          {"busy_us", microseconds(device.busy)},
          {"compute_us", microseconds(device.compute)},
          {"comm_us", microseconds(device.communication)},
          {"overlap_us", microseconds(device.overlapped)},
          {"copy_us", microseconds(device.copies)}};
}

Json json(const model::Tally& tally) {
  Json object = {
      {"name", tally.name}, {"count", tally.count}, {"total_us", microseconds(tally.time)}};
  if (tally.device_time) object["device_us"] = microseconds(*tally.device_time);
  if (tally.bytes) object["bytes"] = *tally.bytes;
  return object;
}

Json json(const model::Launches& launches) {
  return {{"count", launches.count},
          {"host_us", microseconds(launches.host_time)},
          {"median_kernel_us", microseconds(launches.median_kernel)},
          {"shorter_than_launch", launches.shorter_than_launch}};
}

Json json(const model::TraceSummary& trace) {
  return {{"path", trace.path},
          {"steps", trace.steps},
          {"window_us", microseconds(trace.window)},
          {"kernels", json(trace.kernels)},
          {"copies", json(trace.copies)},
          {"operators", json(trace.operators)},
          {"synchronisations", json(trace.synchronisations)},
          {"cpu_operators", json(trace.cpu_operators)},
          {"idle", json(trace.idle)},
          {"launches", json(trace.launches)}};
}

}  // namespace

std::string to_json(const model::Diagnosis& diagnosis) {
  Json report = {
      {"schema", kSchema},
      {"verdict", name_of(diagnosis.verdict)},
      {"reason", json(reason_of(diagnosis))},
      {"sources", json(diagnosis.sources)},
      {"job", json(diagnosis.job)},
      {"rank", diagnosis.rank},
      {"rank_count", diagnosis.rank_count},
      {"collective_timeout_s", json(diagnosis.collective_timeout_s)},
      {"steps", json(diagnosis.steps)},
      {"startup_s", json(diagnosis.startup_s)},
      {"warmup_s", json(diagnosis.warmup_s)},
      {"run_s", json(diagnosis.run_s)},
      {"epoch_s", diagnosis.epoch ? json(diagnosis.epoch->seconds) : Json()},
      {"epoch_leaves_out", diagnosis.epoch ? json(left_out_of(*diagnosis.epoch)) : Json()},
      {"ledger_ms", diagnosis.steps ? json(diagnosis.ledger_ms) : Json()},
      {"exposed_ms", json(diagnosis.exposed_ms)},
      {"findings", findings_as_json(diagnosis)},
      {"ranks", json(diagnosis.ranks)},
      {"gpus", json(diagnosis.gpus)},
      {"devices", json(diagnosis.devices)},
      {"trace", json(diagnosis.trace)},
      {"loaders", json(diagnosis.loaders)},
      {"model", json(diagnosis.model)},
      {"host", json(diagnosis.host)},
      {"processes", json(diagnosis.processes)},
      {"hot_lines", json(diagnosis.hot_lines)},
      {"fine", describe(diagnosis.fine)},
      {"not_measured", json(diagnosis.not_measured)},
      {"warnings", describe(diagnosis.warnings)},
      {"counters", diagnosis.counters}};
  add_forecasts(diagnosis, report);
  add_operators(diagnosis, report);
  return dump(report, 2) + "\n";
}

}  // namespace stoker::report
