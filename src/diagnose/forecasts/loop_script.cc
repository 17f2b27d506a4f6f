#include "diagnose/forecasts/loop_script.h"

#include <utility>

#include "base/statistics.h"
#include "diagnose/host_load.h"

namespace stoker::diagnose::forecasts {
namespace {

using forecast::Act;
using forecast::Action;
using model::Bucket;

constexpr double kEvaluationWeight = 1.0 / 3;  // A forward pass, of a training step.
constexpr double kDrainingShare = 0.1;
constexpr int kTurnsAfterFork = 3;
constexpr Nanos kMarkBeforeBatch = kMillisecond;

// One kind of work, per step of the steady state.
struct Chore {
  double ms = 0;
  double idle_ms = 0;  // With no device, all of it.
  double sampled_ms = 0;
  double running_ms = 0;
  double queued_ms = 0;  // For a CPU.
  double in_excerpt_ms = 0;

  void add(const Charge& charge) {
    ms += charge.ms;
    idle_ms += charge.idle_ms();
    if (charge.work == Work::Communication && charge.samples == 0) sampled_ms += charge.ms;
    for (const auto& [state, count] : charge.samples_by_state) {
      const double part = charge.ms * count / charge.samples;
      sampled_ms += part;
      if (state == model::ThreadState::Running) running_ms += part;
      if (state == model::ThreadState::WaitingForCpu) queued_ms += part;
    }
  }

  forecast::Cost cost_of(double wall_ms) const {
    if (sampled_ms == 0) return {wall_ms};
    const double waiting_ms = std::max(sampled_ms - running_ms - queued_ms, 0.0);
    return forecast::Cost{running_ms, waiting_ms} * (wall_ms / sampled_ms);
  }
};

double device_ms_per_step(const Training& training) {
  return std::max(training.step_ms - training.ledger.total(&Charge::idle_ms), 0.0);
}

// How far the device is behind when the loop asks for a batch: the wait that it can hide.
double backlog_at_batches_ms(const Training& training) {
  std::map<int, Nanos> zeros;
  for (const model::Span& mark : training.process.spans) {
    if (mark.kind != model::SpanKind::DeviceMark) continue;
    Nanos& zero = zeros.try_emplace(mark.subject, mark.end - mark.inner).first->second;
    zero = std::max(zero, mark.end - mark.inner);
  }
  std::vector<double> backlogs;
  const model::Span* mark = nullptr;
  for (const model::Span& span : training.process.spans) {
    if (span.kind == model::SpanKind::DeviceMark) mark = &span;
    if (span.kind == model::SpanKind::Batch && mark != nullptr &&
        span.start - mark->start < kMarkBeforeBatch) {
      backlogs.push_back(
          to_ms(std::max<Nanos>(zeros[mark->subject] + mark->inner - span.start, 0)));
    }
  }
  if (!backlogs.empty()) return quantile(backlogs, 0.6);
  const Charges waits = training.ledger.of(Work::LoaderWait);
  return total_ms(waits) - exposed_ms(waits);
}

// In the collectives that the loop calls itself, such as a barrier.
double own_collectives_ms(const Training& training) {
  return total_ms(training.ledger.where([](const Charge& charge) {
    return charge.work == Work::Communication && charge.samples > 0;
  }));
}

class ScriptWriter {
 public:
  ScriptWriter(const Training& training, const Excerpt& excerpt,
               const std::vector<const Training*>& peers)
      : training_(training), excerpt_(excerpt), peers_(peers) {}

  Script write() {
    choose_loaders();
    for (const Charge& charge : training_.ledger.charges()) {
      if (charge.work == Work::Sampler && index_of(charge.work, charge.loader) >= 0) {
        samplers_[index_of(charge.work, charge.loader)].add(charge);
      } else if (index_of(charge.work, charge.loader) < 0) {
        chores_[kind_of(bucket_of(charge.work, charge.evaluating))].add(charge);
      }
    }
    if (training_.device) backlog_ms_ = backlog_at_batches_ms(training_);
    walk();
    weigh_work();
    set_work_after_forks_apart();
    count_batches_of_passes();
    return std::move(script_);
  }

