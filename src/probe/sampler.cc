#include "probe/sampler.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/statistics.h"
#include "probe/procfs.h"

namespace stoker::probe {
namespace {

constexpr std::size_t kMostThreads = 8;
constexpr std::size_t kMostThreadsByGuess = 5;
constexpr double kWorkingShare = 0.1;  // Of a core.

}  // namespace

Sampler::Sampler(int pid, python::Locator& locator, model::StackTable& stacks)
    : pid_(pid), locator_(locator), stacks_(stacks) {}

void Sampler::look_for_python() {
  if (std::string image = python::image_of(pid_); !image.empty() && image != image_) {
    image_ = std::move(image);
    looks_at_image_ = 0;
    reader_.reset();
    threads_.clear();
    problem_.clear();
  }
  // A program may load Python late, so keep looking, ever more rarely.
  if (reader_ || !problem_.empty() || !std::has_single_bit<unsigned>(++looks_at_image_)) return;
  try {
    if (const auto interpreter = locator_.find(pid_)) {
      python_version_ = interpreter->version;
      reader_.emplace(pid_, *interpreter, stacks_);
      add_thread(pid_);
    }
  } catch (const Error& error) {
    problem_ = error.what();
  }
}

void Sampler::add_thread(int thread) {
  if (reader_ && threads_.size() < kMostThreads && !threads_.contains(thread)) {
    threads_.emplace(thread, Thread{ThreadProbe("", pid_, thread)});
  }
}

void Sampler::add_busiest_threads() {
  if (!reader_ || threads_.size() >= kMostThreadsByGuess) return;
  const std::vector<int> known = reader_->thread_ids();
  for (const auto& [thread, time] : largest_first(read_thread_demand("", pid_))) {
    if (threads_.size() < kMostThreadsByGuess && std::count(known.begin(), known.end(), thread) > 0)
      add_thread(thread);
  }
}

void Sampler::add_working_threads() {
  if (!reader_ || threads_.size() >= kMostThreadsByGuess) return;
  const Nanos last_read = std::exchange(others_read_at_, now());
  std::map<int, Nanos> before = std::exchange(run_time_of_others_, {});
  std::map<int, Nanos> work;
  for (const int thread : reader_->thread_ids()) {
    if (threads_.contains(thread)) continue;
    if (const auto times = read_schedstat("", pid_, thread)) {
      run_time_of_others_[thread] = times->run_ns;
      work[thread] = times->run_ns - before[thread];
    }
  }
  for (const auto& [thread, time] : largest_first(work)) {
    if (threads_.size() < kMostThreadsByGuess &&
        ratio(time, others_read_at_ - last_read) >= kWorkingShare)
      add_thread(thread);
  }
}

void Sampler::add_engine_thread(int thread, int caller) {
  engine_thread_ = thread;
  engine_caller_ = caller;
  add_thread(thread);
}

void Sampler::join_engine_sample(std::vector<model::Sample>& samples, std::size_t first) {
  const auto sample_of = [&](int thread) {
    return std::ranges::find(samples.begin() + first, samples.end(), thread,
                             &model::Sample::thread);
  };
  const auto engine = sample_of(engine_thread_);
  if (engine == samples.end()) return;
  const auto caller = sample_of(engine_caller_);
  const auto starts_pass = [](const model::Frame* frame) {
    return frame->function == "backward" || frame->function == "_engine_run_backward";
  };
  if (caller != samples.end() && caller->state == model::ThreadState::WaitingForLock &&
      std::ranges::any_of(stacks_.stack(caller->stack), starts_pass)) {
    for (const model::Frame* frame : stacks_.stack(engine->stack))
      caller->stack = stacks_.push(caller->stack, stacks_.intern(*frame));
    caller->state = engine->state;
    caller->gil = engine->gil;
  }
  samples.erase(engine);
}

void Sampler::sample(std::vector<model::Sample>& samples) {
  const std::size_t first = samples.size();
  for (auto each = threads_.begin(); each != threads_.end();) {
    each =
        sample_thread(each->first, each->second, samples) ? std::next(each) : threads_.erase(each);
  }
  if (engine_thread_ != 0) join_engine_sample(samples, first);
}

bool Sampler::sample_thread(int id, Thread& thread, std::vector<model::Sample>& samples) {
  const bool moved = thread.probe.may_have_moved();
  const Nanos time = now();
  if (moved || !thread.last) {
    const std::optional<python::ThreadStack> stack = reader_->read(id, time);
    const std::optional<model::ThreadState> state =
        thread.probe.state(stack ? stack->stack : model::kNoStack);
    if (!state) return false;
    if (!stack) {
      ++torn_;
      thread.last.reset();
      return true;
    }
    const bool collects =
        watches_collections_ && stack->gil == model::Gil::Held && reader_->is_collecting_garbage();
    thread.last = model::Sample{time, id, stack->stack, *state,
                                collects ? model::Gil::HeldToCollect : stack->gil};
  }
  thread.last->time = time;
  if (thread.last->stack != model::kNoStack) samples.push_back(*thread.last);
  return true;
}

}  // namespace stoker::probe
