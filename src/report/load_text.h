#pragma once

#include <string>

#include "model/result/diagnosis.h"

// The load of a host and of processes, in words that `attach` and `top` share.
namespace stoker::report {

constexpr const char* kProcessHeadings =
    "      PID  ROLE              CPU  CPU WAIT    MEMORY       READ    WRITTEN";

std::string process_row(const model::ProcessSummary& process);
std::string describe_host(const model::HostSummary& host);

}  // namespace stoker::report
