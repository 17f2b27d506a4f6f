#include "forecast/model_time.h"

#include "base/statistics.h"
#include "base/text.h"
#include "forecast/assumptions.h"
#include "ledger/account.h"

namespace stoker::forecast {
namespace {

using model::Bucket;
using model::ChangeModel;
using model::NumberType;
using model::OperatorGroup;
using model::OperatorKind;

// A group, as the changes so far have left it.
struct Row {
  const OperatorGroup* group;
  double ms = group->ms;
  double calls = group->calls;
  double size = 1;  // Of its operands, against what was recorded.
  NumberType type = group->type;
};

class ModelTime {
 public:
  ModelTime(const ledger::Facts& facts, const model::Account& account)
      : facts_(facts), account_(account), factors_(facts.device ? kOnGpu : kOnCpu) {
    for (const OperatorGroup& group : account.groups) rows_.push_back({&group});
  }

  void apply(const ChangeModel& change) {
    using enum ChangeModel::How;
    if (change.how == SparseEmbedding) return use_sparse_gradients(change.amount);
    if (change.how == FuseOptimizer) return fuse_updates();
    if (change.how == KeepActivations) return keep_activations();
    for (Row& row : rows_) {
      if (change.how == KeepMemory) row.ms *= 1 - change.amount;
      if (row.group->phase == Bucket::Optimizer) continue;
      if (change.how == CutPadding) cut_padding(row, change.amount);
      if (change.how == FuseAttention && row.group->is_on_scores) fuse_attention(row);
      if (change.how == Precision) change_type(row, change.type);
      if (change.how == ChannelsLast) use_channels_last(row);
      if (change.how == AlignShapes && misaligned_size(*row.group)) align(row);
      if (change.how == Autotune && row.group->kind == OperatorKind::Convolution)
        scale(row, kAutotuned);
      if (change.how == Compile || change.how == FuseByHand) fuse_chains(row);
    }
    if (change.how == Compile) added_ms_ += change.amount;
  }

  double saved_ms() const {
    double saved = -added_ms_;
    double launches = 0;
    double launches_before = 0;
    for (const Row& row : rows_) {
      saved += row.group->ms - row.ms;
      launches += row.calls;
      launches_before += row.group->calls;
    }
    if (!facts_.device) return saved;
    // The host's work that the device hides today must still be done.
    const double in_model_ms = facts_.ledger.total(
        [](const ledger::Charge& each) { return is_model_work(each.work) ? each.ms : 0; });
    const double hidden_ms = facts_.ledger.total([](const ledger::Charge& each) {
      const Bucket bucket = ledger::bucket_of(each.work, each.evaluating);
      const bool is_own = bucket == Bucket::UserCode || bucket == Bucket::Logging ||
                          bucket == Bucket::Gc || bucket == Bucket::Checkpoint;
      return is_own ? each.ms - each.idle_ms() : 0;
    });
    // The more the device waits for launches, the less of the host's time is a wait for the device.
    const double gaps_ms = facts_.ledger.total(&ledger::Charge::launch_ms);
    const double at_work = std::min(gaps_ms / (threshold::kMostly * facts_.step_ms), 1.0);
    const double launching_ms =
        std::max(std::min(launches_before * kLaunchMs, in_model_ms) - gaps_ms,
                 at_work * (in_model_ms - gaps_ms)) *
        ratio(launches, launches_before);
    return std::min(saved, std::max(account_.ms - launching_ms - hidden_ms, 0.0));
  }

 private:
  // A call costs something however little it does.
  void scale(Row& row, double factor) const {
    const double floor_ms = std::min(row.ms, row.calls * factors_.call_ms);
    row.ms = floor_ms + (row.ms - floor_ms) * factor;
  }

  double streaming_ms(double bytes) const {
    return account_.peak ? ratio(1000 * bytes, factors_.of_bandwidth * account_.peak->bytes) : 0;
  }

  void cut_padding(Row& row, double left) const {
    const std::optional<timeline::Padding>& padding = facts_.survey.padding;
    if (!padding || !follows_length(*row.group, *padding)) return;
    const bool is_square = row.group->is_on_scores || row.group->kind == OperatorKind::Attention;
    const double factor = is_square ? left * left : left;
    row.size *= factor;
    scale(row, factor);
  }

  void fuse_attention(Row& row) const {
    const OperatorGroup& group = *row.group;
    if (group.kind != OperatorKind::Product) {
      row.ms *= factors_.fused_scores;
      row.calls = row.size = 0;
    } else if (facts_.device && account_.peak && group.flops) {
      row.ms = std::min(row.ms, ratio(1000 * row.size * *group.flops,
                                      kFusedShareOfPeak * account_.peak->flops(row.type)));
    } else {
      row.ms *= factors_.fused_products;
    }
  }

