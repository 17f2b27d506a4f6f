#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "diagnose/diagnose.h"
#include "ingest/dumps/flight_recorder.h"
#include "ingest/logs/log_reader.h"
#include "ingest/traces/json_event.h"
#include "ingest/traces/readers.h"
#include "support/scratch.h"

namespace stoker::ingest {
namespace {

using namespace std::string_literals;

std::string kineto_trace(int steps) {
  std::string text = R"({"traceEvents":[)";
  const auto add = [&](const char* category, const char* name, int start, int length, int id) {
    text += fmt::format(
        R"({{"ph":"X","cat":"{}","name":"{}","pid":0,"tid":1,"ts":{},"dur":{},"args":{{"correlation":{}}}}},)",
        category, name, start, length, id);
  };
  for (int step = 0; step < steps; ++step) {
    add("user_annotation", "ProfilerStep#1", step * 100, 100, 0);
    add("python_function", "train.py(3): main", step * 100, 90, 0);
    add("cpu_op", "aten::mm", step * 100 + 5, 20, 0);
    add("cuda_runtime", "cudaLaunchKernel", step * 100 + 6, 4, step + 1);
    add("kernel", "gemm", step * 100 + 10, 30, step + 1);
  }
  return text + "{}]}";
}

// Every damaged copy must be read or refused with an Error, and some must be read.
void survives_damage(const std::string& sound, const std::function<void(ByteStream&)>& read) {
  const testing::Scratch scratch;
  std::mt19937 random(7);
  int accepted = 0;
  for (int attempt = 0; attempt < 300; ++attempt) {
    std::string bytes = sound;
    for (unsigned changes = 1 + random() % 3; changes > 0; --changes)
      bytes[random() % bytes.size()] =
          random() % 2 == 0 ? static_cast<char>(random()) : sound[random() % sound.size()];
    if (attempt % 5 == 0) bytes.resize(1 + random() % bytes.size());
    ByteStream stream(scratch.write(fmt::format("file_{}", attempt), bytes));
    try {
      read(stream);
      ++accepted;
    } catch (const Error& error) {
      EXPECT_TRUE(std::string(error.what()).starts_with(stream.path())) << error.what();
    }
  }
  EXPECT_GT(accepted, 0);
}

TEST(Ingest, EpochTimesKeepTheirNanoseconds) {
  EXPECT_EQ(parse_microseconds("1700000000123456.789"), 1700000000123456789);
  EXPECT_EQ(parse_microseconds("1.5e3"), 1'500'000);
  EXPECT_EQ(parse_microseconds("1e300"), std::nullopt);
}

TEST(Ingest, AHugeTraceKeepsExactTotalsAndItsFirstSteps) {
  const testing::Scratch scratch;
  ByteStream stream(scratch.write("trace", kineto_trace(1000)));
  model::Trace trace = read_json_trace(stream, 500);
  EXPECT_LE(trace.host_events.size() + trace.device_events.size(), 500U);
  const model::Diagnosis diagnosis = diagnose::diagnose_trace(std::move(trace)).diagnosis;
  EXPECT_EQ(diagnosis.devices.at(0).busy, 1000 * 30 * kMicrosecond);
  EXPECT_DOUBLE_EQ(diagnosis.steps.value_or(model::StepSummary{}).mean_ms, 0.1);
}

TEST(Ingest, EventsKeepTheirStreamsShapesAndTypes) {
  const testing::Scratch scratch;
  ByteStream stream(scratch.write("trace", R"({"traceEvents":[
    {"ph":"X","cat":"cpu_op","name":"aten::add","pid":9,"tid":9,"ts":1,"dur":2,
     "args":{"Input Dims":[[8, 3],[]],"Input type":["c10::Half","Scalar"],"correlation":1}},
    {"ph":"X","cat":"cpu_op","name":"aten::relu","pid":9,"tid":9,"ts":4,"dur":2},
    {"ph":"X","cat":"kernel","name":"a","pid":1,"tid":7,"ts":2,"dur":1},
    {"ph":"X","cat":"kernel","name":"b","pid":1,"tid":20,"ts":3,"dur":1},
    {"ph":"X","cat":"kernel","name":"c","pid":1,"tid":7,"ts":4,"dur":1}]})"));
  const model::Trace trace = read_json_trace(stream);
  const std::vector<model::Operand>& added = trace.operands[trace.host_events.at(0).operands];
  ASSERT_EQ(added.size(), 2U);
  EXPECT_EQ(added[0].shape, (std::vector<std::int64_t>{8, 3}));
  EXPECT_EQ(added[0].type, "c10::Half");
  EXPECT_TRUE(added[1].shape.empty());
  EXPECT_TRUE(trace.operands[trace.host_events.at(1).operands].empty());
  const auto& kernels = trace.device_events;
  EXPECT_EQ(kernels.at(0).device, 1);
  EXPECT_EQ(kernels.at(0).stream, kernels.at(2).stream);
  EXPECT_NE(kernels.at(0).stream, kernels.at(1).stream);
}

TEST(Ingest, DamagedJsonTracesAreReadOrRefused) {
  survives_damage(kineto_trace(3), [](ByteStream& stream) {
    diagnose::diagnose_trace(read_json_trace(stream), {.wants_timeline = true});
  });
}

TEST(Ingest, DamagedXPlanesAreReadOrRefused) {
  const auto field = [](int number, const std::string& bytes) {
    return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(bytes.size())} + bytes;
  };
  const std::string line = field(2, "Stream #1") + field(4, "\x08\x07\x10\x05\x18\xff\x7f");
  survives_damage(field(1, field(2, "/device:GPU:0") + field(3, line) +
                               field(4, "\x08\x07" + field(2, field(2, "gemm")))),
                  [](ByteStream& stream) { diagnose::diagnose_trace(read_xplane(stream)); });
}

TEST(Ingest, DamagedDumpsAreReadOrRefused) {
  const auto text = [](const std::string& value) {
    return "\x8c"s + static_cast<char>(value.size()) + value + "\x94";
  };
  survives_damage("\x80\x04}(" + text("entries") + "](}(" + text("collective_seq_id") + "K\x02" +
                      text("process_group") + text("0") + "h\x01\x86ueu.",
                  [](ByteStream& stream) {
                    model::Diagnosis job;
                    diagnose::add_dumps({read_flight_dump(stream)}, job);
                  });
}

TEST(Ingest, DamagedLogsAreReadOrRefused) {
  survives_damage(
      "[rank1]: [Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=8, "
      "OpType=ALLREDUCE, Timeout(ms)=6)\n"
      "Traceback (most recent call last):\n  File \"a.py\", line 3, in f\n    g()\nRuntimeError: "
      "CUDA out of memory. Tried to "
      "allocate 2.00 MiB (GPU 0; 9.00 GiB total capacity; 8.00 GiB already allocated; 1.00 MiB "
      "free; 8.50 GiB reserved\n",
      [](ByteStream& stream) {
        model::Log log;
        read_log(stream, log);
        model::Diagnosis job;
        diagnose::add_log(log, nullptr, job);
      });
}

}  // namespace
}  // namespace stoker::ingest
