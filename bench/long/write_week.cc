// Writes the recording of an imaginary week-long job, for long_runs.py.
#include <sys/resource.h>

#include <cstdlib>
#include <iostream>

#include "support/long_job.h"

int main(int count, char** words) {
  if (count != 5) {
    std::cerr << "usage: write_week FILE RANKS stall|growth DAYS\n";
    return 2;
  }
  constexpr stoker::Nanos kDay = stoker::kSecond * 24 * 3600;
  stoker::testing::LongJob job{std::atoi(words[4]) * kDay, 5 * kDay, kDay / 24 / 60,
                               std::atoi(words[2]), 4};
  if (std::string_view(words[3]) == "growth") {
    job.slows_at = job.length;
    job.step_grows_by = 60 * stoker::kMillisecond;
    job.leaks_bytes = 20e9;
  }
  stoker::testing::record(job, words[1]);
  rusage used{};
  getrusage(RUSAGE_SELF, &used);
  std::cout << "the writer's peak memory was " << used.ru_maxrss / 1000 << " MB\n";
}
