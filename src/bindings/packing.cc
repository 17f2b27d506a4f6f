#include <optional>

#include "bindings/glue.h"
#include "data/common/checksum.h"
#include "data/common/fail.h"
#include "data/common/progress.h"
#include "data/pack/pack_builder.h"

namespace stoker::bindings {
namespace {

template <typename Enum>
Enum require_known(std::optional<Enum> value) {
  if (!value) throw nb::value_error("a pack has no such kind or type");
  return *value;
}

data::PackPlan read_plan(const nb::dict& settings) {
  constexpr std::uint64_t kFewestPerShard = 16;  // An item can take seconds to make.
  data::PackPlan plan{.classes = nb::cast<std::vector<std::string>>(settings["classes"]),
                      .bytes_per_sample = nb::cast<double>(settings["bytes_per_sample"]),
                      .fewest_per_shard = kFewestPerShard,
                      .layout = {.shuffle = nb::cast<bool>(settings["shuffle"]),
                                 .copies = nb::cast<int>(settings["copies"]),
                                 .seed = nb::cast<std::uint64_t>(settings["seed"])}};
  for (const auto [name, kind] : nb::cast<nb::dict>(settings["kinds"]))
    plan.fields.push_back({nb::cast<std::string>(name),
                           require_known(data::kind_named(nb::cast<std::string>(kind)))});
  assign_codecs(nb::cast<std::vector<std::string>>(settings["codecs"]), plan.fields);

  const auto samples = nb::cast<std::uint64_t>(settings["samples"]);
  if (samples > data::kMostSamples)
    data::fail("a pack holds at most {} samples", data::kMostSamples);
  const std::uint64_t whole = data::checksum(to_string(settings["fingerprint"]));
  plan.fingerprints.resize(samples);
  for (std::uint64_t sample = 0; sample < samples; ++sample)
    plan.fingerprints[sample] = whole + sample;
  return plan;
}

class PythonClaim {
 public:
  PythonClaim(data::ShardClaim claim, std::vector<data::FieldSpec> fields)
      : claim_(std::move(claim)),
        samples_(claim_.samples.begin(), claim_.samples.end()),
        fields_(std::move(fields)) {}

  const std::vector<std::uint32_t>& samples() const { return samples_; }

  // For each field: its kind, type, shape and bytes.
  void add(const nb::list& item) {
    std::vector<data::Value> values;
    for (const data::FieldSpec& field : fields_) {
      const nb::object value = item[values.size()];
      const auto bytes = nb::cast<nb::bytes>(value[3]);
      data::Layout layout{field.kind,
                          require_known(data::type_named(nb::cast<std::string>(value[1])))};
      data::about("field " + field.name, [&] {
        for (const nb::handle size : nb::object(value[2]))
          layout.shape.append(nb::cast<std::uint64_t>(size));
      });
      if (layout.raw_bytes() != bytes.size()) throw nb::value_error("shape and bytes disagree");
      values.push_back({layout, {bytes.c_str(), bytes.size()}});
    }
    writer().add(values);
  }

  void commit() { writer().commit(); }
  void release() { claim_ = {}; }

 private:
  data::ShardWriter& writer() {
    if (!claim_.writer) throw nb::value_error("the claim was released");
    return *claim_.writer;
  }

  data::ShardClaim claim_;
  std::vector<std::uint32_t> samples_;
  std::vector<data::FieldSpec> fields_;
};

// The builder's shards point into it, so it must stay where it is.
struct Packer {
  std::unique_ptr<data::PackBuilder> builder;
};

}  // namespace

void bind_packing(nb::module_& module) {
  nb::class_<Packer>(module, "Packer")
      .def("__init__",
           [](Packer* self, const nb::bytes& path, const nb::dict& settings) {
             new (self)
                 Packer{std::make_unique<data::PackBuilder>(to_string(path), read_plan(settings))};
           })
      .def("is_finished", [](const Packer& self) { return self.builder->is_finished(); })
      .def("unwritten",
           [](const Packer& self) {
             std::map<std::size_t, std::uint64_t> samples;
             for (std::size_t shard = 0; shard < self.builder->shard_count(); ++shard) {
               if (!self.builder->is_written(shard))
                 samples[shard] = self.builder->shard_samples(shard);
             }
             return samples;
           })
      .def("claim",
           [](const Packer& self, std::size_t shard) -> PythonClaim* {
             if (shard >= self.builder->shard_count()) throw nb::index_error();
             data::ShardClaim claim = self.builder->claim(shard);
             if (!claim.writer) return nullptr;
             return new PythonClaim(std::move(claim), self.builder->fields());
           })
      .def("finish", [](const Packer& self) { self.builder->finish(); });

  nb::class_<PythonClaim>(module, "Claim")
      .def("samples", &PythonClaim::samples)
      .def("add", &PythonClaim::add)
      .def("commit", &PythonClaim::commit)
      .def("release", &PythonClaim::release);

  nb::class_<data::Progress>(module, "Progress")
      .def(nb::init<std::string, std::string, std::uint64_t, bool>())
      .def("add", &data::Progress::add)
      .def("add_found_done", &data::Progress::add_found_done);
}

}  // namespace stoker::bindings
