"""How the jobs in bench/cases are run, and what is true of them."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "cases"
TWO_RANKS = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]

# The causes that may come first, each with some text of its line.
CASES = {
    "dense_embedding": {"dense-embedding": None},
    "fresh_pages": {"allocator-churn": None},
    "piled_hooks": {"step-growth": "seen[module] ="},
    "cycled_loader": {"memory-growth": "itertools.cycle(loader)"},
    "forked_records": {"memory-growth": "[[i + k"},
    "length_scan": {"slow-start": "len(data[i][0])"},
    "video_seeks": {"slow-item": "video.set("},
    "opencv_pools": {"thread-oversubscription": None},
    "h5_handles": {"slow-item": "as file:"},
    "arrow_lists": {"slow-item": "from_dict("},
    "own_batch_sampler": {"unsharded-data": "Batches(8192", "stale-shuffle": "in loader:"},
    "shared_generator": {"repeated-augmentation": "self.rng.random()"},
    "hf_pad": {"padding-waste": '"max_length"'},
    "nanogpt": {"frequent-evaluation": "  estimate_loss()"},
    "wds": dict.fromkeys(("too-few-workers", "slow-item")),
    "vision_timm": dict.fromkeys(("too-few-workers", "slow-item")),
    "det_albu": dict.fromkeys(("slow-item", "repeated-augmentation")),
    "ppo": {"python-in-step": "envs.step("},
    "nb": {"slow-item": None},
    "speech": dict.fromkeys(("slow-item", "straggler")),
    "launch": dict.fromkeys(("too-few-workers", "slow-item")),
    "hydra_train": dict.fromkeys(("too-few-workers", "slow-item")),
    "s3_ckpt": {"too-few-workers": "dl = DataLoader("},
    "monai_volumes": {"slow-item": None},
    "hf_transform": {"slow-item": "set_transform("},
}
COMMANDS = {
    "own_batch_sampler": [sys.executable, *TWO_RANKS, "own_batch_sampler.py"],
    "speech": [sys.executable, *TWO_RANKS, "speech.py"],
    "nb": [sys.executable, "nb.py", "3", "6"],
    "launch": ["bash", "launch.sh"],
    "s3_ckpt": ["bash", "-c", "python s3_mock.py & python s3_ckpt.py; kill $!"],
}


@functools.cache
def data_folder():
    folder = Path(tempfile.gettempdir(), "stoker-cases")
    if not (folder / "data" / "coco.json").exists():
        folder.mkdir(exist_ok=True)
        make = [sys.executable, FOLDER / "make_data.py", "speech", "text", "vision"]
        subprocess.run(make, cwd=folder, check=True)
    return folder / "data"


def record(name, stoker, folder):
    shutil.copytree(FOLDER, folder, dirs_exist_ok=True)
    (folder / "data").symlink_to(data_folder())
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    variables = {**os.environ, "SCRATCH": str(folder), "SW": "3", "EVAL": "6", "PATH": path}
    command = [stoker, "run", "--out", "run", "--interface", "lo"]
    command += ["--stop-after", "4"] if name == "ppo" else []
    command += ["--", *COMMANDS.get(name, [sys.executable, f"{name}.py"])]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr[-3000:])

    def line_with(text):
        lines = enumerate((FOLDER / f"{name}.py").read_text().splitlines(), start=1)
        return next(number for number, line in lines if text in line)

    causes = {cause: text and line_with(text) for cause, text in CASES[name].items()}
    return folder / "run", {"causes": causes}
