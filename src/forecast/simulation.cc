#include "forecast/simulation.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <utility>

namespace stoker::forecast {
namespace {

constexpr double kInstant = 1e-7;
constexpr double kNever = std::numeric_limits<double>::infinity();
constexpr int kMostRounds = 40;

// A thread's current piece of work: it waits, then reads, then computes.
struct Task {
  Cost left;
  double threads = 1;

  bool is_done() const { return left.total_ms() <= kInstant; }
  bool waits() const { return left.wait_ms > 0; }
  bool reads() const { return !waits() && left.storage_ms > 0; }
  bool computes() const { return !waits() && !reads() && left.cpu_ms > 0; }
  double& part() { return waits() ? left.wait_ms : reads() ? left.storage_ms : left.cpu_ms; }
};

struct Worker {
  Task task;
  bool fetching = false;
  std::deque<Cost> orders;
  int ready = 0;
};

// A loader at work.
class Feed {
 public:
  explicit Feed(const LoaderCosts& loader) : loader_(loader), workers_(loader.workers) { begin(0); }

  const LoaderCosts& loader() const { return loader_; }
  std::vector<Worker>& workers() { return workers_; }
  bool restarts() const { return !workers_.empty() && !loader_.persistent; }

  void begin(int batches) {
    for (Worker& worker : workers_) {
      worker = {};
      if (!restarts()) continue;
      worker.task.left = loader_.first_fetch;
      worker.task.left.wait_ms += loader_.ready_ms;
    }
    pass_length_ = batches;
    ordered_ = taken_ = 0;
    for (int i = 0; i < loader_.workers * loader_.prefetch; ++i) order();
  }

  void end() {
    for (Worker& worker : workers_) worker = {};
    ordered_ = taken_ = 0;
  }

  // Gives what is left for the loop itself to do, if the batch is there.
  bool take(Cost& own_work) {
    if (workers_.empty()) {
      own_work = next_fetch();
      return true;
    }
    if (ordered_ == taken_) {
      pass_length_ = 0;
      order();
    }
    Worker& worker = workers_[taken_ % workers_.size()];
    if (worker.ready == 0) return false;
    --worker.ready;
    ++taken_;
    // The worker's own threads hand the batch over, and take turns at the GIL with its next fetch.
    if (worker.fetching && worker.task.computes()) worker.task.left.wait_ms += loader_.receive_ms;
    order();
    own_work = {loader_.receive_ms};
    return true;
  }

  // Returns whether anything changed.
  bool settle() {
    bool changed = false;
    for (Worker& worker : workers_) {
      while (worker.task.is_done() && (worker.fetching || !worker.orders.empty())) {
        changed = true;
        worker.ready += worker.fetching;
        worker.fetching = !worker.orders.empty();
        if (!worker.fetching) break;
        worker.task.left = worker.orders.front();
        worker.task.left.cpu_ms += loader_.send_ms;
        worker.orders.pop_front();
      }
    }
    return changed;
  }

 private:
  Cost next_fetch() {
    return loader_.fetches.empty() ? Cost{} : loader_.fetches[fetched_++ % loader_.fetches.size()];
  }

  void order() {
    if (pass_length_ > 0 && ordered_ >= pass_length_) return;
    workers_[ordered_++ % workers_.size()].orders.push_back(next_fetch());
  }

  const LoaderCosts& loader_;
  std::vector<Worker> workers_;
  std::size_t fetched_ = 0;
  int pass_length_ = 0;
  int ordered_ = 0;
  int taken_ = 0;
};

// A rank at work.
struct Trainer {
  const Rank& rank;
  std::vector<Feed> feeds;
  Task task;
  Act doing = Act::Work;
  std::size_t next = 0;
  int meetings = 0;
  bool has_arrived = false;
  double device_free = 0;

  int rounds() const { return static_cast<int>(next / rank.loop.size()); }
};

class Simulation {
 public:
  explicit Simulation(const Pipeline& pipeline) : pipeline_(pipeline) {
    trainers_.reserve(pipeline.ranks.size());
    for (const Rank& rank : pipeline.ranks) {
      Trainer& trainer = trainers_.emplace_back(Trainer{rank});
      trainer.feeds.reserve(rank.loaders.size());
      for (const LoaderCosts& loader : rank.loaders) trainer.feeds.emplace_back(loader);
    }
  }

  // Times are sums over those rounds.
  Outcome run_rounds(int rounds) {
    totals_ = {};
    last_round_ += rounds;
    do {
      while (settle()) {
      }
    } while (!is_finished(trainers_.front()) && advance());

    return totals_;
  }

 private:
  // The other ranks may run one round ahead of the first.
  bool is_finished(const Trainer& trainer) const {
    return trainer.task.is_done() &&
           trainer.rounds() >= last_round_ + (&trainer != &trainers_.front());
  }

  bool settle() {
    bool changed = false;
    for (Trainer& trainer : trainers_) {
      while (trainer.task.is_done() && !is_finished(trainer) &&
             begin(trainer.rank.loop[trainer.next % trainer.rank.loop.size()], trainer)) {
        ++trainer.next;
        changed = true;
      }
      for (Feed& feed : trainer.feeds) changed |= feed.settle();
    }
    return changed;
  }

