"""The settings that change how an unedited script's model computes."""

from pathlib import Path

import pytest

HAS_BFLOAT16 = "bf16" in Path("/proc/cpuinfo").read_text()
JOB = """
import copy, pickle
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm, self.head = nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.Linear(288, 2)
    def forward(self, x):
        x = self.norm(self.conv(x))
        if not torch.compiler.is_compiling():
            seen.add((x.dtype, x.is_contiguous()))
        return self.head(x.view(len(x), -1) if "view" in sys.argv else x.flatten(1))
def described(value):
    if isinstance(value, dict):
        return {key: described(each) for key, each in value.items()}
    return (value.dtype, value.stride()) if torch.is_tensor(value) else value
model, seen = Net(), set()
optimizer = torch.optim.Adam(model.parameters())
for x in torch.randn(30, 4, 3, 8, 8):
    x = [nn.Identity()(x) for _ in range(100)][0]  # As a loader's transforms do.
    loss = learn(model, optimizer, x)
print(sorted(map(str, seen)))
twin = pickle.loads(pickle.dumps(copy.deepcopy(model)))
print(loss.dtype, twin(x).dtype, model.norm.num_batches_tracked)
print(described(model.state_dict()), described(optimizer.state_dict()))
"""


def run(work, settings, *arguments):
    job = [*work.torch_script(JOB), *arguments]
    done = work.run(job, "--set", ",".join(settings))
    assert done.returncode == 0, done.stderr
    outcomes = {
        each["key"]: each["refusals"] or each["applied"] for each in work.report()["settings"]
    }
    return done.stdout.splitlines(), outcomes


def test_they_take_effect_and_checkpoints_keep_their_keys_and_types(work):
    keys = ["model.channels_last", "optimizer.fused", "malloc.keep", "cudnn.benchmark"]
    lines, outcomes = run(work, ["model.precision=bf16", *(f"{key}=true" for key in keys)])
    assert lines[1:] == work.call(work.torch_script(JOB)).stdout.splitlines()[1:]
    assert lines[0] == f"['(torch.{'bfloat16' if HAS_BFLOAT16 else 'float32'}, False)']"
    assert outcomes == {
        **dict.fromkeys(keys, True),
        "cudnn.benchmark": ["the model is not on a GPU"],
        "model.precision": HAS_BFLOAT16 or ["this device has no fast bfloat16"],
    }


def test_one_that_breaks_the_model_is_refused_and_the_job_goes_on(work):
    lines, outcomes = run(work, ["model.channels_last=true", "model.precision=tf32"], "view")
    assert lines[1].endswith("tensor(30)")
    assert outcomes == {
        "model.channels_last": ["the model raised RuntimeError under it"],
        "model.precision": ["tf32 needs an NVIDIA GPU from Ampere on"],
    }


@pytest.mark.slow
def test_a_compiled_model_saves_as_the_plain_one_does(work):
    lines, outcomes = run(work, ["model.compile=true"])
    assert (lines[0], outcomes) == ("[]", {"model.compile": True})
    assert lines[1:] == work.call(work.torch_script(JOB)).stdout.splitlines()[1:]
