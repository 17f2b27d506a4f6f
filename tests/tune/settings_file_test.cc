#include "tune/settings_file.h"

#include <gtest/gtest.h>

#include <random>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "tune/sandbox.h"

namespace stoker::tune {
namespace {

// Written by commit d955630, with every setting that it had. Every later version must read it.
constexpr const char* kFirstFormat = STOKER_TESTS_FOLDER "/tune/fixtures/version-1.toml";

std::string complaint_about(std::string_view text) {
  try {
    parse_settings(text, "s.toml");
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST(SettingsFile, TheFirstFormatIsStillRead) {
  const Settings written = {{"cpu.pin", "true"},
                            {"debug.anomaly_detection", "false"},
                            {"debug.launch_blocking", "false"},
                            {"gc.collect_interval_s", "60"},
                            {"gc.freeze", "true"},
                            {"gc.threshold", "100000"},
                            {"loader.num_workers", "4"},
                            {"loader.persistent_workers", "true"},
                            {"loader.pin_memory", "true"},
                            {"loader.data/train.py:23.prefetch_factor", "8"},
                            {"loader.données/val \"v2\".py:7.num_workers", "0"},
                            {"threads.blas", "1"},
                            {"threads.opencv", "1"},
                            {"threads.torch", "2"}};
  EXPECT_EQ(read_settings(kFirstFormat), written);
}

TEST(SettingsFile, ItMayBeTypedByHandOnWindows) {
  EXPECT_EQ(
      parse_settings("\xef\xbb\xbfloader.num_workers = \"4\"\r\ngc.threshold = 10_000\r\n", "s"),
      (Settings{{"loader.num_workers", "4"}, {"gc.threshold", "10000"}}));
}

TEST(SettingsFile, AMistakeIsNamedWithItsLine) {
  EXPECT_TRUE(complaint_about("[loader]\nnum_worker = 4")
                  .starts_with("s.toml:2: loader.num_worker is not"));
  EXPECT_TRUE(contains(complaint_about("[loader]\nnum_workers = 2.5"), "whole number"));
  EXPECT_TRUE(contains(complaint_about("[loader]\nnum_workers = true"), "whole number"));
  EXPECT_TRUE(contains(complaint_about("[loader.train]\nnum_workers = 2"), "by the line"));
  EXPECT_TRUE(complaint_about("\n[loader").starts_with("s.toml:2: not valid TOML"));
  EXPECT_TRUE(contains(complaint_about("version = 2"), "version 1 only"));
  EXPECT_TRUE(contains(complaint_about("a = " + std::string(50'000, '[')), "s.toml"));
}

TEST(SettingsFile, AnySettingsComeBackAsTheyWereWritten) {
  std::mt19937 random(2);
  const std::vector<std::string> places = {"", "a.py:1", "d/é \"x\".v2.py:77", "b\\'\n#].py:3"};
  for (int round = 0; round < 200; ++round) {
    Settings settings;
    for (const settings::Setting& setting : settings::all_settings()) {
      if (random() % 2 == 0) continue;
      settings[settings::key_for_loader(setting.name, places[random() % places.size()])] =
          setting.most == 0 ? std::string(setting.choices.back())
                            : std::to_string(1 + random() % setting.most);
    }
    EXPECT_EQ(parse_settings(format_settings(settings, "a\nb"), "s"), settings);
  }
}

TEST(SettingsFile, DamageGivesAnErrorOrValidSettings) {
  std::mt19937 random(3);
  const std::string whole = read_file(kFirstFormat).value_or("");
  ASSERT_FALSE(whole.empty());
  for (int round = 0; round < 1000; ++round) {
    std::string text = whole;
    for (int hit = 0; hit < 2; ++hit) text[random() % text.size()] = static_cast<char>(random());
    if (const std::string complaint = complaint_about(text); !complaint.empty()) {
      EXPECT_TRUE(complaint.starts_with("s.toml")) << complaint;
      continue;
    }
    for (const auto& [key, value] : parse_settings(text, "s"))
      EXPECT_EQ(settings::parse_value(key, value), value);
  }
}

TEST(SettingsFile, OneThatExistsIsNeverOverwritten) {
  const ScratchFolder folder;
  const std::string path = folder.path() + "/stoker.toml";
  write_new_file(path, "mine");
  const Settings settings = {{"gc.freeze", "true"}};
  for (int round = 0; round < 2; ++round)
    EXPECT_EQ(save_settings(settings, path, ""), folder.path() + "/stoker-2.toml");
  EXPECT_EQ(read_file(path), "mine");
}

}  // namespace
}  // namespace stoker::tune