  void change_type(Row& row, NumberType type) const {
    const OperatorGroup& group = *row.group;
    const NumberType before = row.type;
    const bool narrows = before == NumberType::Float64
                             ? type == NumberType::Float32
                             : before != NumberType::Unknown && before < type && !is_half(before);
    if (!narrows) return;
    row.type = type;
    if (before == NumberType::Float64 && !multiplies_matrices(group.kind)) return scale(row, 0.5);
    if (!multiplies_matrices(group.kind)) {
      if (is_half(type) && can_be_fused(group.kind)) scale(row, factors_.in_half(group.kind));
      return;
    }
    const double narrowing = type == NumberType::Tf32 ? 1 : 0.5;
    const double gain =
        account_.peak ? ratio(account_.peak->flops(type), account_.peak->flops(before)) : 0;
    const double moving_ms = std::min(streaming_ms(row.size * group.bytes.value_or(0)), row.ms);
    if (gain == 0) return scale(row, before == NumberType::Float64 ? 0.5 : 1);
    // A convolution on a CPU, and a call of unknown size, do not reach the gain of a large product.
    const double reached = group.kind != OperatorKind::Product || !group.flops
                               ? std::min(gain, factors_.most_gain(group.kind))
                               : gain * factors_.of_gain;
    scale(row, ratio(moving_ms * narrowing + (row.ms - moving_ms) / reached, row.ms));
    if (is_half(type) && group.phase == Bucket::Forward) add_casts(row);
  }

  // The weights go down in the forward pass and their gradients come back, as do some inputs.
  void add_casts(Row& row) const {
    constexpr double kBytesEachWay = 6;
    double elements = 0;
    for (const model::Operand& each : row.group->operands) {
      if (each.shape.size() < 2) continue;
      const bool is_weight = &each == &row.group->operands.back() || (&each)[1].shape.size() < 2;
      elements += each.elements() * (is_weight ? 1 : kInputsCast * row.size) /
                  (each.elements() < kCachedElements ? kGainOfCache : 1);
    }
    row.ms += streaming_ms(2 * kBytesEachWay * elements * row.group->calls) +
              row.group->calls * factors_.cast_ms;
    row.calls += row.group->calls * kCastsPerProduct;
  }

  void use_channels_last(Row& row) const {
    const OperatorGroup& group = *row.group;
    const bool is_on_pictures = std::ranges::any_of(
        group.operands, [](const model::Operand& each) { return each.shape.size() == 4; });
    if (facts_.device) {
      row.ms *= 1 - ratio(group.layout_ms, group.ms);
    } else if (is_on_pictures && group.kind == OperatorKind::Convolution) {
      const double reordering_ms = kReorderings * streaming_ms(group.bytes.value_or(0));
      scale(row, std::max(1 - ratio(reordering_ms, group.ms), kLeastOfConvolution));
    } else if (is_on_pictures && group.kind == OperatorKind::Pooling) {
      scale(row, kPoolingChannelsLast);
    } else if (is_on_pictures && group.kind == OperatorKind::Normalisation) {
      scale(row, kNormalisingChannelsLast);
    }
  }

  void align(Row& row) const {
    const double best_ms =
        account_.peak ? ratio(1000 * row.size * row.group->flops.value_or(0),
                              threshold::kUsualShareOfPeak * account_.peak->flops(row.type))
                      : 0;
    row.ms = std::min(row.ms, std::max(best_ms, row.ms / threshold::kMisalignedSlowness));
  }

  // The first of a chain still reads and writes memory. Random numbers take as long as before.
  void fuse_chains(Row& row) const {
    const OperatorGroup& group = *row.group;
    if (!can_be_fused(group.kind) || contains(group.name, "bernoulli") ||
        (has_modules_ && group.module.empty()))
      return;
    // The compiler leaves PyTorch's recurrent layers as they are.
    if (group.within == "aten::gru" || group.within == "aten::lstm" || group.layer == "GRU" ||
        group.layer == "LSTM" || group.layer == "RNN")
      return;
    const double chained = ratio(group.chained_calls, group.calls);
    const bool is_light =
        group.kind == OperatorKind::Elementwise || group.kind == OperatorKind::Copy;
    row.ms *= 1 - chained * (is_light ? factors_.saved_by_fusing : kSavedInReductions);
    row.calls *= 1 - chained;
  }

  void keep_activations() {
    const auto time_in = [&](Bucket phase) {
      double ms = 0;
      for (const Row& row : rows_) ms += row.group->phase == phase ? row.ms : 0;
      return ms;
    };
    const double share = facts_.survey.checkpointed_share;
    // The graph shows no recomputation, so an estimate has spread it over everything.
    const bool is_measured = account_.basis == model::Basis::Measured;
    const double left =
        is_measured
            ? 1 - std::min(ratio(share * time_in(Bucket::Forward), time_in(Bucket::Backward)),
                           threshold::kMostly)
            : 3 / (3 + share);
    for (Row& row : rows_) {
      if (is_measured ? row.group->phase == Bucket::Backward
                      : row.group->phase != Bucket::Optimizer)
        row.ms *= left;
    }
  }

  // `spared` is the share of all the parameters that no longer needs an update.
  void use_sparse_gradients(double spared) {
    updated_share_ = 1 - spared;
    for (Row& row : rows_) {
      const OperatorGroup& group = *row.group;
      if (group.phase == Bucket::Optimizer) row.ms *= updated_share_;
      if (group.phase == Bucket::Backward && group.kind == OperatorKind::Embedding)
        row.ms *= updated_share_;
    }
    added_ms_ += facts_.survey.tables.size() * factors_.sparse_update_ms;
  }

