#include "data/loader/epoch.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "data/common/parallel.h"

namespace stoker::data {
namespace {

constexpr std::size_t kMostSmallBatches = 32;

std::size_t usual_depth(const Pipeline& pipeline) {
  return pipeline.options().threads + pipeline.options().prefetch;
}

// Waking a thread costs as much as making a small batch, so more of those are kept ready.
std::size_t depth_for(const Batch& batch, const Pipeline& pipeline) {
  constexpr std::size_t kSmallBatchesBytes = 1 << 20;
  std::size_t bytes = 1;
  for (const BatchField& field : batch.fields)
    bytes += field.strings.size() + batch.size * field.shape.elements() * size_of(field.type);
  const std::size_t fitting = pipeline.options().prefetch == 0
                                  ? 0
                                  : std::min(kSmallBatchesBytes / bytes, kMostSmallBatches);
  return std::max(fitting, usual_depth(pipeline));
}

}  // namespace

Epoch::Epoch(std::shared_ptr<Pipeline> pipeline, std::uint64_t number, std::uint64_t first_batch,
             bool uses_lent_memory, std::optional<EpochPlan> given)
    : pipeline_(std::move(pipeline)),
      pool_(pipeline_->pool()),
      uses_lent_memory_(uses_lent_memory),
      number_(number),
      first_(first_batch),
      end_(given ? first_batch + given->ends.size() : pipeline_->batches()),
      is_given_(given.has_value()),
      plan_(std::move(given).value_or(EpochPlan())),
      depth_(usual_depth(*pipeline_)),
      ring_(std::max(depth_, kMostSmallBatches)),
      started_(first_batch),
      delivered_(first_batch) {
  try {
    while (!is_over() && std::ssize(threads_) < pipeline_->options().threads)
      threads_.push_back(start_thread([this] { work(); }));
  } catch (...) {
    stop();
    throw;
  }
}

Epoch::~Epoch() { stop(); }

bool Epoch::stop_within(Nanos patience) {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  if (blocks_) blocks_->stop();
  has_room_.notify_all();
  return has_batch_.wait_for(lock, std::chrono::nanoseconds(patience),
                             [&] { return ended_ == threads_.size(); });
}

void Epoch::stop() {
  stop_within(0);
  for (std::thread& thread : threads_) thread.join();
}

// On a worker, since it can take seconds and the caller must stay able to take Ctrl-C.
void Epoch::prepare() {
  try {
    const OrderOptions& options = pipeline_->options().order;
    if (is_given_) return;
    plan_ = plan_epoch(pipeline_->source(), options, number_);
    const std::uint64_t done =
        plan_.ends.empty() || first_ == 0 ? first_ * options.batch_size : plan_.ends[first_ - 1];
    plan_.samples.erase(plan_.samples.begin(), plan_.samples.begin() + done);
    if (!plan_.ends.empty()) plan_.ends.erase(plan_.ends.begin(), plan_.ends.begin() + first_);
    for (std::uint64_t& end : plan_.ends) end -= done;
    if (options.shuffle != Shuffle::Blocks || pipeline_->source().pack() == nullptr) return;
    const Pack& pack = *pipeline_->source().pack();
    auto blocks = std::make_unique<BlockCache>(
        pack, pipeline_->source().blocks(options.subset ? 0 : number_, options.block_bytes).blocks,
        plan_.samples, options);
    const std::lock_guard lock(mutex_);
    blocks_ = std::move(blocks);
  } catch (...) {
    failure_to_prepare_ = std::current_exception();
  }
}

Buffer Epoch::allocate(std::size_t size) {
  Buffer lent = uses_lent_memory_ ? lent_.take(size) : nullptr;
  return lent ? lent : pool_->take(size);
}

std::span<const std::uint32_t> Epoch::samples_of(std::uint64_t batch) const {
  if (batch >= end_) return {};
  if (!plan_.ends.empty())
    return std::span(plan_.samples)
        .first(plan_.ends[batch - first_])
        .subspan(batch == first_ ? 0 : plan_.ends[batch - first_ - 1]);
  const std::uint64_t size = pipeline_->options().order.batch_size;
  const auto rest = std::span(plan_.samples).subspan((batch - first_) * size);
  return rest.first(std::min(rest.size(), size));
}

void Epoch::work() {
  std::call_once(prepared_, [&] { prepare(); });
  const Random draws = epoch_draws(pipeline_->options().order.seed, number_);
  // A sample that comes again must be augmented anew.
  const bool may_repeat = is_given_ || !pipeline_->options().order.mixture.empty();
  BatchBuilder builder(pipeline_->source(), pipeline_->recipe(), blocks_.get(),
                       [this](std::size_t size) { return allocate(size); });
  std::unique_lock lock(mutex_);
  while (true) {
    has_room_.wait(lock, [&] { return stopped_ || started_ < delivered_ + depth_; });
    if (stopped_ || started_ >= end_) {
      ++ended_;
      if (stopped_) has_batch_.notify_all();
      return;
    }
    const std::uint64_t batch = started_++;
    const std::uint64_t later = batch + depth_;
    lock.unlock();
    Result result{.ready = true, .failure = failure_to_prepare_};
    try {
      if (!result.failure)
        result.batch = builder.build(samples_of(batch), may_repeat ? draws.stream(batch) : draws,
                                     stopped_, samples_of(later), may_repeat);
    } catch (...) {
      result.failure = std::current_exception();
    }
    lock.lock();
    if (!result.failure && !blocks_ && !uses_lent_memory_)
      depth_ = depth_for(result.batch, *pipeline_);
    ring_[batch % ring_.size()] = std::move(result);
    if (batch != delivered_) continue;
    lock.unlock();
    has_batch_.notify_one();
    lock.lock();
  }
}

bool Epoch::wait(Nanos patience) {
  const auto is_ready = [&] { return ring_[delivered_ % ring_.size()].ready; };
  std::unique_lock lock(mutex_);
  if (patience == 0) return is_ready();
  return has_batch_.wait_for(lock, std::chrono::nanoseconds(patience), is_ready);
}

Batch Epoch::take() {
  std::unique_lock lock(mutex_);
  Result result = std::exchange(ring_[delivered_++ % ring_.size()], {});
  if (blocks_)
    blocks_->release_before((delivered_ - first_) * pipeline_->options().order.batch_size);
  // Where many small batches are ready, a thread is woken to make several.
  const bool is_worth_waking =
      started_ - delivered_ < std::max(depth_ / 2, usual_depth(*pipeline_));
  lock.unlock();
  if (is_worth_waking) has_room_.notify_one();
  if (result.failure) std::rethrow_exception(result.failure);
  return std::move(result.batch);
}

}  // namespace stoker::data