  // Returns false if the move must wait for another thread.
  bool begin(const Move& move, Trainer& trainer) {
    trainer.task = {};
    trainer.doing = move.act;
    switch (move.act) {
      case Act::Work: trainer.task = {move.cost, move.threads}; break;
      case Act::Take: return trainer.feeds[move.subject].take(trainer.task.left);
      case Act::StartPass:
      case Act::EndPass: turn_pass(move, trainer.feeds[move.subject], trainer.task); break;
      case Act::Launch:
        trainer.device_free = std::max(trainer.device_free, now_) + move.device_ms;
        break;
      case Act::AwaitDevice:
        trainer.task.left.wait_ms = std::max(trainer.device_free - move.device_ms - now_, 0.0);
        break;
      case Act::Meet: return meet(trainer);
    }
    return true;
  }

  static void turn_pass(const Move& move, Feed& feed, Task& task) {
    const LoaderCosts& loader = feed.loader();
    const bool starts = move.act == Act::StartPass;
    if (feed.restarts()) task.left = (starts ? loader.fork : loader.stop) * loader.workers;
    if (!starts) return feed.end();
    feed.begin(move.batches);
    // No batch is ordered until the last worker has been started.
    for (Worker& worker : feed.workers()) worker.task.left.wait_ms += task.left.total_ms();
  }

  bool meet(Trainer& trainer) {
    trainer.meetings += !trainer.has_arrived;
    trainer.has_arrived = std::any_of(trainers_.begin(), trainers_.end(), [&](const Trainer& each) {
      return each.meetings < trainer.meetings;
    });
    return !trainer.has_arrived;
  }

  // Moves on to the next moment at which a thread finishes a part of its task.
  bool advance() {
    busy_.clear();
    double computing = 0;
    double reading = 0;
    const auto count = [&](Task& task, bool is_loop) {
      if (task.is_done()) return;
      busy_.push_back({&task, is_loop});
      computing += task.computes() ? task.threads : 0;
      reading += task.reads();
    };
    for (Trainer& trainer : trainers_) {
      count(trainer.task, true);
      computing += trainer.doing == Act::AwaitDevice && !trainer.task.is_done();
      for (Feed& feed : trainer.feeds) {
        for (Worker& worker : feed.workers()) count(worker.task, false);
      }
    }
    const double share = std::min({1.0, pipeline_.cores / (computing + pipeline_.other_threads),
                                   pipeline_.quota_cores / computing});
    const double core_speed =
        speed_of_shared_cores(pipeline_, (computing + pipeline_.other_threads) * share);
    double span = kNever;
    for (Busy& each : busy_) {
      const Task& task = *each.task;
      if (task.reads()) each.speed = std::min(1.0, pipeline_.storage_lanes / reading);
      if (task.computes()) each.speed = share * core_speed / slowness(each, computing, share);
      span = std::min(span, each.task->part() / each.speed);
    }
    if (!std::isfinite(span)) return false;
    for (const Busy& each : busy_) {
      double& part = each.task->part();
      part = part - span * each.speed > kInstant ? part - span * each.speed : 0;
      if (each.task->is_done()) each.task->left = {};
    }
    account(span);
    return true;
  }

  struct Busy {
    Task* task;
    bool is_loop;
    double speed = 1;
  };

  double slowness(const Busy& each, double computing, double share) const {
    if (!each.is_loop) return 1;
    const double neighbours = std::min(computing * share - each.task->threads * share, 1.0);
    const double team = std::min(each.task->threads - 1, 1.0);
    return 1 + pipeline_.crowding * neighbours + pipeline_.team_penalty * team * (1 - share);
  }

  void account(double span) {
    now_ += span;
    totals_.step_ms += span;
    switch (trainers_.front().doing) {
      case Act::StartPass:
      case Act::Take:
      case Act::EndPass: totals_.input_ms += span; break;
      case Act::Meet: totals_.ranks_ms += span; break;
      default: break;
    }
  }

  const Pipeline& pipeline_;
  std::vector<Trainer> trainers_;
  std::vector<Busy> busy_;
  double now_ = 0;
  int last_round_ = 0;

  Outcome totals_;
};

// Enough for the first loader's queues to fill or empty twice over.
int rounds_to_settle(const Rank& rank) {
  if (rank.loaders.empty()) return 1;
  const auto takes = std::count_if(rank.loop.begin(), rank.loop.end(), [](const Move& move) {
    return move.act == Act::Take && move.subject == 0;
  });
  const LoaderCosts& loader = rank.loaders.front();
  const auto queued = loader.workers * std::min(loader.prefetch, 16);
  return std::min<int>(1 + 2 * queued / std::max<int>(takes, 1), kMostRounds);
}

}  // namespace

double speed_of_shared_cores(const Pipeline& pipeline, double busy_cpus) {
  const double whole_cores = pipeline.cores / pipeline.cpus_per_core;
  if (pipeline.cpus_per_core <= 1 || busy_cpus <= whole_cores) return 1;
  // The scheduler gives each thread a core of its own while there is one.
  const double shared_cores = std::min(busy_cpus - whole_cores, whole_cores);
  return (whole_cores + shared_cores * pipeline.gain_of_sharing) / busy_cpus;
}

Outcome simulate(const Pipeline& pipeline) {
  const auto is_idle = [](const Rank& rank) { return rank.loop.empty(); };
  if (pipeline.ranks.empty() || std::any_of(pipeline.ranks.begin(), pipeline.ranks.end(), is_idle))
    return {};
  const int rounds = rounds_to_settle(pipeline.ranks.front());
  Simulation simulation(pipeline);
  simulation.run_rounds(rounds);
  const Outcome sums = simulation.run_rounds(2 * rounds);
  const double steps = 2.0 * rounds * pipeline.steps;
  return {sums.step_ms / steps, sums.input_ms / steps, sums.ranks_ms / steps};
}

}  // namespace stoker::forecast
