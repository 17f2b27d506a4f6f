#pragma once

#include <map>
#include <string>
#include <vector>

#include "launch/hook_folder.h"
#include "launch/signals.h"

namespace stoker::launch {

struct StartedJob {
  int pid = 0;
  int exec_errno = 0;  // Not 0 if the command could not be run.
};

// Starts the command with this process's descriptors, its environment and `environment`, and
// the hook put first on PYTHONPATH.
StartedJob start_job(const std::vector<std::string>& command,
                     const std::map<std::string, std::string>& environment, const HookFolder& hook,
                     const BlockedSignals& signals);

// Turns this process into the command. Returns an exit code only if that fails.
int become_job(const std::vector<std::string>& command);

// Says why the command could not be run, and returns the code that a shell would.
int complain_of_command(const std::string& name, int exec_errno);

}  // namespace stoker::launch
