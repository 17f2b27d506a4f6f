#include "support/long_job.h"

#include <random>

#include "recording/writer.h"
#include "support/made_up_job.h"

namespace stoker::testing {
namespace {

constexpr Nanos kTick = 10 * kMillisecond;
constexpr double kMemoryForEach = 32e9;

class LongRecorder {
 public:
  explicit LongRecorder(const LongJob& job) : job_(job) {
    for (int rank = 0; rank < job.ranks; ++rank) {
      model::Process trainer = {++last_pid_, "python", "3.12.1"};
      trainer.notes = {
          {0, "trainer", {{"rank", std::to_string(rank)}}},
          {0,
           "loader",
           {{"id", "1"}, {"workers", std::to_string(job.workers)}, {"batch_size", "10"}}}};
      run_.processes.push_back(std::move(trainer));
    }
  }

  std::size_t write(const std::string& path) {
    recording::Writer writer(path, job_.rows_kept);
    std::size_t most_held = 0;
    Nanos next_step = 0;
    for (Nanos time = 0; time < job_.length; time += kSecond) {
      if (time % job_.workers_live_for == 0) replace_workers(time);
      const Nanos wait = time < job_.slows_at ? 0 : 100 * kMillisecond;
      const double share = 1.0 * time / job_.length;
      const Nanos work = 100 * kMillisecond + static_cast<Nanos>(share * job_.step_grows_by);
      for (; next_step < time + kSecond; next_step += wait + work, ++steps_) {
        for (int rank = 0; rank < job_.ranks; ++rank) add_step(rank, next_step, wait, work);
      }
      for (model::Process& process : run_.processes) {
        const std::int64_t bytes =
            (1 << 30) + (process.name == "python" ? share * job_.leaks_bytes : 0);
        model::ProcessUsage usage{.time = time, .cpu_ns = time / 2, .resident_bytes = bytes};
        usage.anonymous_bytes = usage.reserved_bytes = bytes;
        process.usage.push_back(usage);
      }
      model::HostUsage host{.time = time};
      host.available_bytes = job_.ranks * (kMemoryForEach - share * job_.leaks_bytes);
      run_.host_usage.push_back(host);
      most_held = std::max(most_held, run_.processes.size());
      run_.last_seen = time + kSecond;
      writer.flush(run_);
    }
    return most_held;
  }

 private:
  void replace_workers(Nanos time) {
    for (std::size_t i = job_.ranks; i < run_.processes.size(); ++i)
      run_.processes[i].has_ended = true;
    for (int i = 0; i < job_.ranks * job_.workers; ++i) {
      run_.processes.push_back({++last_pid_, "pt_data_worker", "3.12.1"});
      model::Process& trainer = run_.processes[i / job_.workers];
      trainer.spans.push_back(
          {model::SpanKind::WorkerStarted, 0, trainer.pid, 1, time, time, 0, 0, last_pid_});
    }
  }

  void add(model::Process& process, model::SpanKind kind, Interval time, model::StackId stack,
           Nanos tick) {
    const bool is_fetch = kind == model::SpanKind::Fetch;
    process.spans.push_back({kind, 0, process.pid, 1, time.start, time.end - jitter(),
                             is_fetch ? time.length() : 0, 0, is_fetch ? 10 : 0});
    for (Nanos at = time.start + jitter(); at + tick / 2 < time.end; at += tick + jitter())
      process.samples.push_back({at, process.pid, stack});
  }

  void add_step(int rank, Nanos start, Nanos wait, Nanos work) {
    model::Process& trainer = run_.processes[rank];
    const Nanos fed = start + wait + kMillisecond;
    const Nanos end = start + wait + work;
    add(trainer, model::SpanKind::Batch, {start, fed}, in_model_, kTick);
    add(trainer, model::SpanKind::Backward, {fed, end - kTick}, in_model_, kTick);
    add(trainer, model::SpanKind::Optimizer, {end - kTick, end}, in_model_, kTick);
    const std::size_t worker = steps_ % job_.workers;
    const Nanos fetch = wait > 0 ? (end - start) * job_.workers : 50 * kMillisecond;
    add(run_.processes.end()[(rank - job_.ranks) * job_.workers + static_cast<int>(worker)],
        model::SpanKind::Fetch, {start, start + fetch}, in_fetch_, kTick * job_.workers);
  }

  Nanos jitter() { return random_() % (kMillisecond / 4); }

  LongJob job_;
  model::Run run_{.command = {"python", "train.py"}, .start_unix = 1'800'000'000 * kSecond};
  model::StackId in_model_ = run_.stacks.intern(in_model().stack);
  model::StackId in_fetch_ = run_.stacks.intern(in_fetch(7).stack);
  std::size_t steps_ = 0;
  int last_pid_ = 100;
  std::minstd_rand random_{1};
};

}  // namespace

std::size_t record(const LongJob& job, const std::string& path) {
  return LongRecorder(job).write(path);
}

}  // namespace stoker::testing
