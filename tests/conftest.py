import contextlib
import os
import signal
import sys

import pytest
from stoker import _classes
from support.jobs import STAND_INS, Workspace

sys.path.append(str(STAND_INS))


# These judge live jobs, which Stoker would rightly find slowed by another test.
NEED_THE_MACHINE = (
    "test_producers.py",
    "test_ranks.py",
    "test_gpus.py",
    "test_try_gpu.py",
    "test_attach_and_top.py",
    "test_native_loader.py",
    "test_device.py",
    "test_sampler.py",
    "test_manual.py",
)


def pytest_configure(config):
    # A shell has background commands ignore Ctrl-C, and the jobs under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    config.addinivalue_line("markers", "alone: runs while no other test does")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.name in NEED_THE_MACHINE:
            item.add_marker(pytest.mark.alone)


@pytest.fixture(autouse=True)
def forget_classes():
    """A process numbers all of its sets alike, and one test's sets are nothing to another's."""
    _classes._numbered.clear()


@pytest.fixture
def work(tmp_path):
    workspace = Workspace(tmp_path)
    yield workspace
    for process in workspace.started:
        if process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
