#include "tune/trial_outcome.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <limits>

#include "base/pattern.h"
#include "base/secrets.h"
#include "base/text.h"
#include "examine/examine.h"
#include "model/thresholds.h"
#include "recording/reader.h"
#include "report/words/words.h"

namespace stoker::tune {
namespace {

constexpr std::size_t kLogTailBytes = 16384;
constexpr std::size_t kMostPlacesNamed = 3;
constexpr double kUnsustainable = 1.1;

std::string tail_of(const std::string& path) {
  const Fd file = open_for_reading(path);
  std::array<char, kLogTailBytes> text;
  const off_t start = std::max<off_t>(lseek(file.get(), 0, SEEK_END) - text.size(), 0);
  const ssize_t size = pread(file.get(), text.data(), text.size(), start);
  const std::string_view tail(text.data(), std::max<ssize_t>(size, 0));
  // A secret in a line that has lost its start could not be told from other words.
  return std::string(start == 0 ? tail : tail.substr(std::min(tail.find('\n'), tail.size())));
}

// The job's own, which come before Stoker's report.
std::string last_words_in(const std::string& log) {
  std::string_view last;
  for (const std::string_view line : split(log, '\n')) {
    if (line.starts_with("stoker: ") && !last.empty()) break;
    if (!trim(line).empty()) last = trim(line);
  }
  return shorten(mask_secrets(last.starts_with("stoker: ") ? last.substr(8) : last), 300);
}

bool tells_of_denied_write(std::string_view text) {
  static const Pattern denial(
      "Permission denied|Read-only file system|cannot be opened|Invalid cross-device link|"
      "Value too large for defined data type|Parent directory .* does not exist|"
      "No space left on device|readonly database|unable to open database");
  return denial.found_in(text);
}

bool tells_of_no_network(std::string_view text) {
  static const Pattern failure(
      "(?i)connect|unreachable|resol(ve|ution)|name or service|getaddrinfo|gaierror|URLError|"
      "Operation not permitted|Destination address required");
  return failure.found_in(text);
}

// What a failed trial was kept from, if that may be why it failed.
std::string places_needed(const TrialRemains& remains, const std::string& last_output) {
  static const Pattern offline("OfflineMode|offline.mode|HF_HUB_OFFLINE|outgoing traffic has been");
  const std::string places = places_missed(
      remains.refusals, tells_of_no_network(last_output) ? 0 : std::numeric_limits<Nanos>::max());
  return places.empty() && offline.found_in(last_output) ? "the Hugging Face Hub" : places;
}

// A short trial can live off the batches that its workers queued while the model warmed up.
void limit_to_what_loading_sustains(const model::Diagnosis& diagnosis, Pace& pace) {
  if (diagnosis.loaders.empty() || diagnosis.loaders.front().workers == 0) return;
  const model::LoaderSummary& loader = diagnosis.loaders.front();
  const bool is_alone = std::count_if(diagnosis.loaders.begin(), diagnosis.loaders.end(),
                                      [](const auto& each) { return each.training; }) == 1;
  if (!is_alone || !loader.top_samples_per_s || !diagnosis.steps->samples_per_s) return;
  const double excess =
      *diagnosis.steps->samples_per_s / diagnosis.data_shares / *loader.top_samples_per_s;
  if (excess < kUnsustainable) return;
  pace.steps_per_s /= excess;
  *pace.samples_per_s /= excess;
  if (pace.tokens_per_s) *pace.tokens_per_s /= excess;
}

// Returns the job's own word on why it failed, if it did.
std::string examine_trial(const TrialRemains& remains, const std::string& log, Trial& trial) {
  const std::vector<std::string> paths = recording::recordings_in(remains.recordings);
  trial.diagnosis = examine::examine(paths, {}, [&](const std::string&, model::Run& run) {
    if (remains.was_stopped)
      run.ending = model::Ending{.time = run.last_seen, .stopped_by_stoker = true};
  });
  if (trial.diagnosis.verdict != model::Verdict::Failed) return "";
  const std::string exception = report::exception_of(*trial.diagnosis.job);
  return exception.empty() ? last_words_in(log) : exception;
}

}  // namespace

Trial judge_trial(const TrialRemains& remains, const Confinement& confinement) {
  const std::string log = tail_of(remains.log);
  if (recording::recordings_in(remains.recordings).empty()) return {.failure = last_words_in(log)};
  Trial trial;
  const std::string cause = examine_trial(remains, log, trial);
  const model::Diagnosis& diagnosis = trial.diagnosis;
  const bool has_failed = diagnosis.verdict == model::Verdict::Failed;
  const std::string needed = confinement.closes_network ? places_needed(remains, cause + log) : "";
  trial.was_denied_a_write = confinement.files != Sandbox::None && tells_of_denied_write(cause);
  const bool was_cut_off = !needed.empty() && tells_of_no_network(cause);
  const bool has_trained =
      diagnosis.steps && diagnosis.steps->steady_count >= threshold::kFewestLongSteps;
  // A job that the sandbox ends at its first save or upload has shown its pace until then.
  if (has_trained && (!has_failed || trial.was_denied_a_write || was_cut_off)) {
    trial.pace = pace_of(diagnosis);
    limit_to_what_loading_sustains(diagnosis, trial.pace);
    if (was_cut_off) trial.ended_for_want_of = needed;
    return trial;
  }
  if (trial.was_denied_a_write) {
    trial.failure = fmt::format(
        "the sandbox denied it a write before it had trained ({}); give it a new output folder and "
        "add --allow-writes",
        cause);
  } else {
    trial.failure = diagnosis.reason ? report::reason_of(diagnosis) : "it took no steps";
    if (!cause.empty()) trial.failure += ": " + cause;
  }
  if (!needed.empty()) {
    if (trial.failure.ends_with('.')) trial.failure.pop_back();
    trial.failure += "; " + advice_on_network(needed);
  }
  return trial;
}

std::string places_missed(const std::vector<Refusal>& refusals, Nanos since) {
  std::vector<std::string> places;
  for (const Refusal& each : refusals) {
    if (!each.is_lookup || each.last_time > since) places.push_back(each.place);
  }
  if (places.size() > kMostPlacesNamed) {
    places.resize(kMostPlacesNamed);
    places.emplace_back("others");
  }
  return join(places, ", ");
}

std::string advice_on_network(const std::string& places) {
  return fmt::format(
      "it tried to reach {}, and trials reach nothing outside. If it needs that, as for remote "
      "data, add --allow-network; its uploads then really happen, so first point them away from "
      "anything that you need",
      places);
}

}  // namespace stoker::tune
