// Writes the recording of an imaginary week-long job, for long_runs.py.
#include <cstdlib>
#include <iostream>

#include "support/long_job.h"

int main(int count, char** words) {
  if (count != 3) {
    std::cerr << "usage: write_week FILE RANKS\n";
    return 2;
  }
  constexpr stoker::Nanos kDay = stoker::kSecond * 24 * 3600;
  stoker::testing::record({7 * kDay, 5 * kDay, kDay / 24 / 60, std::atoi(words[2]), 4}, words[1]);
}