 private:
  std::vector<Action>& loop() { return script_.rank.loop; }

  void choose_loaders() {
    for (const model::Span& span : training_.process.spans) {
      if (is_loader_span(span) && span.thread == training_.steps.thread &&
          excerpt_.time.contains(span.start)) {
        loader_spans_.push_back(&span);
      }
    }
    for (const Loader& loader : training_.loaders) {
      const bool is_traced = training_.trace != nullptr && loader.summary.workers == 0;
      const bool is_read = std::any_of(loader_spans_.begin(), loader_spans_.end(), [&](auto* span) {
        return span->subject == loader.id && delivered_batch(*span);
      });
      if (!is_traced && (!is_read || loader.fetches.empty())) continue;
      script_.loaders.push_back(&loader);
      script_.rank.loaders.push_back(is_traced ? costs_of_traced_loader(training_, excerpt_)
                                               : costs_of(loader, training_, excerpt_));
    }
  }

  // Negative for work that is not a replayed loader's.
  int index_of(Work work, int loader) const {
    if (training_.trace != nullptr)
      return work == Work::LoaderWait && !script_.loaders.empty() ? 0 : -1;
    for (int index = 0; index < std::ssize(script_.loaders); ++index) {
      if (script_.loaders[index]->id == loader) return index;
    }
    return -1;
  }

  // The rank that comes last shows what they take without a wait, which the replay brings about.
  double share_of_collectives_spent_waiting() const {
    const double own_ms = training_.device ? 0 : own_collectives_ms(training_);
    double least_ms = own_ms;
    for (const Training* peer : peers_) least_ms = std::min(least_ms, own_collectives_ms(*peer));
    return ratio(own_ms - least_ms, own_ms);
  }

  void walk() {
    const std::vector<Nanos>& ends = training_.steps.ends;
    auto step_end = std::upper_bound(ends.begin(), ends.end(), excerpt_.time.start);
    auto span = loader_spans_.begin();
    const double waiting = share_of_collectives_spent_waiting();
    for (const Segment& segment : training_.segments) {
      const Interval time = segment.time.within(excerpt_.time);
      if (time.length() == 0) continue;
      for (; span != loader_spans_.end() && (*span)->start < time.end; ++span) add(**span);
      if (index_of(segment.phase.work, segment.phase.loader) < 0) {
        for (const auto& [bucket, share] : training_.ledger.shares_in(segment)) {
          const double ms = share * to_ms(time.length());
          const bool meets = bucket == Bucket::Communication && segment.phase.is_gap();
          turn_[kind_of(bucket)] += meets ? (1 - waiting) * ms : ms;
          waited_ms_ += meets ? waiting * ms : 0;
        }
        evaluating_ = segment.phase.evaluating;
        if (segment.phase.work == Work::Backward) last_backward_ = segment.time;
      } else if (training_.trace != nullptr) {
        end_turn();
        loop().push_back({Act::Take});
      }
      for (; step_end != ends.end() && *step_end <= time.end; ++step_end) end_step();
    }
    end_turn();
  }

  void add(const model::Span& span) {
    const int index = index_of(Work::LoaderWait, span.subject);
    if (index < 0 || (span.kind == model::SpanKind::Batch && !delivered_batch(span))) return;
    end_turn();
    if (span.kind == model::SpanKind::LoaderStart) return loop().push_back({Act::StartPass, index});
    if (span.kind == model::SpanKind::LoaderEnd) return;
    if (const Chore& sampler = samplers_[index]; sampler.ms > 0) {
      const double batches = training_.per_step(script_.loaders[index]->batches);
      loop().push_back({Act::Work, kSamplerWork, sampler.cost_of(ratio(sampler.ms, batches))});
    }
    loop().push_back({Act::Take, index});
  }

