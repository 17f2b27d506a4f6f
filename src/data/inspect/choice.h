#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/inspect/storage.h"
#include "data/pack/codec.h"

namespace stoker::data {

// One way to keep the data set.
struct Choice {
  enum class Form { AsIs, Npz, Pack };

  std::string name;
  Form form = Form::AsIs;
  bool is_compressed = false;
  Codec codec = Codec::None;
  double bytes_per_sample = 0;
  double files_per_sample = 1;
  double warm_samples_per_s = 0;  // Measured.

  // These follow from the storage and the memory.
  double bytes = 0;
  bool fits_in_memory = false;
  std::optional<double> cold_samples_per_s;
  bool needs_blocks = false;  // To reach that cold speed.

  // From the second epoch on.
  double samples_per_s() const;
};

struct Surroundings {
  Storage storage;
  std::optional<double> memory_bytes;
};

void estimate(Choice& choice, std::uint64_t samples, const Surroundings& surroundings);

// `choices` run from the least change to the most.
const Choice& recommend(const std::vector<Choice>& choices);

}  // namespace stoker::data
