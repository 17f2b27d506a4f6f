#include "examine/evidence.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <set>

#include "base/pattern.h"
#include "base/text.h"
#include "ingest/dumps/flight_recorder.h"
#include "ingest/file_kind.h"
#include "ingest/logs/log_reader.h"
#include "ingest/traces/readers.h"
#include "recording/reader.h"

namespace stoker::examine {
namespace {

using ingest::FileKind;

constexpr int kDeepestFolder = 4;  // TensorBoard's is LOGDIR/RUN/plugins/profile/DATE.
constexpr std::size_t kMostFiles = 20'000;

class Gatherer {
 public:
  Gatherer(const diagnose::Options& options, std::optional<double> untraced_step_ms)
      : options_(options), untraced_step_ms_(untraced_step_ms) {}

  void add_path(const std::string& path) {
    if (!is_folder(path)) return add_file(path);
    const std::size_t before = taken_;
    const std::size_t warnings_before = evidence_.warnings.size();
    add_folder(path, 0);
    // A run's own folder of evidence may hold nothing yet, and its recording still counts.
    if (taken_ > before || (taken_ > 0 && file_name(path) == "evidence")) return;
    if (evidence_.warnings.size() > warnings_before)
      throw Error(evidence_.warnings[warnings_before]);
    throw Error(path +
                ": no recording, profiler trace, log or flight recorder dump in this folder");
  }

  Evidence take() { return std::move(evidence_); }

 private:
  // TensorFlow writes one profile twice, and the JSON may be the shorter.
  static bool is_worth_opening(const std::string& path) {
    static const Pattern source(
        R"(\.(py|pyc|sh|md|rst|ipynb|ya?ml|toml|cfg|csv|html|cc?|h|cu|tmp)$|/report\.json$)");
    constexpr std::string_view kExported = ".trace.json.gz";
    const bool has_twin = path.ends_with(kExported) &&
                          exists(path.substr(0, path.size() - kExported.size()) + ".xplane.pb");
    return !has_twin && !source.found_in(path);
  }

  void add_folder(const std::string& folder, int depth) {
    for (const std::string& name : list_folder(folder)) {
      const std::string path =
          fmt::format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", name);
      struct stat status {};
      if (name.starts_with('.') || stat(path.c_str(), &status) != 0) continue;
      if (++files_seen_ > kMostFiles)
        throw Error(fmt::format("{}: over {} files; name the ones to read", folder, kMostFiles));
      if (S_ISDIR(status.st_mode) && depth < kDeepestFolder) add_folder(path, depth + 1);
      if (!S_ISREG(status.st_mode) || !is_worth_opening(path)) continue;
      try {
        if (!recording::is_recording(path)) {
          add_file(path);
        } else if (depth == 0) {
          ++taken_;
        }
      } catch (const ingest::UnknownKind&) {
        continue;
      } catch (const Error& error) {
        evidence_.warnings.emplace_back(error.what());
      }
    }
  }

  void add_file(const std::string& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) == 0 && !seen_.emplace(status.st_dev, status.st_ino).second)
      return;
    ingest::ByteStream stream(path);
    switch (ingest::kind_of(stream.head())) {
      case FileKind::Empty: throw ingest::UnknownKind(path + ": the file is empty");
      case FileKind::Unknown:
        throw ingest::UnknownKind(
            path + ": not a Stoker recording, profiler trace, log or flight recorder dump");
      case FileKind::Perfetto:
        throw Error(path +
                    ": a Perfetto protobuf trace, which Stoker does not read; save the profile as "
                    "JSON, or convert it with Perfetto's `traceconv json`");
      case FileKind::Database:
        if (!recording::is_recording(path))
          throw ingest::UnknownKind(path + ": a database, but not a Stoker recording");
        break;
      case FileKind::JsonTrace: add_trace(ingest::read_json_trace(stream)); break;
      case FileKind::XPlane: add_trace(ingest::read_xplane(stream)); break;
      case FileKind::FlightDump: evidence_.dumps.push_back(ingest::read_flight_dump(stream)); break;
      case FileKind::Text:
        ingest::read_log(stream, evidence_.log);
        evidence_.has_log = true;
        break;
    }
    ++taken_;
  }

  void add_trace(model::Trace trace) {
    evidence_.traces.push_back(
        diagnose::diagnose_trace(std::move(trace), options_, untraced_step_ms_));
  }

  const diagnose::Options& options_;
  std::optional<double> untraced_step_ms_;
  Evidence evidence_;

  std::set<std::pair<dev_t, ino_t>> seen_;
  std::size_t files_seen_ = 0;
  std::size_t taken_ = 0;
};

}  // namespace

std::vector<std::string> find_recordings(const std::vector<std::string>& paths) {
  std::vector<std::string> found;
  for (const std::string& path : paths) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) throw system_error(path);
    if (S_ISREG(status.st_mode) && recording::is_recording(path)) found.push_back(path);
    if (!S_ISDIR(status.st_mode)) continue;
    for (std::string& each : recording::recordings_in(path)) found.push_back(std::move(each));
  }
  return found;
}

Evidence gather(const std::vector<std::string>& paths, const diagnose::Options& options,
                std::optional<double> untraced_step_ms) {
  Gatherer gatherer(options, untraced_step_ms);
  for (const std::string& path : paths) gatherer.add_path(path);
  return gatherer.take();
}

}  // namespace stoker::examine
