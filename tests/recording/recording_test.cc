#include <gtest/gtest.h>
#include <sqlite3.h>

#include <atomic>
#include <thread>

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

// Opens a recording as any user of SQLite might.
class OtherProgram {
 public:
  explicit OtherProgram(const std::string& path, const char* file_system = nullptr) {
    sqlite3* opened = nullptr;
    EXPECT_EQ(sqlite3_open_v2(path.c_str(), &opened, SQLITE_OPEN_READWRITE, file_system),
              SQLITE_OK);
    database_.reset(opened);
  }

  void execute(const char* sql) {
    EXPECT_EQ(sqlite3_exec(database_.get(), sql, nullptr, nullptr, nullptr), SQLITE_OK);
  }

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, sqlite3_close_v2};
};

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
  OtherProgram reader(scratch.path("run"));
  reader.execute("BEGIN; SELECT * FROM facts");
  EXPECT_FALSE(writer.flush(run));
  reader.execute("COMMIT");
  EXPECT_TRUE(writer.flush(run));
  EXPECT_EQ(read(scratch.path("run")).processes[0].spans.size(), spans);
}

TEST(Recording, IsReadAsOfOneCommitWhileItIsWrittenWithoutLocks) {
  const Scratch scratch;
  const std::string path = write(scratch, slow_run());
  OtherProgram writer(path, "unix-none");
  writer.execute(
      "PRAGMA synchronous = OFF; PRAGMA cache_size = 1; DELETE FROM counters;"
      "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500)"
      "INSERT INTO counters SELECT printf('%0200d', i), 0 FROM n");
  std::atomic<bool> is_over = false;
  std::thread writing([&] {
    for (int commit = 0; commit < 300; ++commit) {
      writer.execute("UPDATE counters SET value = value + 1");
      sleep_for(commit % 3 * kMillisecond);
    }
    is_over = true;
  });
  for (bool is_last = false; !is_last;) {
    is_last = is_over;
    std::map<std::int64_t, int> rows_by_value;
    for (const auto& [name, value] : read(path).counters) ++rows_by_value[value];
    EXPECT_EQ(rows_by_value.begin()->second, 500);
    if (is_last) {
      EXPECT_EQ(rows_by_value.begin()->first, 300);
    }
  }
  writing.join();
}

TEST(Recording, CannotBeChangedOnceItIsWritten) {
  const Scratch scratch;
  EXPECT_THROW(Database::open_to_read(write(scratch, slow_run())).execute("DELETE FROM facts"),
               Error);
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
  OtherProgram(path).execute("PRAGMA user_version = 99");
  EXPECT_TRUE(refusal_of(path).starts_with(path + ": this recording has format 99"));
}

TEST(Recording, AStackThatLoopsIsRefused) {
  const Scratch scratch;
  const std::string path = write(scratch, slow_run());
  OtherProgram(path).execute("UPDATE stacks SET caller = id");
  EXPECT_TRUE(contains(refusal_of(path), "damaged"));
}

TEST(Recording, AViewInPlaceOfATableIsNotRun) {
  const Scratch scratch;
  const std::string path = write(scratch, slow_run());
  OtherProgram(path).execute(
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
