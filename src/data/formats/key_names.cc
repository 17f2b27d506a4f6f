#include "data/formats/key_names.h"

#include "base/text.h"
#include "data/common/fail.h"
#include "data/formats/npy.h"

namespace stoker::data {

bool holds_only_key_names(const ZipReader& npz) {
  constexpr std::uint64_t kLargestListOfNames = 1 << 20;
  if (npz.members().size() != 1) return false;
  const ZipMember& member = npz.members()[0];
  if (member.file_name != "arr_0.npy" || member.size > kLargestListOfNames) return false;
  try {
    const NpyHeader header = read_npy_header(npz.read(member));
    return header.shape.rank == 1 && contains("US", header.description.substr(1, 1));
  } catch (const Error&) {
    return false;
  }
}

std::string key_names_warning(std::string_view files) {
  return fmt::format(
      "{}: nothing but a list of names, as arr_0. That is what np.savez_compressed(out, "
      "np.load(f)) leaves: the arrays are not in there. Keep the originals, and convert those with "
      "`stoker data repack`",
      files);
}

}  // namespace stoker::data
