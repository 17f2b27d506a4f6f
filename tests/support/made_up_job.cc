#include "support/made_up_job.h"

#include <utility>

#include "base/text.h"
#include "diagnose/diagnose.h"

namespace stoker::testing {

using model::SpanKind;

model::Frame user(int line, const std::string& function) {
  return {"/job/train.py", line, function};
}

model::Frame library(const std::string& path, const std::string& function) {
  return {"/env/lib/python3.12/site-packages/" + path, 1, function};
}

Doing in_model() {
  return {{user(2), library("torch/nn/modules/module.py", "_call_impl"),
           library("torch/nn/modules/conv.py", "forward")}};
}

Doing in_python(int line, const std::string& function) {
  return {{user(line, function)}, model::Gil::Held};
}

Doing in_fetch(int line, model::ThreadState state) {
  return {
      {user(1), library("torch/utils/data/_utils/fetch.py", "fetch"), user(line, "__getitem__")},
      model::Gil::Held,
      state};
}

MadeUpJob::MadeUpJob() {
  run_.command = {"python", "train.py"};
  run_.folder = "/job";
  run_.processes.reserve(64);
  run_.processes.push_back({kTrainer, "python", "3.12.1"});
  note("python", {});
  note("framework", {});
}

void MadeUpJob::source(const std::string& text) {
  const std::string code = model::strip_literals(text);
  const std::vector<std::string_view> lines = split(code, '\n');
  run_.sources["/job/train.py"].code.assign(lines.begin(), lines.end());
}

void MadeUpJob::note(const std::string& topic,
                     const std::map<std::string, std::string, std::less<>>& fields) {
  run_.processes.front().notes.push_back({now_, topic, fields});
}

void MadeUpJob::loader(int id, int workers,
                       std::map<std::string, std::string, std::less<>> settings) {
  settings.insert({{"id", std::to_string(id)},
                   {"workers", std::to_string(workers)},
                   {"batch_size", "10"},
                   {"prefetch_factor", "2"},
                   {"file", "/job/train.py"},
                   {"line", "5"}});
  note("loader", settings);
}

void MadeUpJob::host(int cores, double other_cores, double throttled_share) {
  cores_ = cores;
  other_cores_ = other_cores;
  throttled_share_ = throttled_share;
}

void MadeUpJob::sample(model::Process& process, Interval time, const std::vector<Doing>& doings) {
  const Nanos first = (time.start + kMillisecond - 1) / kMillisecond * kMillisecond;
  for (Nanos tick = first; tick < time.end; tick += kMillisecond) {
    const Doing& doing = doings[doings.size() == 1 ? 0 : turn_++ % doings.size()];
    process.samples.push_back(
        {tick, process.pid, run_.stacks.intern(doing.stack), doing.state, doing.gil});
  }
}

void MadeUpJob::spend(double ms, const Doing& doing) {
  const Nanos start = std::exchange(now_, now_ + from_seconds(ms / 1000));
  sample(run_.processes.front(), {start, now_}, {doing});
}

model::Span& MadeUpJob::span(SpanKind kind, double ms, int subject, int flags, const Doing& doing) {
  const Nanos start = now_;
  spend(ms, doing);
  return run_.processes.front().spans.emplace_back(
      model::Span{kind, static_cast<std::uint16_t>(flags), kTrainer, subject, start, now_});
}

void MadeUpJob::learn() {
  spend(3, in_model());
  backward(6);
  update(1);
}

model::Span& MadeUpJob::fetch_in_worker(int worker, double ms, const std::vector<Doing>& doings,
                                        int loader) {
  const int pid = kTrainer + 1 + worker;
  if (run_.process(pid) == nullptr) {
    run_.processes.push_back({pid, "pt_data_worker", "3.12.1"});
    span(SpanKind::WorkerStarted, 0, loader).count = pid;
  }
  auto& process = const_cast<model::Process&>(*run_.process(pid));
  const Interval time{now_, now_ + from_seconds(ms / 1000)};
  sample(process, time, doings);
  const auto running = std::count_if(doings.begin(), doings.end(), [](const Doing& doing) {
    return doing.state == model::ThreadState::Running;
  });
  return process.spans.emplace_back(
      model::Span{SpanKind::Fetch, model::kRandomChecked, pid, 0, time.start, time.end,
                  time.length() * running / std::ssize(doings), 0, 10});
}

void MadeUpJob::mark(double backlog_ms) {
  constexpr Nanos kDeviceClockOffset = 987 * kSecond;
  span(SpanKind::DeviceMark, 0, 1).inner =
      now_ + from_seconds(backlog_ms / 1000) + kDeviceClockOffset;
}

model::Run& MadeUpJob::run() {
  run_.last_seen = now_ + kSecond;
  run_.host_usage.clear();
  for (const Nanos time : {Nanos{0}, run_.last_seen}) {
    run_.host_usage.push_back({.time = time,
                               .allowed_cpus = cores_,
                               .busy_ns = static_cast<Nanos>(time * (1 + other_cores_)),
                               .job_cpu_ns = time,
                               .throttled_ns = static_cast<Nanos>(time * throttled_share_)});
  }
  if (!run_.ending) run_.ending = model::Ending{now_, 0};
  for (model::Process& process : run_.processes) process.sort_events();
  return run_;
}

testing::Reported MadeUpJob::diagnose() { return diagnose::diagnose({run()}); }

}  // namespace stoker::testing
