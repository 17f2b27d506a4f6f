#include "base/local_ranks.h"

#include <algorithm>
#include <cstdlib>

#include "base/pattern.h"
#include "base/text.h"

namespace stoker {
namespace {

std::optional<int> number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? std::nullopt : parse_integer<int>(text);
}

// Slurm writes "4(x2),3" for two nodes of four tasks and one of three.
std::optional<int> slurm_tasks() {
  static const Pattern part(R"((\d+)(?:\(x(\d+)\))?)");
  const char* text = std::getenv("SLURM_STEP_TASKS_PER_NODE");
  std::int64_t node = number_in("SLURM_NODEID").value_or(0);
  for (const auto& groups : part.all_groups_in(text == nullptr ? "" : text)) {
    node -= parse_integer<int>(groups[1]).value_or(1);
    if (node < 0) return parse_integer<int>(groups[0]);
  }
  return std::nullopt;
}

}  // namespace

// Launchers nest, as when Slurm starts one torchrun on each node, and the one with most decides.
std::optional<int> stated_local_ranks() {
  return std::max({number_in("LOCAL_WORLD_SIZE"), number_in("LOCAL_SIZE"),
                   number_in("OMPI_COMM_WORLD_LOCAL_SIZE"), number_in("MPI_LOCALNRANKS"),
                   slurm_tasks()});
}

}  // namespace stoker
