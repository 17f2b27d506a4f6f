"""An ImageFolder script's loading, alone and with `loader.native`, whose checks are timed too."""

import subprocess
import sys
from pathlib import Path

from harness import STOKER, compare, spread, workspace
from jpeg import write_photos

SCRIPT = """
import sys, time, torch
from torchvision import datasets, transforms as T
torch.set_num_threads(1)
chain = [T.RandomResizedCrop(224), T.RandomHorizontalFlip(), T.ToTensor()]
chain.append(T.Normalize([0.45] * 3, [0.23] * 3))
data = datasets.ImageFolder(sys.argv[1], T.Compose(chain))
options = {"num_workers": int(sys.argv[2]), "persistent_workers": True}
loader = torch.utils.data.DataLoader(data, 64, True, **options)
start = time.perf_counter()
count = sum(len(images) for _ in range(2) for images, labels in loader)
print(count / (time.perf_counter() - start))
"""


def rate_of(command: list[str | Path], root: Path) -> float:
    return float(subprocess.run(command, cwd=root, check=True, capture_output=True).stdout)


def main() -> None:
    with workspace(__doc__, 5) as (root, rounds):
        (root / "script.py").write_text(SCRIPT)
        script = [sys.executable, "script.py", write_photos(root / "photos", 1920)]
        commands = {f"alone, {workers} workers": [*script, workers] for workers in "23"}
        commands["loader.native"] = [
            STOKER,
            "run",
            "--set",
            "loader.native=true",
            "--",
            *script,
            "2",
        ]
        runs = [[rate_of(command, root) for command in commands.values()] for _ in range(rounds)]
        rates = dict(zip(commands, map(list, zip(*runs, strict=True)), strict=True))
        for name, values in rates.items():
            print(f"{name:44} {spread(values, ',.0f')}")
        compare(rates, "loader.native", "alone", 3)


if __name__ == "__main__":
    main()
