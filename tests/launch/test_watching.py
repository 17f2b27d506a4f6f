"""`stoker.watch()` and `%%stoker` in a real Jupyter kernel, and jobs behind wrapper scripts."""

import json
import sys

import pytest
from jupyter_client.manager import start_new_kernel
from support.jobs import TORCH_PREAMBLE, causes
from support.schema import checked_report

SLOW_ITEMS = """
class Slow(Dataset):
    def __len__(self):
        return 40
    def __getitem__(self, index):
        time.sleep(0.03)
        return torch.ones(8)
model, optimizer = small()
def train():
    for x in DataLoader(Slow()):
        learn(model, optimizer, x)
"""


@pytest.fixture
def cell(tmp_path, monkeypatch):
    """Runs a cell, and gives what it showed, by media type."""
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "jupyter"))
    manager, client = start_new_kernel(cwd=tmp_path)

    def run(code):
        shown = {}
        reply = client.execute_interactive(
            code,
            timeout=120,
            output_hook=lambda message: shown.update(message["content"].get("data", {})),
        )
        assert reply["content"]["status"] == "ok", reply["content"]
        return shown

    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_cells_are_diagnosed_with_their_source_and_the_hook_leaves_again(cell):
    source = TORCH_PREAMBLE + SLOW_ITEMS
    cell(source + "import json, stoker\nown = DataLoader.__iter__, torch.Tensor.backward")
    cell("%load_ext stoker")
    assert "<iframe" in cell("%%stoker run\ntrain()")["text/html"]
    reports = [cell("from IPython.display import JSON\nJSON(run.report)")["application/json"]]
    cell("with stoker.watch() as run:\n    train()")
    reports.append(cell("JSON(run.report)")["application/json"])
    line = source.splitlines().index("        time.sleep(0.03)") + 1
    for report in map(checked_report, map(json.dumps, reports)):
        assert (report["verdict"], report["steps"]["count"]) == ("slow", pytest.approx(40, abs=1))
        first = report["findings"][0]
        assert first["where"]["file"] == "In[1]"
        assert first["where"]["text"] == source.splitlines()[first["where"]["line"] - 1].strip()
        assert first["where"]["line"] == line or f"In[1]:{line}" in str(first["evidence"])
    assert cell("own == (DataLoader.__iter__, torch.Tensor.backward)")["text/plain"] == "True"


def test_a_wrapper_that_overwrites_pythonpath_is_diagnosed(work):
    work.torch_script(SLOW_ITEMS + "train()\nimport beside\n")
    (work.folder / "lib").mkdir()
    (work.folder / "lib" / "beside.py").touch()
    (work.folder / "launch.sh").write_text(f"export PYTHONPATH=$PWD/lib\n{sys.executable} job.py\n")
    done = work.run(["bash", "launch.sh"])
    assert done.returncode == 0, done.stderr
    assert causes(work.report())[0] in ("too-few-workers", "slow-item")


@pytest.mark.slow
def test_under_torchrun_the_report_comes_last(work):
    job = work.torch_script(
        SLOW_ITEMS
        + "train()\ntime.sleep(int(os.environ['RANK']))\nprint('last words', file=sys.stderr)\n"
    )
    done = work.run(
        [
            sys.executable,
            "-m",
            "torch.distributed.run",
            "--nproc-per-node=2",
            "--master-addr=127.0.0.1",
            job[1],
        ]
    )
    assert done.stderr.rindex("last words") < done.stderr.index("stoker: SLOW")
