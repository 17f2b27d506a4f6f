#include "base/secrets.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "ingest/logs/masked_message.h"
#include "model/evidence/source.h"
#include "support/scratch.h"

namespace stoker {
namespace {

std::string masked_command(std::string_view line) {
  const std::vector<std::string_view> parts = words(line);
  return join(mask_secrets(std::vector<std::string>(parts.begin(), parts.end())), " ");
}

TEST(MaskedCommand, KeepsWhatIsOrdinary) {
  for (const char* line :
       {"python train.py --epochs 90 --lr 3e-4 --batch-size=256 --seed 1234 --amp --device cuda:0",
        "/opt/xyzzy/bin/python3.12 -u -m mylab.cli fit --max_tokens=4097 --pin-memory true",
        "torchrun --nproc-per-node 8 --master_port 29501 src/pretrain_xl.py -c conf/vit_b16.yaml",
        "env CUDA_VISIBLE_DEVICES=0,1 accelerate launch run.py +trainer.max_steps=12345 -j 4",
        "./frobnicate --frobnication-level 2 --betas 0.9,0.95 --out runs/baseline --data /tmp"}) {
    EXPECT_EQ(masked_command(line), line);
  }
}

TEST(MaskedCommand, HidesEveryOtherValue) {
  EXPECT_EQ(
      masked_command("python t.py swordfish 483920 --db postgres://bob:pw@db/x --x=tr0ub4dor "
                     "wandb.key=data --pin 123 --password -xkq -pswordfish -- --qzxv Zm9vYg=="),
      "python t.py *** *** --db postgres://*** --x=*** wandb.key=*** --pin *** --password *** *** "
      "-- *** ***");
}

TEST(MaskedCommand, LooksInsideShellsAndInlinePython) {
  const auto inner = [](const char* program, const char* flags, const char* code) {
    return mask_secrets(std::vector<std::string>{program, flags, code}).back();
  };
  EXPECT_EQ(
      inner("bash", "-lc", R"(A_KEY='x y' python t.py --t "$HF_TOKEN" -n 3 2>&1 | tee a.log)"),
      R"(A_KEY=*** python t.py --t "$HF_TOKEN" -n 3 2>&1 | tee a.log)");
  EXPECT_EQ(inner("sh", "-c", "cat <<END\nswordfish\nEND"), "cat <<END\n***\nEND");
  EXPECT_EQ(inner("sh", "-c", R"sh(python -c "frob(\"swordfish\")")sh"),
            R"sh(python -c 'frob("***")')sh");
  EXPECT_EQ(inner("python", "-c", "import lab; lab.go('swordfish')"), "import lab; lab.go('***')");
  EXPECT_EQ(inner("frob", "-c", "swordfish (x)"), "***");
  EXPECT_EQ(mask_program("python train.py --t swordfish"), "python train.py --t ***");
  EXPECT_EQ(mask_program("HF_TOKEN=swordfish"), "HF_TOKEN=***");
}

TEST(MaskedCommand, IsOfferedForPastingOnlyIfWhole) {
  EXPECT_EQ(command_to_paste({"python", "my job.py"}), "python 'my job.py'");
  EXPECT_EQ(command_to_paste({"python", "job.py", "--db=s3://***"}), "<your command>");
  EXPECT_EQ(command_to_paste({"bash", "-c", "a\nb"}), "<your command>");
}

TEST(MaskedText, KeepsCommonErrorsWhole) {
  for (const char* text :
       {"mat1 and mat2 shapes cannot be multiplied (64x1000 and 4097x10)",
        "size of tensor a (5001) must match the size of tensor b (4999) at non-singleton dimension",
        "Expected all tensors to be on the same device, but found two devices, cuda:0 and cpu!",
        "stack expects each tensor to be equal size, but got [3, 2241, 224] at entry 0",
        "index 50257 is out of bounds for dimension 0 with size 50257",
        "'NoneType' object has no attribute 'frobnicate'", "No module named 'frob'",
        "name 'frob' is not defined", "frob() got an unexpected keyword argument 'nicate'",
        "[Errno 2] No such file or directory: '/data/imagenet/train/labels.csv'",
        "CUDA error: device-side assert triggered", "Can't pickle local object 'go.<locals>.f'",
        "[/pytorch/third_party/gloo/gloo/transport/tcp/pair.cc:534] Connection reset by peer",
        ("Caught KeyError in DataLoader worker process 0.\n  File \"/frob/a.py\", line 1234, in "
         "go\n"
         "KeyError: 'image'"),
        "Signal 9 (SIGKILL) received by PID 48213", "[Errno 30] Read-only file system"}) {
    EXPECT_EQ(mask_secrets(text), text);
  }
}

TEST(MaskedText, HidesWhatItDoesNotKnow) {
  for (const auto& [text, masked] : std::map<std::string, std::string>{
           {"login failed for bob with swordfish", "login failed for *** with ***"},
           {"rejected 483920 at step 48392", "rejected *** at step 48392"},
           {"wrong pin 4800", "wrong pin ***"},
           {"{'password': 'data', 'n': 3}", "{'password': '***', 'n': 3}"},
           {"token: model and key=train", "token: *** and key=***"},
           {"bad value 'correct horse battery'", "bad value '***'"},
           {"cannot reach s3://a:b,(c)'@d/e?f=g.", "cannot reach s3://***."},
           {"cannot open /home/swordfish/a.txt", "cannot open /home/***/a.txt"},
           {"title \x1b]0;x\x07 \xc2\x9b", "title ***]0;***"}}) {
    EXPECT_EQ(mask_secrets(text), masked);
  }
}

TEST(MaskedText, KeepsTheFiguresOfKnownErrors) {
  for (const char* text :
       {"CUDA out of memory. Tried to allocate 1234.56 MiB. GPU 1 has a total capacity of 23.65 "
        "GiB "
        "of which 20.00 MiB is free. Process 48213 has 17.50 GiB memory in use.",
        "[Rank 3] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=88123, OpType="
        "_ALLGATHER_BASE, NumelIn=4097123, NumelOut=4097123, Timeout(ms)=612345)",
        "DataLoader worker (pid(s) 48213, 48214) exited unexpectedly",
        "DataLoader worker (pid 48213) is killed by signal: Segmentation fault.",
        "OOM when allocating tensor with shape[64,51213] and type float on /job:x/device:GPU:0"}) {
    EXPECT_EQ(ingest::mask_message("swordfish " + std::string(text) + " swordfish"),
              "*** " + std::string(text) + " ***");
  }
}

TEST(MaskedPython, KeepsALinesShape) {
  for (const char* line :
       {R"(x = tok(batch["text"], padding="max_length", max_length=1025).to("cuda:0"))",
        R"(print(f"loss {loss.item():.4f}", end="\n"))", "y = f(1536, 50_000, 3e-4, 0.485, 0xFF)",
        R"(log("epoch %d, loss: %.3f\n", open("data/train.csv"), f"step {i} | lr={lr:.1e}"))",
        "for step in range(12345): key = tokens[0]"}) {
    EXPECT_EQ(mask_python(line), line);
  }
}

TEST(MaskedPython, HidesLiteralsOfEveryKind) {
  for (const auto& [source, masked, stripped] : std::vector<std::array<std::string, 3>>{
           {"go(rb'qzx', 483920)  # qzx", "go(rb'***', ...)  ", R"(go(rb"", ...)  )"},
           {"go(password='data')", "go(password='***')", R"(go(password=""))"},
           {R"(f"qzx{d["qzx"]:qzx}{{qzx}}" + y)", R"(f"***{d["***"]:***}***" + y)", R"(f"" + y)"},
           {R"(rf"\{g("qzx")}")", R"(rf"***{g("***")}")", R"(rf"")"},
           {"f'''a\n#qzx {y}\nqzx''', z", "f'''***\n***{y}\n***''', z", "f\"\"\n\n, z"},
           {"'a\\\nqzx'", "'***\\\n***'", "\"\"\n"},
           {"if'{'in x: 'qzx'", "if'***'in x: '***'", R"(if""in x: "")"}}) {
    EXPECT_EQ(mask_python(source), masked);
    EXPECT_EQ(model::strip_literals(source), stripped);
  }
}

TEST(Masking, TakesAnyTextAndKeepsItsLines) {
  const auto lines_in = [](const std::string& text) { return split(text, '\n').size(); };
  std::mt19937 random(5);
  for (int i = 0; i < 3000; ++i) {
    const std::string text = testing::random_text(random, 40,
                                                  "\"\"''ff{{}}\\#:=/.-$(\n \x1b\xff"
                                                  "a1");
    ASSERT_EQ(lines_in(mask_python(text)), lines_in(text)) << text;
    ASSERT_EQ(lines_in(model::strip_literals(text)), lines_in(text)) << text;
    const std::string masked = mask_secrets(text);
    ASSERT_EQ(lines_in(masked), lines_in(text)) << text;
    ASSERT_EQ(masked.find_first_of("\x1b\xff"), std::string::npos) << text;
    ASSERT_EQ(mask_secrets(std::vector<std::string>{"sh", "-c", text, text}).size(), 4U);
  }
}

TEST(Masking, SurvivesDeepNesting) {
  std::string python, shell = "go swordfish";
  for (int i = 0; i < 100'000; ++i) python += "f'{";
  for (int i = 0; i < 8; ++i) shell = "sh -c " + shell_quote(shell);
  EXPECT_FALSE(contains(mask_python(python + "'swordfish'"), "swordfish"));
  EXPECT_FALSE(contains(mask_shell(shell), "swordfish"));
}

}  // namespace
}  // namespace stoker
