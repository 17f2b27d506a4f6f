"""The loader among signals, forks, threads, ranks and other libraries."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import stoker
from PIL import Image
from support.data_files import batches, column, run_python

FRAMEWORKS = Path(__file__).parents[2] / "build/frameworks/bin/python"
PREAMBLE = """
        import os, signal, sys, threading, time, stoker
        def make(**options):
            return stoker.Loader(sys.argv[1], 10, framework="numpy", **options)
"""


def output_of(text, path):
    done = run_python(PREAMBLE + text, path)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_importing_stoker_does_not_import_torch(numbered_pack):
    assert output_of("        list(make()); print('torch' in sys.modules)", numbered_pack) == [
        "False"
    ]


def test_the_module_exports_only_its_entry_point():
    command = ["nm", "--dynamic", "--defined-only", stoker._native.__file__]
    symbols = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert [line.split()[-1] for line in symbols.splitlines()] == ["PyInit__native"]


@pytest.mark.parametrize("shuffle", [True, "blocks"])
def test_an_early_break_ends_the_threads(numbered_pack, shuffle):
    threads = len(os.listdir("/proc/self/task"))
    loader = batches(numbered_pack, 10, shuffle=shuffle, threads=4)
    for _ in range(20):
        for _ in loader:
            break
    assert len(os.listdir("/proc/self/task")) <= threads + 1  # One may be on its way out.
    assert len(column(loader)) == 1003


def test_ctrl_c_ends_the_wait_for_a_slow_batch(tmp_path):
    Image.new("L", (3000, 3000)).save(tmp_path / "a.png")
    (tmp_path / "list.txt").write_text("a.png\n" * 4000)
    script = """
        loader = stoker.Loader(sys.argv[1], 2000, framework="numpy",
                               transforms={"image": stoker.Resize(4)})
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            next(iter(loader))
        except KeyboardInterrupt:
            print("interrupted at", loader.state_dict()["batch"])
    """
    assert output_of(script, tmp_path / "list.txt") == ["interrupted", "at", "0"]


@pytest.mark.parametrize("shuffle", ["True", "'blocks'"])
def test_both_sides_of_a_fork_can_finish_the_epoch(numbered_pack, shuffle):
    script = f"""
        import warnings; warnings.simplefilter("ignore", DeprecationWarning)
        for _ in range(10):
            iterator = iter(make(shuffle={shuffle}, threads=3))
            first = next(iterator)
            child = os.fork()
            total = sum(batch["row"][:, 0].sum() for batch in [first, *iterator])
            os.write(1, b"%d\\n" % total)  # In one piece, since both sides write at once.
            if child == 0:
                sys.exit()
            assert os.waitpid(child, 0)[1] == 0
    """
    assert output_of(script, numbered_pack) == [str(sum(range(1003)))] * 20


def test_python_can_exit_while_a_daemon_thread_is_loading(numbered_pack):
    script = """
        def load(loader):
            while True:
                list(loader)
        for _ in range(4):
            threading.Thread(target=load, args=(make(),), daemon=True).start()
        time.sleep(0.1)
        print("done")
    """
    assert output_of(script, numbered_pack) == ["done"]


def test_it_warns_when_ranks_would_all_read_everything(numbered_pack, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.warns(UserWarning, match="every process reads all"):
        iter(batches(numbered_pack, 10))


@pytest.mark.slow
def test_ranks_under_torchrun_pack_together_and_then_divide_the_samples(tmp_path):
    (tmp_path / "job.py").write_text(
        """
import os, stoker, torch, torch.distributed as distributed
class Items:
    def __len__(self): return 501
    def __getitem__(self, index): return {"id": index}
stoker.pack(Items(), "p")
loader = stoker.Loader("p", 10, shuffle=True)
distributed.init_process_group("gloo")
seen = torch.zeros(501)
for batch in loader:
    distributed.barrier()
    seen[batch["id"]] += 1
distributed.all_reduce(seen)
assert (seen.min(), seen.sum(), len(loader)) == (1, 502, 26)
distributed.destroy_process_group()
"""
    )
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    command = [*launcher, "--master-addr=127.0.0.1", "job.py"]
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo"}
    assert subprocess.run(command, cwd=tmp_path, env=environment, timeout=300).returncode == 0


@pytest.mark.slow
@pytest.mark.skipif(not FRAMEWORKS.exists(), reason="`make test-all` installs JAX and TensorFlow")
def test_batches_serve_jax_and_tf_data(numbered_pack, tmp_path):
    for installed in Path(stoker.__file__).parents[1].glob("stoker*"):
        (tmp_path / installed.name).symlink_to(installed)
    script = """if True:
        import sys, jax, numpy as np, stoker, tensorflow as tf
        loader = stoker.Loader(sys.argv[1], 100, fields=["row"], framework="numpy")
        signature = {"row": tf.TensorSpec([None, 128], tf.int64)}
        dataset = tf.data.Dataset.from_generator(lambda: loader, output_signature=signature)
        for held in (list(map(jax.device_put, loader)), list(dataset.prefetch(2))):
            print(np.concatenate([batch["row"] for batch in held])[:, 5].tolist())
    """
    command = [FRAMEWORKS, "-c", script, numbered_pack]
    output = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=300)
    assert output.splitlines() == [str(list(range(1003)))] * 2
