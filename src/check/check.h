#pragma once

#include "model/result/machine.h"
#include "probe/gpu/gpus.h"

// Is this machine fit to train on?
namespace stoker::check {

using Checks = std::vector<model::Check>;

// Returns within five seconds, whatever hangs. Throws Error if `data` does not exist.
Checks check_machine(const std::optional<std::string>& data);

Checks check_gpus(const std::optional<probe::GpuInventory>& inventory,
                  const probe::GpuReadings& readings);
// `earlier` and `later` are readings of the host, a moment apart.
Checks check_host(const model::HostUsage& earlier, const model::HostUsage& later);
Checks check_environment(const std::optional<probe::GpuInventory>& inventory, double cores);

// Each of these pairs is work for a child process that may hang, and the reading of what it
// printed.
void ask_python(bool tries_gpus);
Checks check_frameworks(const std::string& answers,
                        const std::optional<probe::GpuInventory>& inventory);
void measure_storage(const std::string& path);
Checks check_storage(const std::string& path, const std::string& answers,
                     model::Reading available_bytes);

}  // namespace stoker::check
