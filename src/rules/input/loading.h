#pragma once

#include "rules/rules.h"

namespace stoker::rules {

// What the rules about a loader have in common.

using LoadingLine = LoadingProfile::Line;

// A claim on `entries`, at the line where the loader's settings can be changed.
Claim claim_on_loader(Cause cause, const Input& input, Entries entries);
void show_pace(Claim& claim, const Input& input);
// Shows nothing unless some of the time is in named stages.
void show_stages(Claim& claim, const Loader& loader);
// A few lines of one function that together have most of loading, though none does alone.
std::vector<const LoadingLine*> lines_that_share_cost(const LoadingProfile& profile);
void show_spread(Claim& claim, const Loader& loader);
// What the script calls the data set that it gives this loader, or "dataset".
std::string variable_of_data_set(const Facts& facts, const Loader& loader);
// Moves the claim to `line`, and shows that line's share of loading.
void point_at(Claim& claim, const Facts& facts, const LoadingLine& line);
// The most that cheaper loading could save: the wait, and the CPU that the trainer was kept from.
inline double most_saved_ms(const Facts& facts, const Input& input) {
  return input.wait_ms + facts.cpu_wait_ms();
}

// Advises storing the line's result only where that cannot freeze an augmentation.
Fix cheaper_item_fix(const Facts& facts, const Input& input, const LoadingLine& line,
                     bool names_line = false);
// The best number of workers for the cores that there are, if it is more than the loader has.
std::optional<Fix> more_workers_fix(const Facts& facts, const Input& input);
// Offers more workers after the claim's own fixes, or says why they would not help.
void offer_more_workers(Claim& claim, const Facts& facts, const Input& input);
// Offers Stoker's own loader, if the time goes on reading and decoding files.
void offer_packing(Claim& claim, const Facts& facts, const Input& input);
// Advice to run `stoker data pack` on that folder.
Edit packing(Advice advice, const std::string& folder);

}  // namespace stoker::rules
