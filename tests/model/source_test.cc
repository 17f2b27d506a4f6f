#include "model/evidence/source.h"

#include <gtest/gtest.h>

#include "model/evidence/events.h"
#include "support/scratch.h"

namespace stoker::model {
namespace {

TEST(Source, StringsAndCommentsAreLeftOut) {
  EXPECT_EQ(strip_literals("key = 'se\\'cret'  # hunter2\nf(\"\"\"a\n#b\"\"\", x)"),
            "key = \"\"  \nf(\"\"\n, x)");
}

TEST(Source, StrippingKeepsEveryLineInItsPlace) {
  std::mt19937 random(3);
  for (int i = 0; i < 3000; ++i) {
    const std::string text = testing::random_text(random, 30, "\"\"''\\#\n a");
    const std::string code = strip_literals(text);
    ASSERT_EQ(std::count(code.begin(), code.end(), '\n'),
              std::count(text.begin(), text.end(), '\n'))
        << text;
  }
}

TEST(Source, TheUsersFilesAreToldFromLibraries) {
  for (const char* path :
       {"/home/a/train.py", "train.py", "/home/a/torch/train.py", "/srv/python3/lib/data.py"}) {
    EXPECT_TRUE(is_user_file(path)) << path;
  }
  for (const char* path :
       {"/env/lib/python3.12/site-packages/timm/x.py", "/usr/lib/python3/dist-packages/x.py",
        "/usr/lib64/python3.11/queue.py", "<frozen runpy>", "/src/pytorch/torch/nn/modules/conv.py",
        "/tmp/torchinductor_a/xy/cxy.py", "/dev/shm/stoker-1-abc/_stoker_hook/guard.py"}) {
    EXPECT_FALSE(is_user_file(path)) << path;
  }
}

TEST(Notes, AnyBytesDecodeToANoteThatEncodesTheSame) {
  std::mt19937 random(4);
  for (int i = 0; i < 2000; ++i) {
    const Note note =
        Note::decode(0, testing::random_text(random, 24, std::string_view("ab==\0", 5)));
    const Note again = Note::decode(0, note.encode());
    ASSERT_EQ(again.topic, note.topic);
    ASSERT_EQ(again.fields, note.fields);
  }
}

}  // namespace
}  // namespace stoker::model
