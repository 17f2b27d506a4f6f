#include <algorithm>

#include "timeline/hook/import.h"

namespace stoker::timeline {

// A worker notes the first state of every generator that it draws from. Two alike draw alike.
std::optional<Loader::RepeatedDraws> repeated_draws_of(const Loader& loader) {
  using enum Loader::Generator::Kind;
  std::map<std::pair<std::string, std::string>, std::set<std::int64_t>> workers_by_state;
  std::set<std::pair<std::pair<std::string, std::string>, std::string>> seen;
  Loader::RepeatedDraws found;
  for (const model::Process* worker : loader.workers) {
    for (const model::Note* note : worker->notes_on("generator")) {
      const std::string kind = note->text("kind");
      const Loader::Generator generator{note->text("name"), note->text("path"),
                                        kind == "numpy"   ? Numpy
                                        : kind == "torch" ? Torch
                                                          : Other};
      const std::pair state{generator.path + generator.name, note->text("state")};
      // A data set that seeds each item by its index ends alike only on the same items.
      if (!note->text("items").empty() && !seen.emplace(state, note->text("items")).second)
        continue;
      std::set<std::int64_t>& alike = workers_by_state[state];
      const bool is_first = alike.empty();
      const bool is_other_worker = alike.insert(note->integer("worker").value_or(0)).second;
      if (is_first) continue;
      (is_other_worker ? found.across_workers : found.across_epochs) = true;
      if (note->place()) found.seeded_at = note->place();
      if (std::ranges::count(found.generators, generator) == 0)
        found.generators.push_back(generator);
    }
  }
  return found.generators.empty() ? std::nullopt : std::optional(std::move(found));
}

}  // namespace stoker::timeline
