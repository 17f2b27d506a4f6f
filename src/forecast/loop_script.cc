#include "forecast/loop_script.h"

#include <utility>

#include "base/statistics.h"
#include "forecast/assumptions.h"

namespace stoker::forecast {
namespace {

using namespace ledger;
using model::Bucket;
using timeline::delivered_batch;
using timeline::Segment;

// One kind of work, per step of the steady state.
struct WorkTotal {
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
      const double part = ratio(charge.ms * count, charge.samples);
      sampled_ms += part;
      if (state == model::ThreadState::Running) running_ms += part;
      if (state == model::ThreadState::WaitingForCpu) queued_ms += part;
    }
  }

  Cost cost_of(double wall_ms) const {
    if (sampled_ms == 0) return {wall_ms};
    const double waiting_ms = std::max(sampled_ms - running_ms - queued_ms, 0.0);
    return Cost{running_ms, waiting_ms} * (wall_ms / sampled_ms);
  }
};

// How far the device is behind when the loop asks for a batch: the wait that it can hide.
double backlog_at_batches_ms(const Facts& facts) {
  const std::vector<double>& backlogs = facts.device->backlogs_at_batches_ms;
  if (!backlogs.empty()) return quantile(backlogs, kUsualBacklog);
  const Charges waits = facts.ledger.of(Work::LoaderWait);
  return total_ms(waits) - exposed_ms(waits);
}

// In the collectives that the loop calls itself, such as a barrier.
double own_collectives_ms(const Facts& facts) {
  return total_ms(facts.ledger.where([](const Charge& charge) {
    return charge.work == Work::Communication && charge.samples > 0;
  }));
}

class ScriptWriter {
 public:
  ScriptWriter(const Facts& facts, const Excerpt& excerpt, const std::vector<const Facts*>& peers)
      : facts_(facts), excerpt_(excerpt), peers_(peers) {}

  Script write() {
    choose_loaders();
    for (const Charge& charge : facts_.ledger.charges()) {
      if (charge.work == Work::Sampler && index_of(charge.loader) >= 0) {
        samplers_[index_of(charge.loader)].add(charge);
      } else if (index_of(charge.loader) < 0) {
        totals_[kind_of(bucket_of(charge.work, charge.evaluating))].add(charge);
      }
    }
    leave_out_waits_on_device();
    if (facts_.device) backlog_ms_ = backlog_at_batches_ms(facts_);
    walk();
    weigh_work();
    set_work_after_forks_apart();
    count_batches_of_passes();
    return std::move(script_);
  }

 private:
  std::vector<Move>& loop() { return script_.rank.loop; }

  void choose_loaders() {
    for (const model::Span& span : facts_.spans) {
      if (timeline::is_loader_span(span) && span.thread == facts_.steps.thread &&
          excerpt_.time.contains(span.start)) {
        loader_spans_.push_back(&span);
      }
    }
    for (const Loader& loader : facts_.loaders) {
      const bool is_read = std::any_of(loader_spans_.begin(), loader_spans_.end(), [&](auto* span) {
        return span->subject == loader.id && delivered_batch(*span);
      });
      if (!is_read || loader.fetches.empty()) continue;
      script_.loaders.push_back(&loader);
      script_.rank.loaders.push_back(costs_of(loader, facts_, excerpt_));
    }
  }

  // Negative for work that is not a replayed loader's.
  int index_of(int loader) const {
    for (int index = 0; index < std::ssize(script_.loaders); ++index) {
      if (script_.loaders[index]->id == loader) return index;
    }
    return -1;
  }

  // The rank that comes last shows what they take without a wait, which the replay brings about.
  double share_of_collectives_spent_waiting() const {
    const double own_ms = facts_.device ? 0 : own_collectives_ms(facts_);
    double least_ms = own_ms;
    for (const Facts* peer : peers_) least_ms = std::min(least_ms, own_collectives_ms(*peer));
    return ratio(own_ms - least_ms, own_ms);
  }

  void leave_out_waits_on_device() {
    const double own_ms = facts_.ledger.total(&Charge::collective_ms);
    double least_ms = own_ms;
    for (const Facts* peer : peers_)
      least_ms = std::min(least_ms, peer->ledger.total(&Charge::collective_ms));
    for (const Charge& charge : facts_.ledger.charges()) {
      if (charge.collective_ms > 0)
        totals_[kind_of(bucket_of(charge.work, charge.evaluating))].idle_ms -=
            charge.collective_ms * ratio(own_ms - least_ms, own_ms);
    }
  }

