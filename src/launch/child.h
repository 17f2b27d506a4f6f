#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"

namespace stoker::launch {

// Runs `work` in a forked child named `name`, whose exit code is what `work` returns, or 1 if it
// throws. Whatever goes wrong there cannot change the status that the user's job is given.
int start_child(const char* name, const std::function<int()>& work);

// For a helper that may outlive the job: an inherited pipe would keep its reader waiting.
void close_descriptors_except(std::initializer_list<int> kept);
void redirect_to_null(int fd);

// Returns the wait status. Kills the child if it has not ended within `patience`.
int wait_for_child(int pid, Nanos patience);

// Writes "stoker: message" to standard error.
void say(std::string_view message);

}  // namespace stoker::launch
