#include "report/tensorboard.h"

#include <fmt/core.h>

#include <bit>
#include <boost/crc.hpp>
#include <protozero/pbf_writer.hpp>

#include "base/error.h"

namespace stoker::report {
namespace {

// The fields' numbers in TensorBoard's event.proto and summary.proto.
enum EventField : protozero::pbf_tag_type { WallTime = 1, Step = 2, FileVersion = 3, Summary = 5 };
enum ValueField : protozero::pbf_tag_type { Tag = 1, SimpleValue = 2 };
constexpr protozero::pbf_tag_type kValueOfSummary = 1;

template <typename Number>
std::string as_bytes(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

// TFRecord follows each piece with its CRC-32C, rotated and offset.
std::string with_checksum(const std::string& bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return bytes + as_bytes<std::uint32_t>(std::rotr<std::uint32_t>(crc.checksum(), 15) + 0xA282EAD8);
}

std::string as_record(const std::string& event) {
  return with_checksum(as_bytes<std::uint64_t>(event.size())) + with_checksum(event);
}

std::string scalar(double unix_s, int step, const std::string& tag, double number) {
  std::string event;
  {
    protozero::pbf_writer fields(event);
    fields.add_double(WallTime, unix_s);
    fields.add_int64(Step, step);
    protozero::pbf_writer summary(fields, Summary);
    protozero::pbf_writer value(summary, kValueOfSummary);
    value.add_string(Tag, "stoker/" + tag);
    value.add_float(SimpleValue, static_cast<float>(number));
  }
  return as_record(event);
}

}  // namespace

EventFile to_tensorboard(const model::Diagnosis& diagnosis) {
  const model::RunChart& run = diagnosis.charts.run;
  const std::vector<model::StepBin>& bins = run.steps.empty() ? diagnosis.charts.steps : run.steps;
  if (bins.empty()) throw Error("there are no steps to write for TensorBoard");
  std::string header;
  protozero::pbf_writer(header).add_double(WallTime, run.start_unix_s);
  protozero::pbf_writer(header).add_string(FileVersion, "brain.Event:2");
  EventFile file{fmt::format("events.out.tfevents.{:.0f}.stoker", run.start_unix_s),
                 as_record(header), as_record(header)};

  model::Buckets seen;
  for (const model::StepBin& bin : bins) seen.insert(bin.ms.begin(), bin.ms.end());
  std::vector<std::size_t> next_points(run.memory.size());
  for (const model::StepBin& bin : bins) {
    // Readers take a step that goes back for a restart, so everything is written in order.
    const auto add = [&](const std::string& tag, double number) {
      file.bytes += scalar(run.start_unix_s + bin.end_s, bin.first_step + bin.steps, tag, number);
    };
    double step_ms = 0;
    for (const auto& [bucket, unused] : seen) {
      const double ms = bin.ms.contains(bucket) ? bin.ms.at(bucket) : 0;
      add(fmt::format("ledger_ms/{}", name_of(bucket)), ms);
      step_ms += ms;
    }
    add("step_ms", step_ms);
    for (std::size_t i = 0; i < run.memory.size(); ++i) {
      const auto& points = run.memory[i].points;
      const std::size_t before = next_points[i];
      while (next_points[i] < points.size() && points[next_points[i]].first <= bin.end_s)
        ++next_points[i];
      if (next_points[i] > before)
        add("memory_mb/" + run.memory[i].name, points[next_points[i] - 1].second / 1e6);
    }
  }
  return file;
}

}  // namespace stoker::report
