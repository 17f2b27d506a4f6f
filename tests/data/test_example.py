import re
import subprocess
import sys
from pathlib import Path

import pytest
from golden.cases import TWO_RANKS, data_folder

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.slow
def test_a_model_learns_as_well_through_the_loader_as_through_a_dataloader():
    example = EXAMPLES / "train_from_pack.py"
    output = subprocess.check_output([sys.executable, example], text=True, timeout=900)
    theirs, ours = map(float, re.findall(r"([\d.]+)% right", output))
    assert theirs > 90
    assert ours == pytest.approx(theirs, abs=3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("vision_timm", "img"),
        ("speech", "speech"),
        ("shards", "shards/train-{000..005}.tar"),
        ("detection", "coco.json"),
        ("nanogpt", "train.bin"),
    ],
)
def test_the_ordinary_jobs_train_through_stoker(name, source):
    launcher = TWO_RANKS if name == "speech" else []
    command = [sys.executable, *launcher, EXAMPLES / f"{name}.py", data_folder() / source]
    assert re.search(r"loss \d", subprocess.check_output(command, text=True, timeout=900))
