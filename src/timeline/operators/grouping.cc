#include "timeline/operators/grouping.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "model/evidence/source.h"
#include "timeline/operators/catalogue.h"

namespace stoker::timeline {
namespace {

using model::Bucket;
using model::HostEvent;
using model::HostKind;

constexpr std::size_t kMostGroups = 1000;
constexpr std::size_t kMostKeys = 200'000;
constexpr std::string_view kMarker = "stoker::";

struct NameFacts {
  bool is_native = false;  // An operator of a library's, as opposed to a node or a label.
  bool is_worker = false;
  bool can_be_fused = false;
  bool is_backward = false;
  bool is_update = false;
  bool is_outside_model = false;
  std::optional<int> marker;
};

NameFacts facts_of(std::string_view name) {
  const bool is_node = name.starts_with("autograd::") || name.starts_with("torch::autograd::");
  const bool is_native = contains(name, "::") && !is_node;
  return {.is_native = is_native,
          .is_worker = is_native && !does_no_work_itself(name),
          .can_be_fused = can_be_fused(kind_of_operator(name)),
          .is_backward = is_node || name.ends_with("Backward") || name.ends_with("Backward0"),
          .is_update = name.starts_with("Optimizer."),
          .is_outside_model = name.starts_with("enumerate(DataLoader)") ||
                              name.starts_with("c10d::") || name.starts_with("gloo:") ||
                              name == "record_param_comms",
          .marker = name.starts_with(kMarker) ? parse_integer<int>(name.substr(kMarker.size()))
                                              : std::nullopt};
}

struct Origin {
  int marker = -1;
  std::optional<model::FrameId> frame;
  std::optional<model::NameId> module;

  auto operator<=>(const Origin&) const = default;
};

struct Key {
  model::NameId name = 0;
  std::optional<model::NameId> within;
  Bucket phase = Bucket::Forward;
  std::uint32_t operands = 0;
  Origin origin;

  auto operator<=>(const Key&) const = default;
};

struct Total {
  double calls = 0;
  double chained_calls = 0;
  Nanos time = 0;
  Nanos layout_time = 0;
  model::NumberType type = model::NumberType::Unknown;
};

// An event that has begun and not ended.
struct Open {
  Nanos end = 0;
  Key key;
  Total* total = nullptr;  // Which its time goes to.
  bool is_in_worker = false;
  bool is_outside_model = false;
};

struct Thread {
  std::vector<Open> open;
  int marker = -1;
  bool last_can_be_fused = false;
};

class Grouper {
 public:
  Grouper(const model::Trace& trace, Interval window, const OperatorContexts& marked)
      : trace_(trace), window_(window), marked_(marked) {
    for (const std::string& name : trace.names) names_.push_back(facts_of(name));
    for (const HostEvent& event : trace.host_events) add(event);
    for (const model::DeviceEvent& event : trace.device_events) add(event);
  }

  std::vector<model::OperatorGroup> groups() const {
    std::vector<std::pair<Key, Total>> sorted(totals_.begin(), totals_.end());
    std::ranges::stable_sort(sorted, std::greater(), [](auto& each) { return each.second.time; });
    std::vector<model::OperatorGroup> groups;
    std::map<std::pair<model::NameId, Bucket>, std::size_t> rests;
    for (const auto& [key, total] : sorted) {
      if (total.time <= 0) break;
      std::size_t index = groups.size();
      if (index < kMostGroups) {
        groups.push_back(group_for(key));
        groups.back().type = total.type;
      } else if (index = rests.try_emplace({key.name, key.phase}, index).first->second;
                 index == groups.size()) {
        groups.push_back(group_for({key.name, {}, key.phase}));
      }
      groups[index].calls += total.calls;
      groups[index].chained_calls += total.chained_calls;
      groups[index].ms += to_ms(total.time);
      groups[index].layout_ms += to_ms(total.layout_time);
    }
    return groups;
  }

 private:
  model::OperatorGroup group_for(const Key& key) const {
    model::OperatorGroup group{trace_.names[key.name], key.within ? trace_.names[*key.within] : "",
                               key.phase, trace_.operands[key.operands]};
    if (key.origin.frame) group.place = trace_.stacks.frames()[*key.origin.frame];
    if (key.origin.module) group.module = group.layer = trace_.names[*key.origin.module];
    if (const auto context = marked_.find(key.origin.marker); context != marked_.end()) {
      group.place = context->second.place;
      group.module = context->second.module;
      group.layer = context->second.layer;
    }
    return group;
  }

