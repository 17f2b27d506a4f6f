import contextlib
import os
import signal
import sys

import pytest
from support.jobs import STAND_INS, Workspace

sys.path.append(str(STAND_INS))


@pytest.fixture
def work(tmp_path):
    workspace = Workspace(tmp_path)
    yield workspace
    for process in workspace.started:
        if process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