  void end_step() {
    if (peers_.empty()) {
      if (script_.loaders.empty() || script_.loaders.front()->batches < training_.steady.steps)
        end_turn();
      return;
    }
    // On the CPU, a backward pass holds the wait for the last rank to begin its own.
    const double waited_ms = training_.device ? 0 : wait_for_peers_ms();
    turn_[kind_of(Bucket::Forward)] -= waited_ms;
    waited_ms_ += waited_ms;
    end_turn(true);
  }

  double wait_for_peers_ms() const {
    Nanos latest = last_backward_.start;
    for (const Training* peer : peers_) {
      const std::vector<Segment>& theirs = peer->segments;
      auto each = std::partition_point(theirs.begin(), theirs.end(), [&](const Segment& segment) {
        return segment.time.start < last_backward_.start;
      });
      for (; each != theirs.end() && each->time.start < last_backward_.end; ++each) {
        if (each->phase.work == Work::Backward) latest = std::max(latest, each->time.start);
      }
    }
    return to_ms(latest - last_backward_.start);
  }

  void end_turn(bool meets = false) {
    const bool launches =
        training_.device && (turn_[kind_of(Bucket::Forward)] > 0 ||
                             (evaluating_ && turn_.contains(kind_of(Bucket::Evaluation))));
    if (launches) loop().push_back({Act::AwaitDevice});
    for (const auto& [kind, ms] : turn_) {
      if (ms <= 0) continue;
      chores_[kind].in_excerpt_ms += ms;
      loop().push_back({Act::Work, kind, {ms}});
    }
    turn_.clear();
    if (meets) loop().push_back({Act::Meet});
    if (!launches) return;
    loop().push_back({.act = Act::Launch, .device_ms = evaluating_ ? kEvaluationWeight : 1});
    loop().push_back({.act = Act::AwaitDevice, .device_ms = backlog_ms_});
  }

  // Scales each kind of work to its mean in the steady state. On a device, only the part that it
  // waits for is kept as the loop's work, and the rest of the step is the device's.
  void weigh_work() {
    const int model = kind_of(Bucket::Forward);
    Chore& own = chores_[model];
    const double waited_ms = waited_ms_ / excerpt_.steps;
    own.idle_ms = std::max(own.idle_ms - waited_ms, 0.0);
    if (own.sampled_ms > 0)
      own.sampled_ms = std::max(own.sampled_ms - waited_ms, own.running_ms + own.queued_ms);
    for (auto& [kind, chore] : chores_) {
      if (chore.in_excerpt_ms > 0 || chore.idle_ms <= 0) continue;
      chore.in_excerpt_ms = 1;
      if (training_.device) loop().push_back({Act::AwaitDevice});
      loop().push_back({Act::Work, kind, {1}});
    }
    const double threads = team_size();
    for (Action& action : loop()) {
      if (action.act != Act::Work || action.subject == kSamplerWork) continue;
      const Chore& chore = chores_[action.subject];
      action.cost =
          chore.cost_of(action.cost.cpu_ms * chore.idle_ms * excerpt_.steps / chore.in_excerpt_ms);
      action.is_model = action.subject == model;
      if (action.is_model || action.subject == kind_of(Bucket::Evaluation))
        action.threads = threads;
    }
    if (training_.device) weigh_launches();
  }

  // The process's CPU time beyond the training thread's is that of the model's other threads.
  double team_size() {
    const model::Note* trainer = training_.process.last_note_on("trainer");
    const auto cores = process_load(training_.process, "", training_.steady.window).cores;
    if (training_.device || trainer == nullptr || !cores) return 1;
    Chore all;
    for (const Charge& charge : training_.ledger.charges()) all.add(charge);
    const double others_ms = *cores * training_.step_ms - all.cost_of(training_.step_ms).cpu_ms;
    const double most = std::max<double>(trainer->integer("threads").value_or(1), 1);
    return std::clamp(1 + ratio(others_ms, chores_[kind_of(Bucket::Forward)].running_ms), 1.0,
                      most);
  }

