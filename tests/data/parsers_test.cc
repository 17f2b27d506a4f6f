#include <gtest/gtest.h>

#include <functional>

#include <fmt/format.h>
#include <numeric>
#include "base/error.h"
#include "data/catalog/coco.h"
#include "data/catalog/table.h"
#include "data/formats/audio.h"
#include "data/formats/delimited.h"
#include "data/formats/npy.h"
#include "data/formats/tar.h"
#include "data/formats/zip.h"
#include "data/pack/codec.h"
#include "data/pack/number_table.h"
#include "data/store/store.h"
#include "support/scratch.h"

namespace stoker::data {
namespace {

using stoker::testing::random_text;

std::string npy_file(std::string_view header, std::string_view data) {
  const std::uint16_t length = header.size();
  return std::string("\x93NUMPY\1\0", 8).append(bytes_of(length)).append(header).append(data);
}

const std::string kSmallNpy =
    npy_file("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }", "aabbccddeeff");

// Each damaged copy must be read or refused with an Error, and some must go each way.
void expect_to_survive_damage(const std::string& file,
                              const std::function<void(std::string_view, Arena&)>& read) {
  constexpr int kCopies = 3000;
  std::mt19937 random(1);
  int refused = 0;
  for (int copy = 0; copy < kCopies; ++copy) {
    std::string damaged = file;
    for (unsigned edits = 1 + random() % 3; edits > 0; --edits) {
      const std::string_view alphabet = random() % 2 == 0 ? "" : "019,\"'[]{}()\n\xFF";
      damaged.replace(random() % damaged.size(), random() % 2, random_text(random, 1, alphabet));
    }
    if (random() % 8 == 0) damaged.resize(random() % damaged.size());
    Arena arena;
    try {
      read(damaged, arena);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, kCopies);
}

TEST(DataParsers, ADamagedNpyFileNeverHasFewerBytesThanItsShape) {
  expect_to_survive_damage(kSmallNpy, [](std::string_view file, Arena& arena) {
    const Value value = read_npy(file, arena);
    EXPECT_EQ(value.layout.raw_bytes(), value.bytes.size());
  });
}

std::string tar_member(std::string_view name, char type, std::string content) {
  std::string header(kTarBlock, '\0');
  name.copy(header.data(), name.size());
  fmt::format("{:011o}{:13}{:8}{}", content.size(), "", "", "").copy(&header[124], kTarBlock - 124);
  header[135] = '\0';
  header[156] = type;
  fmt::format("{:06o}", std::accumulate(header.begin(), header.end(), 0))
      .copy(&header[148], kTarBlock - 148);
  content.resize(divide_up(content.size(), kTarBlock) * kTarBlock);
  return header + content;
}

TEST(DataParsers, ADamagedTarFileNeverGivesAMemberAnotherPlace) {
  const std::string tar = tar_member("x", 'x', "14 path=b.cls\n") + tar_member("a.cls", '0', "7") +
                          std::string(2 * kTarBlock, '\0');
  expect_to_survive_damage(tar, [](std::string_view file, Arena&) {
    const auto read = [&](std::uint64_t offset, std::size_t size, char* into) {
      if (offset > file.size() || file.copy(into, size, offset) < size) throw Error("is cut short");
    };
    list_tar(read, [](const TarMember& member) {
      EXPECT_EQ(std::pair(member.offset, member.size), std::pair(3 * kTarBlock, 1UL));
    });
  });
}

TEST(DataParsers, DamagedCocoAnnotationsAreReadOrRefused) {
  const stoker::testing::Scratch scratch;
  const std::string path = scratch.write("a.png", "");
  const std::string text =
      R"({"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 2, "name": "cat"}], "annotations": [{"image_id": 1, "category_id": 2, "bbox": [1, 2.5, 3, 4]}]})";
  expect_to_survive_damage(text, [&](std::string_view file, Arena&) {
    if (const auto catalog = read_coco(path, file, {scratch.root()})) {
      EXPECT_EQ(catalog->size(), 1);
    }
  });
}

