import re
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_a_model_learns_as_well_through_the_loader_as_through_a_dataloader():
    example = Path(__file__).parents[2] / "examples/train_from_pack.py"
    output = subprocess.check_output([sys.executable, example], text=True, timeout=900)
    theirs, ours = map(float, re.findall(r"([\d.]+)% right", output))
    assert theirs > 90
    assert ours == pytest.approx(theirs, abs=3)