  void walk() {
    const std::vector<Nanos>& ends = facts_.steps.ends;
    auto step_end = std::upper_bound(ends.begin(), ends.end(), excerpt_.time.start);
    auto span = loader_spans_.begin();
    const double waiting = share_of_collectives_spent_waiting();
    for (const Segment& segment : facts_.segments) {
      const Interval time = segment.time.within(excerpt_.time);
      if (time.length() == 0) continue;
      for (; span != loader_spans_.end() && (*span)->start < time.end; ++span) add(**span);
      if (index_of(segment.phase.loader) < 0) {
        for (const auto& [bucket, share] : facts_.ledger.shares_in(segment)) {
          const double ms = share * to_ms(time.length());
          const bool meets = bucket == Bucket::Communication && segment.phase.is_gap();
          turn_[kind_of(bucket)] += meets ? (1 - waiting) * ms : ms;
          waited_ms_ += meets ? waiting * ms : 0;
        }
        evaluating_ = segment.phase.evaluating;
        if (segment.phase.work == Work::Backward) last_backward_ = segment.time;
      }
      for (; step_end != ends.end() && *step_end <= time.end; ++step_end) end_step();
    }
    end_turn();
  }

  void add(const model::Span& span) {
    const int index = index_of(span.subject);
    if (index < 0 || (span.kind == model::SpanKind::Batch && !delivered_batch(span))) return;
    end_turn();
    if (span.kind == model::SpanKind::LoaderStart) return loop().push_back({Act::StartPass, index});
    if (span.kind == model::SpanKind::LoaderEnd) return;
    if (const WorkTotal& sampler = samplers_[index]; sampler.ms > 0) {
      const double batches = facts_.per_step(script_.loaders[index]->batches);
      loop().push_back({Act::Work, kSamplerWork, sampler.cost_of(ratio(sampler.ms, batches))});
    }
    loop().push_back({Act::Take, index});
  }

  void end_step() {
    if (peers_.empty()) {
      if (script_.loaders.empty() || script_.loaders.front()->batches < facts_.steady.steps)
        end_turn();
      return;
    }
    // On the CPU, a backward pass holds the wait for the last rank to begin its own.
    const double waited_ms = facts_.device ? 0 : wait_for_peers_ms();
    turn_[kind_of(Bucket::Forward)] -= waited_ms;
    waited_ms_ += waited_ms;
    end_turn(true);
  }

