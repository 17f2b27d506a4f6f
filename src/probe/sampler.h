#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "probe/python/stack_reader.h"
#include "probe/thread_probe.h"

namespace stoker::probe {

// Samples chosen threads of one process: each one's Python stack, and the kernel's view of it.
class Sampler {
 public:
  Sampler(int pid, python::Locator& locator, model::StackTable& stacks);

  // Call now and then: a shell can turn into Python by exec, and one Python into another.
  void look_for_python();

  // Makes the next look a thorough one.
  void expect_python() { looks_at_image_ = 0; }

  // For a process without the hook, which would time them.
  void watch_collections() { watches_collections_ = true; }
  // The main thread is always sampled.
  void add_thread(int thread);
  // A few of Python's other threads: those that have used the most CPU.
  void add_busiest_threads();
  // A few of Python's other threads: those that have been at work since the last call.
  void add_working_threads();
  // On a GPU, `caller` sleeps while the autograd engine's `thread` runs its backward pass. Their
  // samples are joined into one of the caller's, as if it ran the pass itself.
  void add_engine_thread(int thread, int caller);

  void sample(std::vector<model::Sample>& samples);

  bool is_sampling() const { return reader_.has_value(); }
  const std::string& python_version() const { return python_version_; }
  const std::string& problem() const { return problem_; }
  std::int64_t take_torn_count() { return std::exchange(torn_, 0); }

 private:
  struct Thread {
    ThreadProbe probe;
    std::optional<model::Sample> last;
  };

  void join_engine_sample(std::vector<model::Sample>& samples, std::size_t first);
  // False once the thread has ended.
  bool sample_thread(int id, Thread& thread, std::vector<model::Sample>& samples);

  int pid_;
  int engine_thread_ = 0;
  int engine_caller_ = 0;
  python::Locator& locator_;
  model::StackTable& stacks_;
  std::string image_;
  int looks_at_image_ = 0;
  std::string python_version_;
  std::string problem_;
  std::optional<python::StackReader> reader_;
  std::map<int, Thread> threads_;
  std::map<int, Nanos> run_time_of_others_;
  Nanos others_read_at_ = 0;
  std::int64_t torn_ = 0;
  bool watches_collections_ = false;
};

}  // namespace stoker::probe
