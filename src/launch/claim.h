#pragma once

#include <optional>
#include <string>

// Who may record in a run's folder. Claims are files, each made by the first to ask, so they need
// no locks and hold between hosts.
namespace stoker::launch {

// Returns the value of whoever came first, which may be `value`. Throws Error if it cannot write.
std::string agree_on(const std::string& folder, const std::string& name, const std::string& value);
bool has_been_agreed(const std::string& folder, const std::string& name);

// Whether the folder is `job`'s, now or already.
bool claim_for_job(const std::string& folder, const std::string& job);
bool is_claimed(const std::string& folder);

// False if another process has had this place in the job.
bool claim_place(const std::string& folder, const std::string& place);
bool has_other_tasks(const std::string& folder);

// The folder is free again once its last place has been given up.
void give_up_place(const std::string& folder, const std::string& place);

}  // namespace stoker::launch
