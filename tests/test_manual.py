"""The guide's commands run, and the manual names no option or page that does not exist."""

import os
import re
import sys
from pathlib import Path

import pytest
from support.data_files import write_speech

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = ["run", "attach", "report", "top", "check", "tune", "compare", "data"]
COMMANDS += [f"data {name}" for name in ("inspect", "repack", "pack", "verify")]

TRAINING = """
class Remote(Dataset):
    def __len__(self):
        return 10**6
    def __getitem__(self, index):
        time.sleep(0.01)
        return torch.ones(8)
model, optimizer = small()
for x in DataLoader(Remote(), batch_size=4):
    learn(model, optimizer, x)
"""


def blocks_in(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.mark.slow
def test_the_guide_runs_from_top_to_bottom(work):
    work.torch_script(TRAINING)
    (work.folder / "job.py").rename(work.folder / "train.py")
    write_speech(work.folder / "data" / "train", 40)
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    said = ""
    for language, text in blocks_in(ROOT / "docs" / "guide.md"):
        done = work.call([language, "-ec" if language == "sh" else "-c", text], env=path)
        assert done.returncode == 0, (text, done.stderr)
        said += done.stdout + done.stderr
    assert all(part in said for part in ("SLOW", "FASTER", "torch.Size([32, ", "taskset"))


def test_every_command_has_an_example_and_every_option_in_the_manual_exists(work):
    helps = {name: work.stoker(*name.split(), "--help").stdout for name in COMMANDS}
    assert [name for name, text in helps.items() if "Example: stoker" not in text] == []
    checked = 0
    for page in PAGES:
        for name, rest in re.findall(r"\bstoker (data \w+|\w+) ([^`\n]*)", page.read_text()):
            for option in re.findall(r"--[a-z][a-z-]+", f" {rest}".partition(" -- ")[0]):
                assert re.search(rf"{option}\b", helps[name]), (page.name, name, option)
                checked += 1
    assert checked > 20


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        titles = re.findall(r"^#+ (.*)", linked.read_text(), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
