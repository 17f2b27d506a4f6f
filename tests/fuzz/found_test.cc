#include <gtest/gtest.h>

#include "base/file.h"
#include "fuzz/targets.h"

namespace stoker::fuzz {
namespace {

// A file in found/ is named TARGET.WHAT.read or TARGET.WHAT.refused, by its right outcome.
TEST(Fuzzing, EveryInputThatOnceBrokeAParserHasItsRightOutcome) {
  const std::string folder = STOKER_TESTS_FOLDER "/fuzz/found/";
  ASSERT_FALSE(list_folder(folder).empty());
  for (const std::string& name : list_folder(folder)) {
    EXPECT_EQ(run(name.substr(0, name.find('.')), read_file(folder + name).value()),
              name.ends_with(".read"))
        << name;
  }
}

}  // namespace
}  // namespace stoker::fuzz
