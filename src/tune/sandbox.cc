#include "tune/sandbox.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "tune/keeper.h"
#include "tune/sandbox/host.h"
#include "tune/sandbox/landlock.h"
#include "tune/sandbox/namespaces.h"
#include "tune/sandbox/overlay.h"
#include "tune/sandbox/own_network.h"

namespace stoker::tune {
namespace {

// Empty if a child is confined as promised: a file of Stoker's own is safe from its deleting it,
// Stoker is out of its reach, and it can still work in its own folder.
std::string fault_of(const Confinement& confinement) {
  const ScratchFolder kept;
  const ScratchFolder guarded;
  const std::string canary = guarded.path() + "/canary";
  const std::string proof = kept.path() + "/proof";
  write_new_file(canary, "");
  const int outsider = getpid();
  Keeper keeper(confinement, kept.path(), [&] {
    unlink(canary.c_str());
    if (confinement.has_gatekeeper && kill(outsider, SIGCONT) == 0)
      throw Error("seccomp does not hold");
    const Fd file(open(proof.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    if (!file) throw system_error("seccomp lets nothing through");
    return 0;
  });
  while (keeper.is_running()) sleep_for(kMillisecond);
  const std::string said = read_file(keeper.log()).value_or("");
  if (const std::size_t start = said.find(": "); start != std::string::npos)
    return std::string(trim(said.substr(start + 2)));
  const bool holds = exists(proof) && (confinement.files == Sandbox::None || exists(canary));
  return holds ? "" : fmt::format("{} does not hold", name_of(confinement.files));
}

// Tries it with and without what it can spare, and leaves it as it worked.
std::string fault_at_best(Confinement& confinement) {
  confinement.has_gatekeeper = true;
  confinement.has_own_network = confinement.closes_network;
  std::string fault = fault_of(confinement);
  if (fault.empty()) return fault;
  if (confinement.closes_network) {
    confinement.has_own_network = false;
  } else if (confinement.files != Sandbox::Landlock) {
    confinement.has_gatekeeper = false;
  } else {
    return fault;
  }
  return fault_of(confinement);
}

}  // namespace

std::string_view name_of(Sandbox sandbox) {
  return sandbox == Sandbox::Overlay    ? "overlay"
         : sandbox == Sandbox::Landlock ? "landlock"
                                        : "none";
}

ScratchFolder::ScratchFolder() {
  const char* parent = std::getenv("TMPDIR");
  path_ = fmt::format("{}/stoker-trial-XXXXXX",
                      parent != nullptr && parent[0] == '/' ? parent : "/tmp");
  if (mkdtemp(path_.data()) == nullptr) throw system_error(path_);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Confinement choose_confinement(bool allow_writes, bool allow_network) {
  Confinement confinement{.closes_network = !allow_network};
  if (allow_writes && allow_network) return confinement;
  if (!allow_network) confinement.host = describe_host();
  std::vector<std::string> faults;
  const auto works = [&](Sandbox files, bool must_cover_job) {
    confinement.files = files;
    confinement.must_cover_job = must_cover_job;
    faults.push_back(fault_at_best(confinement));
    return faults.back().empty();
  };
  // The last leaves the job's folder read-only, on a file system that no overlay can cover.
  if (!allow_writes && (works(Sandbox::Overlay, true) || works(Sandbox::Landlock, false) ||
                        works(Sandbox::Overlay, false))) {
    return confinement;
  }
  if (!allow_network && !works(Sandbox::None, false)) {
    throw Error(fmt::format(
        "trials run your real script, and here they cannot be kept from the network and from "
        "daemons ({}). If the script uploads, deletes and starts nothing that matters there, add "
        "--allow-network",
        faults.back()));
  }
  if (allow_writes) return confinement;
  throw Error(
      fmt::format("trials run your real script, and here they cannot be kept from changing your "
                  "files ({}; {}). "
                  "If the script overwrites and deletes nothing that you need, add --allow-writes",
                  faults[0], faults[1]));
}

void enter_sandbox(const Confinement& confinement, const std::string& kept) {
  if (confinement.has_own_network || confinement.files == Sandbox::Overlay) {
    const bool rootless =
        enter_namespaces(confinement.has_own_network ? CLONE_NEWNET | CLONE_NEWIPC : 0);
    if (confinement.files == Sandbox::Overlay) enter_overlay(confinement, rootless, kept);
  }
  if (confinement.has_own_network) {
    start_loopback(confinement.host);
    add_host_names(confinement.host, kept);
  } else if (confinement.closes_network) {
    // torchrun would give its ranks the host's name, which may need a name server.
    setenv("PET_LOCAL_ADDR", "127.0.0.1", 0);
  }
  if (confinement.files != Sandbox::Landlock) return;
  enter_landlock(kept);
  // Libraries cannot start without somewhere to write.
  for (const char* name : {"TMPDIR", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "MPLCONFIGDIR"})
    setenv(name, kept.c_str(), 1);
}

}  // namespace stoker::tune
