#pragma once

#include <optional>
#include <string>

#include "diagnose/rules/rules.h"

// What the rules about a loader's wait have in common.
namespace stoker::diagnose::rules {

struct WorkerPlan {
  int workers = 0;
  double saved_ms = 0;  // Per step, at most.
};

// The best number of workers for the cores that there are, if it is more than the loader has.
std::optional<WorkerPlan> plan_more_workers(const Input& input);
model::Fix more_workers_fix(const Input& input, const WorkerPlan& plan);

// Offers more workers after the finding's own fixes, or says why they would not help.
void offer_more_workers(const Input& input, model::Finding& finding);

// Advises storing the line's result only where that cannot freeze an augmentation.
model::Fix cheaper_item_fix(const Input& input, const LoadingProfile::Line& line);

// The most that cheaper loading could save: the wait, and the CPU that the trainer was kept from.
double most_saved_ms(const Input& input);
double trainer_cpu_wait_ms(const Training& training);

// A finding that charges for the wait, placed at the line that makes the loader.
model::Finding wait_finding(std::string cause, std::string title, const Input& input);

// "a batch takes 60 ms to load, 98% of it on the CPU, and 19 ms to use".
std::string describe_pace(const Input& input);

// Moves the finding to `line`, and says what share of loading that line has.
void point_at(const LoadingProfile::Line& line, const Input& input, model::Finding& finding);

// The costliest line of loading, if there are enough samples to say.
const LoadingProfile::Line* costliest_line(const Loader& loader);

}  // namespace stoker::diagnose::rules
