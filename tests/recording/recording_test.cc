#include <gtest/gtest.h>

#include "base/error.h"
#include "base/text.h"
#include "diagnose/diagnose.h"
#include "recording/chunks.h"
#include "recording/reader.h"
#include "recording/writer.h"
#include "report/json.h"
#include "support/made_up_job.h"
#include "support/scratch.h"

namespace stoker::recording {
namespace {

using testing::MadeUpJob;
using testing::Scratch;

model::Run slow_run() {
  MadeUpJob job;
  job.source("x = 1\n");
  job.loader(1, 1, {{"length", "1000"}});
  for (int step = 0; step < 30; ++step) {
    job.fetch_in_worker(0, 30, {testing::in_fetch(1)});
    job.batch(20);
    job.learn();
  }
  return job.run();
}

std::string write(const Scratch& scratch, model::Run run) {
  Writer(scratch.path("run")).flush(run);
  return scratch.path("run");
}

std::string refusal_of(const std::string& path) {
  try {
    read(path);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST(Chunks, AnySpansComeBackAsTheyWere) {
  std::mt19937_64 random(9);
  const auto number = [&] { return static_cast<std::int64_t>(random()) >> (3 + random() % 60); };
  std::vector<model::Span> spans(500);
  for (model::Span& span : spans) {
    span = {model::SpanKind::Fetch,
            static_cast<std::uint16_t>(number()),
            static_cast<int>(number()),
            static_cast<int>(number()),
            number(),
            number(),
            number(),
            number(),
            number()};
  }
  std::vector<model::Span> unpacked;
  ASSERT_TRUE(unpack(pack(spans), unpacked));
  EXPECT_TRUE(unpacked == spans);
}

TEST(Chunks, AnAbsentReadingStaysAbsent) {
  std::vector<model::ProcessUsage> rows;
  ASSERT_TRUE(unpack(pack<model::ProcessUsage>({{.time = 5, .cpu_ns = 0}}), rows));
  EXPECT_EQ(rows.at(0).cpu_ns, 0);
  EXPECT_FALSE(rows.at(0).read_bytes);
}

TEST(Recording, GivesTheSameDiagnosisAsTheRunItWasMadeFrom) {
  const Scratch scratch;
  EXPECT_EQ(report::to_json(diagnose::diagnose({read(write(scratch, slow_run()))})),
            report::to_json(diagnose::diagnose({slow_run()})));
}

TEST(Recording, KeepsItsEventsWhileAReaderHoldsTheFile) {
  const Scratch scratch;
  Writer writer(scratch.path("run"));
  model::Run run = slow_run();
  const std::size_t spans = run.processes[0].spans.size();
  Database reader(scratch.path("run"));
  reader.execute("BEGIN; SELECT * FROM facts");
  EXPECT_FALSE(writer.flush(run));
  reader.execute("COMMIT");
  EXPECT_TRUE(writer.flush(run));
  EXPECT_EQ(read(scratch.path("run")).processes[0].spans.size(), spans);
}

TEST(Recording, OfALongOneTheLatestPartIsRead) {
  const Scratch scratch;
  Writer writer(scratch.path("run"));
  model::Run run{.processes = {{1}}};
  for (run.last_seen = 1; run.last_seen <= 10; ++run.last_seen) {
    run.processes[0].spans.assign(5, {.start = run.last_seen, .end = run.last_seen});
    writer.flush(run);
  }
  const model::Run latest = read(scratch.path("run"), 20);
  EXPECT_TRUE(latest.beginning_skipped);
  EXPECT_EQ(latest.processes[0].spans.front().start, 8);
}

TEST(Recording, FromANewerStokerIsRefusedByName) {
  const Scratch scratch;
  const std::string path = write(scratch, slow_run());
  Database(path).execute("PRAGMA user_version = 99");
  EXPECT_TRUE(refusal_of(path).starts_with(path + ": this recording has format 99"));
}

TEST(Recording, AStackThatLoopsIsRefused) {
  const Scratch scratch;
  const std::string path = write(scratch, slow_run());
  Database(path).execute("UPDATE stacks SET caller = id");
  EXPECT_TRUE(contains(refusal_of(path), "damaged"));
}

TEST(Recording, AViewInPlaceOfATableIsNotRun) {
  const Scratch scratch;
  const std::string path = write(scratch, slow_run());
  Database(path).execute(
      "DROP TABLE counters; CREATE VIEW counters AS SELECT 'a' AS name, 1 AS value");
  EXPECT_TRUE(contains(refusal_of(path), "view"));
}

TEST(Recording, DamageAnywhereGivesADiagnosisOrAnErrorThatNamesTheFile) {
  const Scratch scratch;
  const std::string whole = read_file(write(scratch, slow_run())).value();
  std::mt19937 random(10);
  int refused = 0;
  for (int round = 0; round < 400; ++round) {
    std::string bytes =
        whole.substr(0, round % 10 == 0 ? 1 + random() % whole.size() : whole.size());
    for (int flip = 0; flip < 12; ++flip)
      bytes[random() % bytes.size()] = static_cast<char>(random());
    const std::string path = scratch.write(std::to_string(round), bytes);
    if (const std::string refusal = refusal_of(path); !refusal.empty()) {
      ASSERT_TRUE(refusal.starts_with(path)) << refusal;
      ++refused;
    } else {
      ASSERT_TRUE(contains(report::to_json(diagnose::diagnose({read(path)})), "verdict"));
    }
  }
  EXPECT_GT(refused, 40);
  EXPECT_LT(refused, 400);
}

}  // namespace
}  // namespace stoker::recording
