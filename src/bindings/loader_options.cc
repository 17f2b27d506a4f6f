#include "bindings/loader_options.h"

#include <algorithm>
#include <array>

namespace stoker::bindings {
namespace {

template <typename Setting>
void read_setting(const nb::dict& settings, const char* name, Setting& setting) {
  if (settings.contains(name)) setting = nb::cast<Setting>(settings[name]);
}

template <std::size_t kCount>
void read_setting(const nb::dict& settings, const char* name, std::array<double, kCount>& numbers) {
  for (std::size_t at = 0; at < kCount && settings.contains(name); ++at)
    numbers[at] = nb::cast<double>(settings[name][at]);
}

// `names` are in the order of the enumeration.
template <typename Enum>
Enum read_choice(nb::handle word, std::initializer_list<std::string_view> names) {
  const auto* found = std::find(names.begin(), names.end(), nb::cast<std::string>(word));
  if (found == names.end()) throw nb::value_error(nb::cast<const char*>(word));
  return static_cast<Enum>(found - names.begin());
}

void read_setting(const nb::dict& settings, const char* name, data::SampleList& list) {
  if (settings.contains(name))
    list = std::make_shared<std::vector<std::uint32_t>>(numbers_in<std::uint32_t>(settings[name]));
}

void read_picture_settings(const nb::dict& settings, data::Transform& transform) {
  read_setting(settings, "max_size", transform.longest_side);
  if (settings.contains("interpolation"))
    transform.interpolation = read_choice<data::Interpolation>(settings["interpolation"],
                                                               {"nearest", "bilinear", "bicubic"});
  read_setting(settings, "padding", transform.padding);
  read_setting(settings, "scale", transform.scale);
  read_setting(settings, "ratio", transform.ratio);
  read_setting(settings, "mean", transform.mean);
  read_setting(settings, "std", transform.deviation);
  read_setting(settings, "have_sizes", transform.boxes_have_sizes);
  data::Transform::Augmenting& augmenting = transform.augmenting;
  read_setting(settings, "num_ops", augmenting.operations);
  read_setting(settings, "magnitude", augmenting.magnitude);
  read_setting(settings, "num_magnitude_bins", augmenting.bins);
  read_setting(settings, "ranges", augmenting.jitter);
  read_setting(settings, "sigma", augmenting.sigma);
  read_setting(settings, "kernel_size", augmenting.kernel);
  read_setting(settings, "fill", augmenting.fill);
  read_setting(settings, "noise", augmenting.fills_with_noise);
}

void read_sound_settings(const nb::dict& settings, data::Transform& transform) {
  data::Transform::Resampling& resampling = transform.resampling;
  read_setting(settings, "orig_freq", resampling.from);
  read_setting(settings, "new_freq", resampling.to);
  read_setting(settings, "lowpass_filter_width", resampling.zero_crossings);
  read_setting(settings, "rolloff", resampling.rolloff);
  read_setting(settings, "beta", resampling.beta);
  data::Spectrum& spectrum = transform.spectrum;
  read_setting(settings, "sample_rate", spectrum.rate);
  read_setting(settings, "hop_length", spectrum.hop);
  read_setting(settings, "pad", spectrum.pad);
  read_setting(settings, "center", spectrum.is_centred);
  read_setting(settings, "reflects", spectrum.reflects);
  read_setting(settings, "power", spectrum.power);
  read_setting(settings, "top_db", transform.top_db);
  read_setting(settings, "mask_param", transform.longest_mask);
  if (!settings.contains("window")) return;
  spectrum.window = numbers_in<float>(settings["window"]);
  for (const nb::handle band : nb::object(settings["bands"]))
    spectrum.bands.push_back({nb::cast<int>(band[0]), numbers_in<float>(band[1])});
}

data::Transform read_transform(const nb::dict& settings) {
  data::Transform transform{
      read_choice<data::Transform::Op>(settings["name"], {"Resize",
                                                          "CenterCrop",
                                                          "RandomCrop",
                                                          "RandomResizedCrop",
                                                          "RandomHorizontalFlip",
                                                          "RandomVerticalFlip",
                                                          "RandAugment",
                                                          "TrivialAugmentWide",
                                                          "ColorJitter",
                                                          "RandomGrayscale",
                                                          "GaussianBlur",
                                                          "RandomErasing",
                                                          "Resample",
                                                          "MelSpectrogram",
                                                          "AmplitudeToDB",
                                                          "TimeMasking",
                                                          "FrequencyMasking",
                                                          "ToFloat",
                                                          "Normalize",
                                                          "ToMono",
                                                          "AsMask",
                                                          "AsBoxes"})};
  read_setting(settings, "name", transform.name);
  read_setting(settings, "size", transform.size);
  read_setting(settings, "p", transform.probability);
  read_setting(settings, "factor", transform.factor);
  read_setting(settings, "hop", transform.hops);
  read_setting(settings, "axis", transform.axes);
  read_setting(settings, "gates", transform.gates);
  read_picture_settings(settings, transform);
  read_sound_settings(settings, transform);
  return transform;
}

}  // namespace

data::PipelineOptions read_options(const nb::list& groups, const nb::dict& settings) {
  data::PipelineOptions options;
  for (const nb::handle group : groups) {
    options.transforms.push_back({nb::cast<std::vector<std::string>>(group[0])});
    for (const nb::handle transform : nb::object(group[1]))
      options.transforms.back().transforms.push_back(read_transform(nb::cast<nb::dict>(transform)));
  }
  read_setting(settings, "pad_values", options.pad_values);
  read_setting(settings, "bucket_by", options.bucket_by);
  read_setting(settings, "gives_lengths", options.gives_lengths);
  read_setting(settings, "threads", options.threads);
  read_setting(settings, "prefetch", options.prefetch);
  read_setting(settings, "channels_last", options.channels_last);
  data::OrderOptions& order = options.order;
  read_setting(settings, "subset", order.subset);
  read_setting(settings, "lengths", order.lengths);
  read_setting(settings, "budget", order.budget);
  if (settings.contains("mixture")) {
    for (const nb::handle part : nb::object(settings["mixture"]))
      order.mixture.push_back({nb::cast<std::uint64_t>(part[0]), nb::cast<std::uint64_t>(part[1])});
  }
  read_setting(settings, "batch_size", order.batch_size);
  read_setting(settings, "seed", order.seed);
  read_setting(settings, "drop_last", order.drop_last);
  read_setting(settings, "rank", order.rank);
  read_setting(settings, "world_size", order.world_size);
  read_setting(settings, "bucket_batches", order.bucket_batches);
  read_setting(settings, "block_bytes", order.block_bytes);
  read_setting(settings, "buffer_bytes", order.buffer_bytes);
  if (settings.contains("shuffle"))
    order.shuffle = read_choice<data::Shuffle>(settings["shuffle"], {"none", "global", "blocks"});
  if (settings.contains("even"))
    order.even = read_choice<data::Even>(settings["even"], {"pad", "drop", "none"});
  return options;
}

data::SourceOptions read_source_options(const nb::dict& settings) {
  data::SourceOptions options{.manifest_root = to_string(settings["root"])};
  for (const nb::handle path : nb::object(settings["paths"]))
    options.paths.push_back(to_string(path));
  read_setting(settings, "fields", options.fields);
  read_setting(settings, "always_verify", options.always_verify);
  read_setting(settings, "skip_unsupported", options.skip_unsupported);
  read_setting(settings, "labels", options.labels);
  if (settings.contains("token_type"))
    options.tokens.type =
        data::type_named(nb::cast<std::string>(settings["token_type"])).value_or(data::Type::UInt8);
  read_setting(settings, "length", options.tokens.length);
  read_setting(settings, "stride", options.tokens.stride);
  read_setting(settings, "header_bytes", options.tokens.header_bytes);
  data::StoreOptions& store = options.store;
  store.cache = to_string(settings["cache"]);
  store.python = to_string(settings["python"]);
  read_setting(settings, "cache_bytes", store.cache_bytes);
  read_setting(settings, "buffer_bytes", store.memory_bytes);
  read_setting(settings, "is_read_at_random", store.is_read_at_random);
  read_setting(settings, "helper_setup", store.helper_setup);
  return options;
}

}  // namespace stoker::bindings