  void weigh_launches() {
    // A collective that waits for another rank looks like work, so the least busy device is right.
    double device_ms = device_ms_per_step(training_);
    for (const Training* peer : peers_) device_ms = std::min(device_ms, device_ms_per_step(*peer));
    double weights = 0;
    for (const Action& action : loop()) weights += action.act == Act::Launch ? action.device_ms : 0;
    Action* await = nullptr;
    double exposed_ms = 0;
    for (Action& action : loop()) {
      if (action.act == Act::AwaitDevice) {
        await = &action;
        exposed_ms = 0;
      }
      exposed_ms += action.cost.total_ms();
      if (action.act != Act::Launch) continue;
      action.device_ms *= device_ms * excerpt_.steps / weights;
      // A loop that runs more than a turn ahead stays ahead, unless the device idled in this turn.
      if (await != nullptr && exposed_ms < kDrainingShare * action.device_ms)
        await->device_ms = std::max(backlog_ms_ - action.device_ms, 0.0);
    }
  }

  // After workers are forked, the loop must copy each page that it writes to.
  void set_work_after_forks_apart() {
    std::vector<double> turns_ms;
    for (const Action& action : loop()) {
      if (action.is_model) turns_ms.push_back(action.cost.total_ms());
    }
    const double usual_ms = median(turns_ms);
    std::vector<Action> actions;
    int turns_left = 0;
    for (Action action : loop()) {
      if (action.act == Act::StartPass && action.subject == 0) {
        const forecast::Loader& loader = script_.rank.loaders.front();
        turns_left = loader.workers > 0 && !loader.persistent ? kTurnsAfterFork : 0;
      }
      if (action.is_model && turns_left-- > 0 && action.cost.total_ms() > usual_ms) {
        const double usual = usual_ms / action.cost.total_ms();
        actions.push_back({Act::Work, kWorkAfterFork, action.cost * (1 - usual)});
        action.cost = action.cost * usual;
      }
      actions.push_back(action);
    }
    loop() = std::move(actions);
  }

  // Each pass ends just before the next begins, and the last one goes on into the first.
  void count_batches_of_passes() {
    std::map<int, int> batches;
    for (int round = 0; round < 2; ++round) {
      for (auto action = loop().rbegin(); action != loop().rend(); ++action) {
        if (action->act == Act::Take) ++batches[action->subject];
        if (action->act != Act::StartPass) continue;
        const int count = std::exchange(batches[action->subject], 0);
        action->batches = script_.loaders[action->subject]->abandons_passes() ? 0 : count;
      }
    }
    std::vector<Action> with_ends;
    for (const Action& action : loop()) {
      if (action.act == Act::StartPass) with_ends.push_back({Act::EndPass, action.subject});
      with_ends.push_back(action);
    }
    loop() = std::move(with_ends);
  }

  const Training& training_;
  const Excerpt& excerpt_;
  const std::vector<const Training*>& peers_;
  Script script_;
  std::vector<const model::Span*> loader_spans_;
  std::map<int, Chore> chores_;
  std::map<int, Chore> samplers_;
  std::map<int, double> turn_;  // The work since the last batch, in milliseconds by kind.
  bool evaluating_ = false;
  Interval last_backward_;
  double waited_ms_ = 0;
  double backlog_ms_ = 0;
};

}  // namespace

int kind_of(model::Bucket bucket) {
  const bool is_model =
      bucket == Bucket::Backward || bucket == Bucket::Optimizer || bucket == Bucket::Communication;
  return static_cast<int>(is_model ? Bucket::Forward : bucket);
}

Script write_script(const Training& training, const Excerpt& excerpt,
                    const std::vector<const Training*>& peers) {
  return ScriptWriter(training, excerpt, peers).write();
}

}  // namespace stoker::diagnose::forecasts
