#include "report/terminal.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "report/json.h"
#include "support/made_up_job.h"

namespace stoker::report {
namespace {

testing::Reported slow_job(const std::string& line) {
  testing::MadeUpJob job;
  job.run().sources["/job/train.py"].text[7] = line;
  for (int step = 0; step < 40; ++step) {
    job.learn();
    job.spend(30, testing::in_python(7));
  }
  return job.diagnose();
}

TEST(Terminal, ShowsTheVerdictTheLedgerAndTheLine) {
  EXPECT_EQ(to_terminal(slow_job("score = count(x)"), {.width = 80}, "run/report.json"),
            R"(stoker: SLOW  40 ms per step, 40 steps

  user code        30 ms  ███████████████       75%
  model            10 ms  █████                 25%

1. Your own code holds up the training loop: costs 30 ms per step
   train.py:7  score = count(x)
   - 30 ms per step on this line
   Fix: Do it for the whole batch in tensor operations, or do it less often.
        About 3.9x faster (2.9 to 5.0).

After the fix: the model's own computing would set the pace

The run's 2.6 s: start-up 1.0 s, warm-up 0.1 s, steps 1.5 s
Fine: logging, garbage collection, host load, the trend of the step time
Not measured: gpu (the model is on the CPU), data loading (the loop uses no
              DataLoader), the model's operators (only `stoker run` of this
              version looks inside the model)
Details: run/report.json
)");
}

TEST(Reports, TheJobsTextCannotDriveTheTerminal) {
  const testing::Reported diagnosis = slow_job("x = '\x1b]0;title\x07 \xff'");
  for (const std::string& text : {to_terminal(diagnosis, {}, ""), to_json(diagnosis)}) {
    EXPECT_TRUE(contains(text, "title"));
    EXPECT_EQ(text.find_first_of("\x1b\x07\xff"), std::string::npos);
  }
}

}  // namespace
}  // namespace stoker::report
