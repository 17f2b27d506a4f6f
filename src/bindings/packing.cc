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

// `item` holds the kind, type, shape and bytes of each field, and must outlive the result.
std::vector<data::Value> read_values(const nb::list& item,
                                     const std::vector<data::FieldSpec>& fields) {
  if (item.size() != fields.size()) throw nb::value_error("one value is needed for each field");
  std::vector<data::Value> values;
  for (const data::FieldSpec& field : fields) {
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
  return values;
}

struct PythonClaim {
  data::ShardClaim claim;
  std::vector<data::FieldSpec> fields;

  data::ShardWriter& writer() const {
    if (!claim.writer) throw nb::value_error("the claim was released");
    return *claim.writer;
  }
};

std::size_t valid_shard(const data::PackBuilder& builder, std::size_t shard) {
  if (shard >= builder.shard_count()) throw nb::index_error();
  return shard;
}

void bind_builder(nb::module_& module) {
  using data::PackBuilder;
  nb::class_<PackBuilder>(module, "Packer")
      .def("__init__",
           [](PackBuilder* self, const nb::bytes& path, const nb::dict& settings) {
             new (self) PackBuilder(to_string(path), read_plan(settings));
           })
      .def("work_folder",
           [](const PackBuilder& self) {
             const std::string folder = self.path() + data::kWorkFolder;
             return nb::bytes(folder.data(), folder.size());
           })
      .def("files", &PackBuilder::files)
      .def("samples",
           [](const PackBuilder& self, std::size_t shard) {
             const auto samples = self.samples_of(valid_shard(self, shard));
             return std::vector(samples.begin(), samples.end());
           })
      .def("is_finished", &PackBuilder::is_finished)
      .def("unwritten",
           [](const PackBuilder& self) {
             std::map<std::size_t, std::uint64_t> samples;
             if (self.is_finished()) return samples;
             for (std::size_t shard = 0; shard < self.shard_count(); ++shard) {
               if (!self.is_written(shard)) samples[shard] = self.samples_of(shard).size();
             }
             return samples;
           })
      .def("claim",
           [](const PackBuilder& self, std::size_t shard) -> PythonClaim* {
             data::ShardClaim claim = self.claim(valid_shard(self, shard));
             if (!claim.writer) return nullptr;
             return new PythonClaim{std::move(claim), self.plan().fields};
           })
      .def("open", [](const PackBuilder& self,
                      std::size_t shard) { return self.open(valid_shard(self, shard)).release(); })
      .def("pass_over",
           [](PackBuilder& self, std::size_t shard) { self.pass_over(valid_shard(self, shard)); })
      .def("adopt_finished", &PackBuilder::adopt_finished)
      .def("refuse_finished",
           [](const PackBuilder& self, const std::string& reason) { self.refuse_finished(reason); })
      .def("finish", [](PackBuilder& self) { return self.finish().has_value(); });
}

}  // namespace

void bind_packing(nb::module_& module) {
  bind_builder(module);

  nb::class_<PythonClaim>(module, "Claim")
      .def("add", [](PythonClaim& self,
                     const nb::list& item) { self.writer().add(read_values(item, self.fields)); })
      .def("commit", [](PythonClaim& self) { self.writer().commit(); })
      .def("release", [](PythonClaim& self) { self.claim = {}; });

  nb::class_<data::StoredShard>(module, "StoredShard")
      .def("rows", &data::StoredShard::rows)
      .def("differing_fields", [](data::StoredShard& self, std::size_t row, const nb::list& item) {
        return self.differing_fields(row, read_values(item, self.fields()));
      });

  nb::class_<data::Progress>(module, "Progress")
      .def(nb::init<std::string, std::string, std::uint64_t, bool>())
      .def("add", &data::Progress::add)
      .def("add_found_done", &data::Progress::add_found_done);
}

}  // namespace stoker::bindings
