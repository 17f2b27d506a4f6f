#pragma once

#include <string>

namespace stoker::tune {

// Denies this process and its children every write, creation and deletion outside `kept`, except to
// devices and in /dev/shm, which loaders need. Throws Error if the kernel cannot enforce that.
void enter_landlock(const std::string& kept);

// A file in /dev/shm that a job could change and that is no library's passing buffer; else empty.
std::string users_file_in_shared_memory();

}  // namespace stoker::tune