TEST(DataParsers, BracesGiveEveryCombinationInOrder) {
  std::mt19937 random(1);
  const Store store;
  for (int round = 0; round < 200; ++round) {
    const int first = random() % 120;
    const int last = first + random() % 20;
    std::vector<std::string> expected;
    for (const char* folder : {"a", "bc"}) {
      for (int number = first; number <= last; ++number)
        expected.push_back(fmt::format("{}/{:04}.tar", folder, number));
    }
    EXPECT_EQ(expand_pattern(fmt::format("{{a,bc}}/{{{:04}..{:04}}}.tar", first, last), store),
              expected);
  }
}

TEST(DataParsers, ADamagedZipFileNeverGivesOtherContent) {
  ZipWriter writer;
  writer.add({.file_name = "a.npy"}, kSmallNpy, true);
  writer.add({.file_name = "b.npy"}, kSmallNpy, false);
  expect_to_survive_damage(writer.finish(), [](std::string_view file, Arena& arena) {
    const ZipReader zip(file, arena);
    for (const ZipMember& member : zip.members()) EXPECT_EQ(zip.read(member), kSmallNpy);
  });
}

TEST(DataParsers, ADamagedWavFileNeverHasFewerBytesThanItsShape) {
  using namespace std::string_literals;
  const std::string wav =
      "RIFF\x2C\0\0\0WAVEfmt \x10\0\0\0\1\0\2\0\x40\x1F\0\0\0\x7D\0\0\4\0\x10\0data\x08\0\0\0stuvwxyz"s;
  expect_to_survive_damage(wav, [](std::string_view file, Arena& arena) {
    const Value value = read_audio(file, arena);
    EXPECT_EQ(value.layout.raw_bytes(), value.bytes.size());
  });
}

TEST(DataParsers, ADamagedManifestNeverGivesARaggedTable) {
  for (const char* manifest : {"path,label\na.wav,\"x, y\"\nb.wav,2\n",
                               "{\"a\": \"a.wav\", \"b\": [1]}\n{\"a\": \"b.wav\"}\n"}) {
    expect_to_survive_damage(manifest, [](std::string_view text, Arena&) {
      const Table table = read_table(text, {});
      for (const auto& cells : table.columns) EXPECT_EQ(cells.text.ends.size(), table.lines.size());
    });
  }
}

TEST(DataParsers, QuotedCellsComeBackAsTheyWere) {
  std::mt19937 random(2);
  for (int round = 0; round < 500; ++round) {
    std::vector<std::string> cells = {"first"};
    std::string line = "first";
    for (unsigned count = random() % 5; count > 0; --count) {
      line += ",\"";
      for (const char c : cells.emplace_back(random_text(random, 6, "a ,;\"\n\t")))
        line.append(c == '"' ? 2 : 1, c);
      line += '"';
    }
    std::vector<std::string> read;
    ASSERT_TRUE(DelimitedText(line, {}).next_row(read));
    EXPECT_EQ(read, cells);
  }
}

TEST(PackParts, ATableOfNumbersComesBackAsItWas) {
  std::mt19937_64 random(3);
  for (int round = 0; round < 200; ++round) {
    const std::size_t rows = random() % 6;
    const std::size_t columns = 1 + random() % 6;
    std::vector<std::uint64_t> numbers(rows * columns);
    for (std::uint64_t& number : numbers) number = random() >> round % 64;
    const NumberTable table(NumberTable::encode(numbers, columns), rows, columns);
    for (std::size_t at = 0; at < numbers.size(); ++at)
      EXPECT_EQ(table.get(table.row(at / columns), at % columns), numbers[at]);
  }
}

TEST(PackParts, CodecsGiveBackElementsOfAnyWidth) {
  std::mt19937 random(4);
  for (const Codec codec : {Codec::Lz4, Codec::Zstd}) {
    for (const std::size_t width : {1, 2, 3, 4, 8, 16}) {
      std::string raw = random_text(random, 2000, "aaaaaaab");
      raw.resize(2001 * width);
      Arena arena;
      const std::string_view stored = compress(codec, raw, width, arena);
      EXPECT_EQ(decompress(codec, stored, raw.size(), width, arena), raw);
      EXPECT_THROW(decompress(codec, stored, raw.size() + width, width, arena), Error);
    }
  }
}

}  // namespace
}  // namespace stoker::data
