#include <numeric>

#include "data/catalog/coco.h"
#include "data/catalog/manifest.h"
#include "data/common/checksum.h"
#include "data/common/fail.h"
#include "data/formats/audio.h"
#include "data/formats/image.h"
#include "data/formats/key_names.h"
#include "data/formats/npy.h"
#include "data/formats/tar.h"
#include "data/formats/zip.h"
#include "data/pack/description.h"
#include "data/pack/shard.h"
#include "data/store/store.h"
#include "fuzz/targets.h"

namespace stoker::fuzz {
namespace {

using namespace data;

// Larger values are sound, and would only slow the search.
constexpr std::uint64_t kMostBytes = 1 << 20;

void read_arrays(std::string_view input) {
  Arena arena;
  if (!input.starts_with("PK")) return touch(read_npy(input, arena).bytes);
  const ZipReader zip(input, arena);
  holds_only_key_names(zip);
  for (const ZipMember& member : zip.members()) touch(read_npy(zip.read(member), arena).bytes);
}

void read_sound(std::string_view input) {
  Arena arena;
  touch(read_audio(input, arena).bytes);
}

void read_picture(std::string_view input) {
  Arena arena;
  const Value image = read_image(input);
  if (image.layout.shape.elements() > kMostBytes) return;
  check_image(image, arena);
  const int height = image.layout.shape.sizes[0];
  const int width = image.layout.shape.sizes[1];
  const Box box{width / 3, height / 3, (width + 1) / 2, (height + 1) / 2};
  const Pixels pixels = decode_image(image, box, arena);
  touch({reinterpret_cast<const char*>(pixels.at(box.width - 1, box.height - 1)), 4});
  if (input.starts_with("\x89PNG")) touch(decode_mask(image, arena).bytes);
}

void read_listing(std::string_view input) {
  [[maybe_unused]] static const auto listed = {as_file("a.wav", "").size(),
                                               as_file("b.wav", "").size()};
  read_manifest(as_file("manifest", input), "");
}

// Checksums are put right, so that the search gets past them.
void read_archive(std::string_view input) {
  constexpr std::size_t kChecksumAt = 148;
  const auto read = [&](std::uint64_t offset, std::size_t size, char* into) {
    if (offset > input.size() || size > input.size() - offset) fail("is cut short");
    input.copy(into, size, offset);
    if (size != kTarBlock || into[0] == 0) return;
    std::fill_n(into + kChecksumAt, 8, ' ');
    const auto add = [](unsigned sum, char byte) { return sum + static_cast<std::uint8_t>(byte); };
    fmt::format("{:06o}", std::accumulate(into, into + size, 0U, add)).copy(into + kChecksumAt, 6);
  };
  list_tar(read, [](const TarMember& member) { touch(member.name); });
}

void read_annotations(std::string_view input) {
  read_coco(as_file("instances.json", input), input, {parent_folder(as_file("a.png", ""))});
}

// Without the characters that would lead a search through this machine's files, or to a server.
void read_pattern(std::string_view input) {
  if (input.find_first_of("*?[:") == std::string_view::npos)
    expand_pattern(std::string(input), Store());
}

// The checksum is put right, as a forger would, so that the search gets past it.
void read_shard(std::string bytes) {
  if (bytes.size() < sizeof(ShardFooter)) return;
  const std::size_t end = bytes.size() - sizeof(ShardFooter);
  auto footer = load<ShardFooter>(&bytes[end]);
  if (footer.index_offset > end || footer.samples > 1000) return;
  footer.index_bytes = std::min<std::uint64_t>(footer.index_bytes, end - footer.index_offset);
  footer.notes_bytes = end - footer.index_offset - footer.index_bytes;
  footer.index_checksum = checksum(bytes.substr(footer.index_offset, footer.index_bytes));
  bytes.replace(end, sizeof footer, bytes_of(footer));

  static const Description pack = read_description(STOKER_TESTS_FOLDER "/data/version-1.pack");
  const Shard shard(as_file("shard", bytes), footer, pack.fields);
  std::vector<int> fields(pack.fields.size());
  std::iota(fields.begin(), fields.end(), 0);
  std::vector<Entry> entries(fields.size());
  for (std::size_t row = 0; row < footer.samples; ++row) {
    shard.find(row, fields, entries.data());
    for (const Entry& entry : entries) {
      Arena arena;
      if (entry.layout.raw_bytes() < kMostBytes)
        touch(shard.unpack(entry, bytes.data() + entry.offset, arena));
    }
  }
}

void read_pack(std::string_view input) {
  if (!input.starts_with('{')) return read_shard(std::string(input));
  touch(to_json(read_description(parent_folder(as_file("stoker-pack.json", input)))));
}

}  // namespace

const std::map<std::string, Target>& data_targets() {
  static const std::map<std::string, Target> targets = {
      {"arrays", read_arrays},    {"audio", read_sound},    {"image", read_picture},
      {"manifest", read_listing}, {"pack", read_pack},      {"tar", read_archive},
      {"coco", read_annotations}, {"pattern", read_pattern}};
  return targets;
}

}  // namespace stoker::fuzz