  double wait_for_peers_ms() const {
    Nanos latest = last_backward_.start;
    for (const Facts* peer : peers_) {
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
    // A loop whose passes are not seen launches its work from some line or other.
    const bool is_unseen = facts_.steps.source == model::StepSource::Batch && !turn_.empty();
    const bool launches =
        facts_.device && (is_unseen || turn_[kind_of(Bucket::Forward)] > 0 ||
                          (evaluating_ && turn_.contains(kind_of(Bucket::Evaluation))));
    if (launches) loop().push_back({Act::AwaitDevice});
    for (const auto& [kind, ms] : turn_) {
      if (ms <= 0) continue;
      totals_[kind].in_excerpt_ms += ms;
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
    WorkTotal& own = totals_[model];
    const double waited_ms = waited_ms_ / excerpt_.steps;
    own.idle_ms = std::max(own.idle_ms - waited_ms, 0.0);
    if (own.sampled_ms > 0)
      own.sampled_ms = std::max(own.sampled_ms - waited_ms, own.running_ms + own.queued_ms);
    for (auto& [kind, total] : totals_) {
      if (total.in_excerpt_ms > 0 || total.idle_ms <= 0) continue;
      total.in_excerpt_ms = 1;
      if (facts_.device) loop().push_back({Act::AwaitDevice});
      loop().push_back({Act::Work, kind, {1}});
    }
    const double threads = team_size();
    for (Move& move : loop()) {
      if (move.act != Act::Work || move.subject == kSamplerWork) continue;
      const WorkTotal& total = totals_[move.subject];
      move.cost =
          total.cost_of(move.cost.cpu_ms * total.idle_ms * excerpt_.steps / total.in_excerpt_ms);
      move.is_model = move.subject == model;
      if (move.is_model || move.subject == kind_of(Bucket::Evaluation)) move.threads = threads;
    }
    if (facts_.device) weigh_launches();
  }

  // The process's CPU time beyond the training thread's is that of the model's other threads.
  double team_size() {
    const std::optional<double> cores = facts_.machine.trainer.cores;
    if (facts_.device || !cores) return 1;
    WorkTotal all;
    for (const Charge& charge : facts_.ledger.charges()) all.add(charge);
    const double others_ms = *cores * facts_.step_ms - all.cost_of(facts_.step_ms).cpu_ms;
    const double most = std::max<double>(facts_.setup.torch_threads, 1);
    return std::clamp(1 + ratio(others_ms, totals_[kind_of(Bucket::Forward)].running_ms), 1.0,
                      most);
  }

  void weigh_launches() {
    // A collective that no timing event marks looks like work, so the least busy device is right.
    double device_ms = facts_.device_ms();
    for (const Facts* peer : peers_) device_ms = std::min(device_ms, peer->device_ms());
    double weights = 0;
    for (const Move& move : loop()) weights += move.act == Act::Launch ? move.device_ms : 0;
    Move* await = nullptr;
    double exposed_ms = 0;
    for (Move& move : loop()) {
      if (move.act == Act::AwaitDevice) {
        await = &move;
        exposed_ms = 0;
      }
      exposed_ms += move.cost.total_ms();
      if (move.act != Act::Launch) continue;
      move.device_ms *= device_ms * excerpt_.steps / weights;
      // A loop that runs more than a turn ahead stays ahead, unless the device idled in this turn.
      if (await != nullptr && exposed_ms < kDrainingShare * move.device_ms)
        await->device_ms = std::max(backlog_ms_ - move.device_ms, 0.0);
    }
  }

  // After workers are forked, the loop must copy each page that it writes to.
  void set_work_after_forks_apart() {
    std::vector<double> turns_ms;
    for (const Move& move : loop()) {
      if (move.is_model) turns_ms.push_back(move.cost.total_ms());
    }
    const double usual_ms = median(turns_ms);
    std::vector<Move> moves;
    int turns_left = 0;
    for (Move move : loop()) {
      if (move.act == Act::StartPass && move.subject == 0) {
        const LoaderCosts& loader = script_.rank.loaders.front();
        turns_left = loader.workers > 0 && !loader.persistent ? kTurnsAfterFork : 0;
      }
      if (move.is_model && turns_left-- > 0 && move.cost.total_ms() > usual_ms) {
        const double usual = usual_ms / move.cost.total_ms();
        moves.push_back({Act::Work, kWorkAfterFork, move.cost * (1 - usual)});
        move.cost = move.cost * usual;
      }
      moves.push_back(move);
    }
    loop() = std::move(moves);
  }

  // Each pass ends just before the next begins, and the last one goes on into the first.
  void count_batches_of_passes() {
    std::map<int, int> batches;
    for (int round = 0; round < 2; ++round) {
      for (auto move = loop().rbegin(); move != loop().rend(); ++move) {
        if (move->act == Act::Take) ++batches[move->subject];
        if (move->act != Act::StartPass) continue;
        const int count = std::exchange(batches[move->subject], 0);
        move->batches = script_.loaders[move->subject]->abandons_passes() ? 0 : count;
      }
    }
    std::vector<Move> with_ends;
    for (const Move& move : loop()) {
      if (move.act == Act::StartPass) with_ends.push_back({Act::EndPass, move.subject});
      with_ends.push_back(move);
    }
    loop() = std::move(with_ends);
  }

  const Facts& facts_;
  const Excerpt& excerpt_;
  const std::vector<const Facts*>& peers_;
  Script script_;
  std::vector<const model::Span*> loader_spans_;
  std::map<int, WorkTotal> totals_;
  std::map<int, WorkTotal> samplers_;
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

Script write_script(const Facts& facts, const Excerpt& excerpt,
                    const std::vector<const Facts*>& peers) {
  return ScriptWriter(facts, excerpt, peers).write();
}

}  // namespace stoker::forecast
