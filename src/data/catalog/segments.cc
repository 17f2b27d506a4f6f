#include "data/catalog/segments.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "data/catalog/time_columns.h"
#include "data/common/fail.h"

namespace stoker::data {
namespace {

constexpr double kInSeconds = 1;
constexpr double kInMilliseconds = 1000;
constexpr std::string_view kToLoadWhole = "To load the files whole, choose other names";

bool is_audio(const Catalog& catalog, const Catalog::File& file) {
  return catalog.roles[file.role].format == Format::Audio;
}

// Nothing says which axis of an array is time, or how many of its steps make a second.
void refuse_segments_of_arrays(const Catalog& catalog, const TimeColumns& times) {
  std::set<std::pair<int, std::string_view>> seen;
  for (const Catalog::File& file : catalog.files) {
    const Format format = catalog.roles[file.role].format;
    if ((format == Format::Npy || format == Format::Npz) &&
        !seen.emplace(file.root, catalog.name(file)).second)
      fail(
          "seems to list segments of {} by its {}, and Stoker cuts only audio; cut arrays with "
          "stoker.pack. {}",
          catalog.name(file), times.names(), kToLoadWhole);
  }
}

// In the manifest's unit, which is yet to be found.
Segment read_segment(const TimeColumns& times, std::size_t row) {
  const auto cell = [&](const Column* column) -> double {
    if (column == nullptr) return NAN;
    const std::optional<double> time = read_time(*column, row);
    if (!time || std::isinf(*time))
      fail("\"{}\" in column {} is no time in a recording. {}",
           shorten(column->kind == Kind::Text ? column->at(row).bytes : "inf", 40), column->name,
           kToLoadWhole);
    return *time;
  };
  const double start = cell(times.start);
  const double extent = cell(times.extent);
  // NeMo gives the duration of a whole file too, and no offset.
  if (std::isnan(start) && times.gives_length) return {};
  Segment segment{.start = std::isnan(start) ? 0 : start, .keeps_length = times.gives_length};
  const bool is_open = std::isnan(extent) || extent == -1 ||
                       (extent == 0 && (times.gives_length || segment.start == 0));
  if (!is_open) segment.end = extent + (times.gives_length ? start : 0);
  if (segment.start < 0 || segment.end <= segment.start)
    fail("there is no segment from {} to {}", segment.start, segment.end);
  return segment;
}

// A few segments from all over the manifest, beside the lengths of their files.
class SegmentTrials {
 public:
  explicit SegmentTrials(const Catalog& catalog) {
    constexpr std::size_t kSegmentsToTry = 32;
    const std::vector<Segment>& segments = catalog.segments;
    std::vector<std::size_t> samples = spread_over(catalog.size(), kSegmentsToTry);
    const auto reach = [](const Segment& one) { return std::isinf(one.end) ? one.start : one.end; };
    const auto farthest = std::max_element(segments.begin(), segments.end(),
                                           [&](auto& a, auto& b) { return reach(a) < reach(b); });
    samples.push_back(farthest - segments.begin());
    for (const std::size_t sample : samples) {
      const auto files = catalog.files_of(sample);
      const auto file = std::find_if(files.begin(), files.end(),
                                     [&](auto& one) { return is_audio(catalog, one); });
      try {
        if (file != files.end())
          trials_.push_back({segments[sample], measure_audio(InputFile(catalog.path(*file)))});
      } catch (const Error&) {
        // Reading it as a sample will say what is wrong.
      }
    }
  }

  bool all_fit(double unit) const {
    return count(unit, [](const Segment& segment, AudioLength audio) {
             return segment.fits(audio);
           }) == trials_.size();
  }

  // Whether the files are clips that were cut already, and the times those of their source.
  bool are_cut_already(double unit) const {
    const auto is_as_long = [](const Segment& segment, AudioLength audio) {
      const double frames = (segment.end - segment.start) * segment.frames_per_unit(audio);
      return std::abs(frames - audio.frames) <= 0.02 * audio.frames;
    };
    const auto is_a_moved_clip = [&](const Segment& segment, AudioLength audio) {
      return is_as_long(segment, audio) && !segment.fits(audio);
    };
    return count(unit, is_a_moved_clip) > 0 && 4 * count(unit, is_as_long) >= 3 * trials_.size();
  }

