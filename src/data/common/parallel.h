#pragma once

#include <cstddef>
#include <functional>
#include <thread>

namespace stoker::data {

// The cores that this process may run on.
int usable_cores();

// Threads for work that waits for storage as well as for a core.
int reading_threads();

// This process's share of the cores, among the ranks on its host, and no more than is of use.
int default_loader_threads();

// A thread that takes none of the process's signals.
std::thread start_thread(std::function<void()> work);

// Calls `work` for each index below `count`. After a failure it starts no more, and throws that of
// the lowest index.
void for_each_index(std::size_t count, int threads, const std::function<void(std::size_t)>& work);

}  // namespace stoker::data
