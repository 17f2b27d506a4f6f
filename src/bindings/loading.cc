#include <algorithm>
#include <array>

#include "bindings/batches.h"
#include "data/common/fail.h"
#include "data/loader/epoch.h"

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

data::Transform read_transform(const nb::dict& settings) {
  data::Transform transform{read_choice<data::Transform::Op>(
      settings["name"],
      {"Resize", "CenterCrop", "RandomCrop", "RandomResizedCrop", "RandomHorizontalFlip",
       "RandomVerticalFlip", "ToFloat", "Normalize", "ToMono", "AsMask"})};
  read_setting(settings, "name", transform.name);
  read_setting(settings, "size", transform.size);
  read_setting(settings, "padding", transform.padding);
  read_setting(settings, "p", transform.probability);
  read_setting(settings, "scale", transform.scale);
  read_setting(settings, "ratio", transform.ratio);
  read_setting(settings, "mean", transform.mean);
  read_setting(settings, "std", transform.deviation);
  read_setting(settings, "factor", transform.factor);
  read_setting(settings, "hop", transform.hops);
  read_setting(settings, "axis", transform.axes);
  return transform;
}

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
  data::OrderOptions& order = options.order;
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

std::shared_ptr<data::Source> open_source(const nb::list& paths, const nb::bytes& root,
                                          std::vector<std::string> fields, bool always_verify,
                                          bool skip_unsupported) {
  data::SourceOptions options{
      {}, to_string(root), std::move(fields), always_verify, skip_unsupported};
  for (const nb::handle path : paths) options.paths.push_back(to_string(path));
  const WithoutGil others_may_run;
  return data::open_source(options);
}

nb::list to_texts(const std::vector<std::string>& strings) {
  nb::list texts;
  for (const std::string& string : strings) texts.append(to_text(string));
  return texts;
}

nb::dict field_kinds(const data::Source& source) {
  nb::dict kinds;
  for (const data::FieldSummary& field : source.fields())
    kinds[to_text(field.name)] = to_text(name_of(field.kind));
  return kinds;
}

class PythonEpoch {
 public:
  PythonEpoch(std::shared_ptr<data::Pipeline> pipeline, std::uint64_t number,
              std::uint64_t first_batch, bool uses_lent_memory)
      : epoch_(std::make_unique<data::Epoch>(std::move(pipeline), number, first_batch,
                                             uses_lent_memory)) {}

  ~PythonEpoch() {
    // A forked child has none of its threads to join, and its locks may be held for ever.
    if (getpid() != process_) static_cast<void>(epoch_.release());
  }

  void wait() {
    constexpr Nanos kBetweenSignalChecks = 50 * kMillisecond;
    for (bool is_ready = epoch_->is_over() || epoch_->wait(0); !is_ready;) {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      const WithoutGil others_may_run;
      is_ready = epoch_->wait(kBetweenSignalChecks);
    }
  }

  nb::dict take(nb::handle wrap) {
    if (!epoch_->wait(0)) data::fail("there is no batch to take");
    return batch_to_python(epoch_->pipeline().recipe(), epoch_->take(), wrap, lenders_);
  }

  std::vector<std::size_t> wishes() { return epoch_->lent_memory().take_wishes(); }

  void lend(nb::object owner, std::uintptr_t address, std::size_t size) {
    char* start = reinterpret_cast<char*>(address);
    lenders_[start] = std::move(owner);
    epoch_->lent_memory().lend({start, size});
  }

 private:
  pid_t process_ = getpid();
  Lenders lenders_;  // Outlives the threads that write to their memory.
  std::unique_ptr<data::Epoch> epoch_;
};

// A picker serves one thread at a time, so there are as many as have been in use at once.
class Pickers {
 public:
  explicit Pickers(std::shared_ptr<data::Pipeline> pipeline) : pipeline_(std::move(pipeline)) {}
  Pickers(const Pickers&) = delete;
  Pickers& operator=(const Pickers&) = delete;

  nb::dict pick(std::uint64_t sample, std::uint64_t seed, nb::handle wrap) {
    if (idle_.empty()) idle_.push_back(std::make_unique<data::Picker>(pipeline_));
    std::unique_ptr<data::Picker> picker = std::move(idle_.back());
    idle_.pop_back();
    const data::Batch batch = [&] {
      const WithoutGil others_may_run;
      return picker->pick(sample, seed);
    }();
    idle_.push_back(std::move(picker));
    return sample_to_python(pipeline_->recipe(), batch, wrap);
  }

 private:
  std::shared_ptr<data::Pipeline> pipeline_;
  std::vector<std::unique_ptr<data::Picker>> idle_;
};

// Python holds these through handles, so that no native thread ever owns a Python reference.
struct SourceHandle {
  std::shared_ptr<data::Source> source;
};

struct PipelineHandle {
  std::shared_ptr<data::Pipeline> pipeline;
};

}  // namespace

void bind_loading(nb::module_& module) {
  nb::class_<SourceHandle>(module, "Source")
      .def("__init__",
           [](SourceHandle* self, const nb::list& paths, const nb::bytes& root,
              std::vector<std::string> fields, bool always_verify, bool skip_unsupported) {
             new (self) SourceHandle{
                 open_source(paths, root, std::move(fields), always_verify, skip_unsupported)};
           })
      .def("size", [](const SourceHandle& self) { return self.source->size(); })
      .def("kinds", [](const SourceHandle& self) { return field_kinds(*self.source); })
      .def("classes", [](const SourceHandle& self) { return to_texts(self.source->classes()); })
      .def("label_field",
           [](const SourceHandle& self) { return to_text(self.source->label_field()); })
      .def("renumber_labels",
           [](SourceHandle& self, const nb::dict& by_label) {
             data::ClassNumbers numbers;
             for (const auto [label, number] : by_label)
               numbers[to_string(label)] = nb::cast<std::int64_t>(number);
             self.source = data::with_renumbered_labels(self.source, std::move(numbers));
           })
      .def("notes", [](const SourceHandle& self) { return to_texts(self.source->notes()); });

  nb::class_<PipelineHandle>(module, "Pipeline")
      .def("__init__",
           [](PipelineHandle* self, const SourceHandle& source, const nb::list& transforms,
              const nb::dict& settings) {
             new (self) PipelineHandle{std::make_shared<data::Pipeline>(
                 source.source, read_options(transforms, settings))};
           })
      .def("batches", [](const PipelineHandle& self) { return self.pipeline->batches(); })
      .def("epoch", [](const PipelineHandle& self, std::uint64_t number, std::uint64_t first,
                       bool lent) { return new PythonEpoch(self.pipeline, number, first, lent); })
      .def("pickers", [](const PipelineHandle& self) { return new Pickers(self.pipeline); });

  nb::class_<PythonEpoch>(module, "Epoch")
      .def("wait", &PythonEpoch::wait)
      .def("take", &PythonEpoch::take)
      .def("wishes", &PythonEpoch::wishes)
      .def("lend", &PythonEpoch::lend);

  nb::class_<Pickers>(module, "Pickers").def("pick", &Pickers::pick);
}

}  // namespace stoker::bindings