  // Nobody means segments that all end within two milliseconds.
  bool could_be_frames() const {
    return count(Segment::kInFrames, [](const Segment& segment, AudioLength audio) {
             return (std::isinf(segment.end) ? segment.start : segment.end - segment.start) >=
                    0.002 * audio.sample_rate;
           }) > 0;
  }

 private:
  template <typename Test>
  std::size_t count(double unit, const Test& test) const {
    return std::count_if(trials_.begin(), trials_.end(), [&](Trial trial) {
      trial.segment.units_per_second = unit;
      return test(trial.segment, trial.audio);
    });
  }

  struct Trial {
    Segment segment;
    AudioLength audio;
  };
  std::vector<Trial> trials_;
};

// The units that the names and the spelling of the cells allow.
std::vector<double> possible_units(const TimeColumns& times, const std::vector<Segment>& segments) {
  if (times.unit == TimeUnit::Frames) return {Segment::kInFrames};
  if (times.unit == TimeUnit::Milliseconds) return {kInMilliseconds};
  const bool has_fractions = std::any_of(segments.begin(), segments.end(), [](const Segment& one) {
    return one.start != std::floor(one.start) || one.end != std::floor(one.end);
  });
  const bool has_clock_times = times.start->kind == Kind::Text && contains(times.start->bytes, ":");
  if (times.unit == TimeUnit::Seconds || has_fractions || has_clock_times) return {kInSeconds};
  return {kInSeconds, kInMilliseconds, Segment::kInFrames};
}

double choose_unit(const TimeColumns& times, const SegmentTrials& trials) {
  const bool is_time = times.unit == TimeUnit::Time;
  if (trials.all_fit(kInSeconds)) {
    if (is_time || !trials.could_be_frames()) return kInSeconds;
  } else if (!trials.all_fit(kInMilliseconds) && trials.could_be_frames() &&
             trials.all_fit(Segment::kInFrames)) {
    return Segment::kInFrames;
  }
  const bool any_fits = trials.all_fit(Segment::kInFrames);
  fail(
      "its {} {}; to say which they count, end each name in _seconds, _ms or _frames (audio "
      "samples), as in start_seconds. {}",
      times.names(),
      any_fits ? "could count seconds, milliseconds or frames"
               : "reach past the end of a file, whether they count seconds, milliseconds or frames",
      kToLoadWhole);
}

}  // namespace

void find_segments(std::span<const std::uint32_t> lines, Catalog& catalog) {
  const auto has_role = [&](auto... formats) {
    return std::any_of(catalog.roles.begin(), catalog.roles.end(),
                       [&](const Role& role) { return ((role.format == formats) || ...); });
  };
  if (!has_role(Format::Audio, Format::Npy, Format::Npz)) return;
  const std::optional<TimeColumns> times = find_time_columns(catalog.columns);
  if (!times) return;
  refuse_segments_of_arrays(catalog, *times);
  if (!has_role(Format::Audio)) return;

  for (std::size_t row = 0; row < catalog.size(); ++row) {
    catalog.segments.push_back(
        about(fmt::format("line {}", lines[row]), [&] { return read_segment(*times, row); }));
  }
  const SegmentTrials trials(catalog);
  const std::vector<double> units = possible_units(*times, catalog.segments);
  if (std::any_of(units.begin(), units.end(),
                  [&](double unit) { return trials.are_cut_already(unit); })) {
    catalog.segments = {};
    catalog.notes.push_back(fmt::format(
        "the files are read whole: they are already as long as the {} say", times->names()));
    return;
  }
  const double unit = units.size() == 1 ? units[0] : choose_unit(*times, trials);
  for (Segment& segment : catalog.segments) segment.units_per_second = unit;
}

}  // namespace stoker::data