  void fuse_updates() {
    double before_ms = 0;
    for (const Row& row : rows_) before_ms += row.group->phase == Bucket::Optimizer ? row.ms : 0;
    double after_ms = facts_.survey.optimizers.empty() ? before_ms / threshold::kUnfusedTraffic : 0;
    for (const timeline::OptimizerFacts& each : facts_.survey.optimizers) {
      if (!each.can_fuse || each.is_fused) return;
      after_ms += factors_.fused_update *
                      streaming_ms(updated_share_ * ledger::bytes_of_fused_update(each)) +
                  each.tensors * factors_.call_ms;
    }
    const double left = after_ms > 0 ? std::min(ratio(after_ms, before_ms), 1.0) : 1;
    for (Row& row : rows_) {
      if (row.group->phase != Bucket::Optimizer) continue;
      row.ms *= account_.peak ? left : 1 / threshold::kUnfusedTraffic;
      row.calls = std::min(row.calls, 1.0);
    }
  }

  const ledger::Facts& facts_;
  const model::Account& account_;
  const OperatorFactors& factors_;
  std::vector<Row> rows_;
  // Then what lies outside them is no part of what would be compiled.
  bool has_modules_ = std::ranges::any_of(
      account_.groups, [](const OperatorGroup& each) { return !each.module.empty(); });
  double added_ms_ = 0;
  double updated_share_ = 1;
};

}  // namespace

double saved_in_model_ms(const ledger::Facts& facts, const std::vector<ChangeModel>& changes) {
  if (!facts.account || changes.empty()) return 0;
  std::vector<ChangeModel> ordered = changes;
  std::ranges::stable_sort(ordered, {}, &ChangeModel::how);
  ModelTime time(facts, *facts.account);
  for (std::size_t i = 0; i < ordered.size(); ++i) {
    if (i == 0 || ordered[i].how != ordered[i - 1].how) time.apply(ordered[i]);
  }
  return time.saved_ms();
}

std::optional<ChangeModel> best_precision(const ledger::Facts& facts) {
  if (!facts.account) return std::nullopt;
  const model::Account& account = *facts.account;
  const auto time_in = [&](std::initializer_list<NumberType> types) {
    return account.total_ms([&](const OperatorGroup& each) {
      return each.phase != Bucket::Optimizer && std::ranges::count(types, each.type) > 0;
    });
  };
  const auto to = [](NumberType type) { return ChangeModel{ChangeModel::How::Precision, 0, type}; };
  if (time_in({NumberType::Float64}) > threshold::kProblem * account.ms)
    return to(NumberType::Float32);
  // What autocast has left in float32 is meant to stay so.
  const bool is_mixed = std::ranges::any_of(account.groups, [](const OperatorGroup& each) {
    return multiplies_matrices(each.kind) && is_half(each.type);
  });
  if (is_mixed || !account.peak || time_in({NumberType::Float32, NumberType::Tf32}) == 0)
    return std::nullopt;
  if (account.peak->bfloat16 > account.peak->float32) return to(NumberType::Bfloat16);
  return account.peak->float16 > 0 ? std::optional(to(NumberType::Float16)) : std::nullopt;
}

double share_in_faults(const ledger::Facts& facts) {
  const std::optional<timeline::Allocations>& seen = facts.survey.allocations;
  if (facts.is_on_device() || !seen || !facts.account) return 0;
  // The kernel's time goes to other things too, so no more is counted than the faults can explain.
  return std::min({1 - std::pow(1 - seen->system_share, kFaultsBeyondKernel),
                   ratio(seen->faults * threshold::kLongestFaultMs, facts.account->ms),
                   kMended.share});
}

double compile_seconds(const model::Account& account) {
  double calls = 0;
  for (const OperatorGroup& each : account.groups)
    calls += each.kind < OperatorKind::Compiled ? each.calls : 0;
  return kCompileSeconds + kCompileSecondsPerCall * calls;
}

bool follows_length(const OperatorGroup& group, const timeline::Padding& padding) {
  if (group.name.empty()) return true;  // An assumed account has no shapes.
  // Frames pass through strided layers, after which their count cannot be recognised.
  if (!padding.is_tokens) return group.kind != OperatorKind::Embedding;
  if (group.kind == OperatorKind::Embedding && group.phase == Bucket::Backward) return false;
  const auto has_sequences = [&](const model::Operand& operand) {
    return std::ranges::any_of(padding.sizes, [&](const auto& size) {
      const auto [rows, length] = size;
      return std::ranges::any_of(operand.shape, [&, rows = rows, length = length](auto each) {
        // A language model drops one position to line its labels up.
        return each == rows * length || each == rows * (length - 1) ||
               (operand.shape.size() > 2 && (each == length || each == length - 1));
      });
    });
  };
  return std::ranges::any_of(group.operands, has_sequences) ||
         (group.output && has_sequences(*group.output));
}

}  // namespace stoker::forecast
