#include <algorithm>
#include <array>

#include "bindings/batches.h"
#include "bindings/loader_options.h"
#include "data/common/fail.h"
#include "data/loader/epoch.h"

namespace stoker::bindings {
namespace {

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
              std::uint64_t first_batch, bool uses_lent_memory,
              std::optional<data::EpochPlan> given = std::nullopt)
      : epoch_(std::make_unique<data::Epoch>(std::move(pipeline), number, first_batch,
                                             uses_lent_memory, std::move(given))) {}

  ~PythonEpoch() {
    // A forked child has none of its threads to join, and its locks may be held for ever.
    if (getpid() != process_) {
      static_cast<void>(epoch_.release());
    } else if (!stops_soon()) {
      // Ctrl-C must not wait for a server. The threads may yet write to memory that was lent.
      for (auto& [start, lender] : lenders_) lender.release();
      std::thread([epoch = std::move(epoch_)] {}).detach();
    }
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
  bool stops_soon() {
    const WithoutGil others_may_run;
    return epoch_->stop_within(kSecond);
  }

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
           [](SourceHandle* self, const nb::dict& settings) {
             const data::SourceOptions options = read_source_options(settings);
             const WithoutGil others_may_run;
             new (self) SourceHandle{data::open_source(options)};
           })
      .def_static("join",
                  [](const nb::list& parts) {
                    std::vector<std::shared_ptr<const data::Source>> sources;
                    for (const nb::handle part : parts)
                      sources.push_back(nb::cast<const SourceHandle&>(part).source);
                    return SourceHandle{data::join_sources(std::move(sources))};
                  })
      .def("has_weights", [](const SourceHandle& self) { return self.source->has_weights(); })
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
      .def("given_batches",
           [](const PipelineHandle& self, std::uint64_t number, std::uint64_t first, bool lent,
              nb::handle samples, nb::handle ends) {
             return new PythonEpoch(self.pipeline, number, first, lent,
                                    data::EpochPlan{numbers_in<std::uint32_t>(samples),
                                                    numbers_in<std::uint64_t>(ends)});
           })
      .def("measure",
           [](const PipelineHandle& self, const std::string& field) {
             const std::vector<std::uint32_t> lengths = [&] {
               const WithoutGil others_may_run;
               return self.pipeline->measure(field);
             }();
             return nb::bytes(lengths.data(), lengths.size() * sizeof(std::uint32_t));
           })
      .def("interleaved",
           [](const PipelineHandle& self) {
             nb::list names;
             for (const data::FieldRecipe& field : self.pipeline->recipe().fields) {
               if (field.channels_last) names.append(to_text(field.name));
             }
             return names;
           })
      .def("pickers", [](const PipelineHandle& self) { return new Pickers(self.pipeline); });

  nb::class_<PythonEpoch>(module, "Epoch")
      .def("wait", &PythonEpoch::wait)
      .def("take", &PythonEpoch::take)
      .def("wishes", &PythonEpoch::wishes)
      .def("lend", &PythonEpoch::lend);

  nb::class_<Pickers>(module, "Pickers").def("pick", &Pickers::pick);
}

}  // namespace stoker::bindings