  void add(const HostEvent& event) {
    Thread& thread = threads_[event.thread];
    while (!thread.open.empty() && thread.open.back().end <= event.time.start)
      thread.open.pop_back();
    const NameFacts& name = names_[event.name];
    if (name.marker) {
      thread.marker = *name.marker;
      return;
    }
    Open open = thread.open.empty() ? Open{} : thread.open.back();
    if (event.kind == HostKind::Runtime) {
      if (open.total != nullptr) launched_by_[event.link] = open.total;
      return;
    }
    open.end = event.time.end;
    open.is_outside_model |= name.is_outside_model;
    if (!open.is_in_worker) enter(event, thread, open);
    thread.open.push_back(open);
  }

  void enter(const HostEvent& event, Thread& thread, Open& open) {
    const NameFacts& name = names_[event.name];
    Key& key = open.key;
    if (event.kind == HostKind::Module) key.origin.module = event.name;
    if (event.kind == HostKind::Python) note_frame(event.link, key.origin);
    if (name.is_update) key.phase = Bucket::Optimizer;
    if (event.kind != HostKind::Operator) return;
    if (name.is_backward) key.phase = Bucket::Backward;
    find_origin(event, thread.marker, key);
    const bool is_timed_here = trace_.device_events.empty();
    if (open.total != nullptr && is_timed_here) open.total->time -= event.time.length();
    open.total = nullptr;
    if (open.is_outside_model || !window_.contains(event.time.start) || totals_.size() > kMostKeys)
      return;
    // Most of these take a microsecond or two, and their shapes would tell nothing.
    const bool is_detailed = name.is_worker && key.phase != Bucket::Optimizer;
    const bool has_origin = name.is_worker || !name.is_native;
    open.total = &totals_[{event.name, is_detailed ? key.within : std::nullopt, key.phase,
                           is_detailed ? event.operands : 0, has_origin ? key.origin : Origin{}}];
    ++open.total->calls;
    open.total->time += is_timed_here ? event.time.length() : 0;
    if (name.is_native && !key.within) key.within = event.name;
    if (!name.is_worker) return;
    open.is_in_worker = true;
    open.total->chained_calls +=
        std::exchange(thread.last_can_be_fused, name.can_be_fused) && name.can_be_fused;
  }

  void note_frame(model::FrameId frame, Origin& origin) const {
    if (model::is_user_file(trace_.stacks.frames()[frame].file)) origin.frame = frame;
  }

  // A forward operator and its node in the backward pass have one sequence number.
  void find_origin(const HostEvent& event, int marker, Key& key) {
    if (key.phase == Bucket::Backward) {
      const auto forward = forward_origins_.find(event.sequence);
      if (names_[event.name].is_backward && forward != forward_origins_.end())
        key.origin = forward->second;
      return;
    }
    key.origin.marker = marker;
    const model::Stack stack = trace_.stacks.stack(event.link);
    if (const int user = model::innermost_user_frame(stack); user >= 0) {
      model::StackId id = event.link;
      for (int depth = static_cast<int>(stack.size()) - 1; depth > user; --depth)
        id = trace_.stacks.nodes()[id].caller;
      key.origin.frame = trace_.stacks.nodes()[id].frame;
    }
    if (event.sequence != 0) forward_origins_[event.sequence] = key.origin;
    // An optimizer may call a closure, which runs the forward pass inside its label.
    if (const auto context = marked_.find(marker); context != marked_.end()) {
      key.phase = context->second.updates ? Bucket::Optimizer : Bucket::Forward;
    } else if (key.origin.module) {
      key.phase = Bucket::Forward;
    }
  }

  void add(const model::DeviceEvent& event) {
    const auto total = launched_by_.find(event.correlation);
    if (total == launched_by_.end() || event.kind == model::DeviceKind::Collective ||
        crosses_the_bus(event.kind))
      return;
    const auto [kernel, is_new] = kernels_.try_emplace(event.name);
    const std::string& name = trace_.names[event.name];
    if (is_new) kernel->second = {type_of_kernel(name), only_changes_layout(name)};
    const auto [type, converts] = kernel->second;
    total->second->time += event.time.length();
    total->second->layout_time += converts ? event.time.length() : 0;
    if (!converts) total->second->type = std::max(total->second->type, type);
  }

  const model::Trace& trace_;
  Interval window_;
  const OperatorContexts& marked_;
  std::vector<NameFacts> names_;
  std::unordered_map<std::uint16_t, Thread> threads_;
  std::unordered_map<std::uint32_t, Origin> forward_origins_;
  std::unordered_map<std::uint32_t, Total*> launched_by_;
  std::unordered_map<model::NameId, std::pair<model::NumberType, bool>> kernels_;
  std::map<Key, Total> totals_;
};

}  // namespace

std::vector<model::OperatorGroup> group_operators(const model::Trace& trace, Interval window,
                                                  const OperatorContexts& marked) {
  return Grouper(trace, window, marked).groups();
}

}  // namespace stoker::timeline
