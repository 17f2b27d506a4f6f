#pragma once

#include <string>
#include <vector>

#include "model/result/diagnosis.h"
#include "support/reported.h"

namespace stoker::testing {

using Frames = std::vector<model::Frame>;

model::Frame user(int line, const std::string& function = "main");
model::Frame library(const std::string& path, const std::string& function);

// What a thread does for a while.
struct Doing {
  Frames stack;
  model::Gil gil = model::Gil::Released;
  model::ThreadState state = model::ThreadState::Running;
};

Doing in_model();
Doing in_python(int line, const std::string& function = "main");
Doing in_fetch(int line, model::ThreadState state = model::ThreadState::Running);

// Builds the run that a recorder would have made of an imaginary job, one call at a time.
// Threads are sampled once a millisecond.
class MadeUpJob {
 public:
  static constexpr int kTrainer = 100;

  MadeUpJob();

  void source(const std::string& text);
  void note(const std::string& topic,
            const std::map<std::string, std::string, std::less<>>& fields);
  // Made at line 5.
  void loader(int id, int workers, std::map<std::string, std::string, std::less<>> settings = {});
  void host(int cores, double other_cores = 0, double throttled_share = 0);

  void spend(double ms, const Doing& doing);
  model::Span& span(model::SpanKind kind, double ms, int subject = 0, int flags = 0,
                    const Doing& doing = {{user(1)}});
  void start_pass(int loader, double ms = 0.1) { span(model::SpanKind::LoaderStart, ms, loader); }
  void end_pass(int loader) { span(model::SpanKind::Batch, 0.1, loader, model::kFailed); }
  void batch(double ms = 0.1, int loader = 1, int flags = 0) {
    span(model::SpanKind::Batch, ms, loader, flags);
  }
  void backward(double ms = 1, int flags = 0) { span(model::SpanKind::Backward, ms, 0, flags); }
  void update(double ms = 1, int optimizer = 1) { span(model::SpanKind::Optimizer, ms, optimizer); }
  // Forward 3 ms, backward 6 ms, optimizer 1 ms.
  void learn();

  // A fetch of ten items that starts now in a worker, which takes turns at the things in `doings`.
  model::Span& fetch_in_worker(int worker, double ms, const std::vector<Doing>& doings,
                               int loader = 1);
  // A timing event that the device reaches `backlog_ms` from now.
  void mark(double backlog_ms);

  model::Run& run();
  model::Process& trainer() { return run().processes.front(); }
  testing::Reported diagnose();

 private:
  void sample(model::Process& process, Interval time, const std::vector<Doing>& doings);

  model::Run run_;
  Nanos now_ = kSecond;
  std::size_t turn_ = 0;
  int cores_ = 4;
  double other_cores_ = 0;
  double throttled_share_ = 0;
};

}  // namespace stoker::testing
