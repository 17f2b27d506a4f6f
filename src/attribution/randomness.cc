#include "attribution/randomness.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace stoker::attribution {
namespace {

bool suggests_chance(std::string_view name) {
  const NameWords words(name);
  return words.has({"rng", "prng", "aug", "augs", "uuid", "secrets", "urandom", "kornia"}) ||
         words.has_start({"rand", "augment", "autoaug", "specaug", "jitter", "shuffl", "nois",
                          "epoch", "albument", "audiomentation"});
}

bool draws_by_name(const Name& name) {
  return NameWords(name.last()).has({"uniform",     "normal",      "gauss",     "choice",
                                     "choices",     "sample",      "bernoulli", "multinomial",
                                     "dropout",     "integers",    "poisson",   "beta",
                                     "permutation", "exponential", "binomial",  "gamma",
                                     "laplace",     "masking",     "elastic",   "cutmix",
                                     "mixup"});
}

bool is_built_in(const Name& name) {
  return name.is({"len",   "range", "int",       "float",      "str",    "bool",  "list",   "tuple",
                  "dict",  "set",   "min",       "max",        "sum",    "abs",   "sorted", "zip",
                  "map",   "open",  "enumerate", "isinstance", "round",  "super", "ord",    "chr",
                  "bytes", "any",   "all",       "reversed",   "divmod", "pow"});
}

// Follows the calls in a piece of code through the user's files.
class CallFollower {
 public:
  explicit CallFollower(const Program& program) {
    for (const auto& [file, source] : program.sources()) {
      const Script& script = program.script(file);
      for (const Statement& each : script.statements()) {
        const Names names = script.names_in(each.first, each.last);
        if (!each.defines.empty()) {
          meanings_.emplace(each.defines,
                            Meaning{&script, script.names_in(each.first, each.end), true});
        } else if (!names.empty() && names[0].is_assigned && names[0].first() == each.keyword) {
          meanings_.emplace(names[0].last(), Meaning{&script, {names.subspan(1)}, false});
        }
      }
    }
  }

  // `imports_may_draw` says whether to distrust functions whose source is not to hand.
  bool may_draw(const Script& script, Names names, bool imports_may_draw) {
    followed_.clear();
    imports_may_draw_ = imports_may_draw;
    return follow(script, names);
  }

 private:
  struct Meaning {
    const Script* script;
    Names names;
    bool is_definition;
  };

  static constexpr std::size_t kMostNamesFollowed = 200;

  bool follow(const Script& script, Names names) {
    return std::any_of(names.begin(), names.end(), [&](const Name& name) {
      if (suggests_chance(name.path) || suggests_chance(script.package_of(name.first())))
        return true;
      if (!name.is_called) return false;
      if (draws_by_name(name)) return true;
      const bool is_bare = name.first() == name.path;
      const bool is_own = name.path == "self." + std::string(name.last());
      if (meanings_.contains(name.last())) return follow_name(name.last(), !is_bare && !is_own);
      return is_own || (is_bare && !is_built_in(name) && imports_may_draw_);
    });
  }

  bool follow_name(std::string_view name, bool is_method) {
    if (!followed_.insert(name).second) return false;
    if (followed_.size() > kMostNamesFollowed) return true;
    const auto [first, last] = meanings_.equal_range(name);
    return std::any_of(first, last, [&](const auto& entry) {
      const Meaning& meaning = entry.second;
      if (meaning.is_definition) return follow(*meaning.script, meaning.names);
      // A callable that was passed in, as `self.transform = transform`, could be anything.
      const bool is_made =
          std::any_of(meaning.names.begin(), meaning.names.end(), std::mem_fn(&Name::is_called));
      return !is_method && (!is_made || follow(*meaning.script, meaning.names));
    });
  }

  std::multimap<std::string_view, Meaning> meanings_;
  std::set<std::string_view> followed_;
  bool imports_may_draw_ = true;
};

// All of a function that can run before its `line` has run for the last time.
Names names_leading_to(const Script& script, int line) {
  int first = line;
  int last = line;
  for (const Statement* each : script.statements_around(line)) {
    first = each->first;
    last =
        std::max(last, each->keyword == "for" || each->keyword == "while" ? each->end : each->last);
  }
  return script.names_in(first, last);
}

}  // namespace

Randomness randomness_at(const model::Stack& fetch_stack, const Program& program,
                         std::optional<bool> draws_random) {
  CallFollower follower(program);
  const bool draws = draws_random.value_or(true);
  bool draws_afterwards = false;
  bool reached_user = false;
  for (const model::Frame* frame : fetch_stack) {
    if (!model::is_user_file(frame->file)) {
      // A library's pipeline may have run a random stage before it called the user's.
      const bool is_pytorchs_own =
          contains(frame->file, "torch/utils/data/") || model::is_hook_file(frame->file);
      if (suggests_chance(model::import_path(frame->file)) || suggests_chance(frame->function) ||
          (!reached_user && !is_pytorchs_own && draws))
        return Randomness::Possible;
      continue;
    }
    reached_user = true;
    const Script& script = program.script(frame->file);
    if (script.statements().empty() || suggests_chance(frame->function) ||
        follower.may_draw(script, names_leading_to(script, frame->line), draws))
      return Randomness::Possible;
    draws_afterwards |= follower.may_draw(script, script.names_around(frame->line), false);
  }
  if (!reached_user) return Randomness::Possible;
  if (draws_afterwards) return Randomness::OnlyAfterwards;
  return draws_random == true ? Randomness::Possible : Randomness::None;
}

}  // namespace stoker::attribution
