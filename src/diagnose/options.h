#pragma once

namespace stoker::diagnose {

enum class JobState { Over, Running };

struct Options {
  JobState state = JobState::Over;
  bool wants_timeline = false;  // It is large, so it is drawn only when asked for.
};

}  // namespace stoker::diagnose
