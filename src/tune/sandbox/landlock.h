#pragma once

#include <string>

namespace stoker::tune {

// Denies this process and its children every write, creation and deletion outside `kept`, except to
// devices and in /dev/shm, which loaders need and the gatekeeper guards. Throws Error if the kernel
// cannot enforce that.
void enter_landlock(const std::string& kept);

}  // namespace stoker::tune
