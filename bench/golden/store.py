"""Where the golden cases lie, and how a recording is stored without this machine's names."""

import contextlib
import getpass
import json
import lzma
import re
import shutil
import socket
import sqlite3
import sys
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
GOLDEN = PROJECT / "tests" / "golden"
EXPECTED = ("truth.json", "expected.json", "expected.txt")
TEXT_COLUMNS = {
    "facts": ["value"],
    "frames": ["file"],
    "notes": ["body"],
    "processes": ["sampler_problem"],
    "sources": ["file"],
    "source_lines": ["file"],
}
PLACES = [
    (rb"[\w./-]*/(?:\.venv|build/frameworks)(?=/)", b"/venv"),
    (re.escape(sys.prefix.encode()), b"/venv"),
    (re.escape(bytes(PROJECT)), b"/project"),
    (re.escape(tempfile.gettempdir().encode()) + rb"/tmp\w+", b"/job"),
    (re.escape(sys.base_prefix.encode()) + rb"(?=/lib/python)", b"/usr"),
    (rb"/(?:home/[^/\0]+|root)(?=/)", b"/user"),
    (rb"(?<=, )" + re.escape(getpass.getuser().encode()) + rb"\b", b"user"),
    (rb"\b" + re.escape(socket.gethostname().encode()) + rb"\b", b"host"),
]


def without_places(value):
    if not isinstance(value, bytes):
        return value
    for pattern, replacement in PLACES:
        value = re.sub(pattern, replacement, value)
    return value


def scrub(recording):
    with contextlib.closing(sqlite3.connect(recording, isolation_level=None)) as database:
        database.create_function("scrubbed", 1, without_places)
        for table, columns in TEXT_COLUMNS.items():
            for column in columns:
                # As bytes, since these texts hold NULs.
                scrubbed = f"scrubbed(CAST({column} AS BLOB))"
                for kind in ("text", "blob"):
                    database.execute(
                        f"UPDATE {table} SET {column} = CAST({scrubbed} AS {kind}) "
                        f"WHERE typeof({column}) = '{kind}'"
                    )
        database.execute("VACUUM")


def store_recording(name, run_folder, truth, cases=GOLDEN):
    (recording,) = Path(run_folder).glob("*.stoker")
    scrub(recording)
    shutil.rmtree(cases / name, ignore_errors=True)
    (cases / name).mkdir(parents=True)
    (cases / name / "run.stoker.xz").write_bytes(
        lzma.compress(recording.read_bytes(), preset=9 | lzma.PRESET_EXTREME)
    )
    write_truth(name, truth, cases)


def read_truth(name):
    return json.loads((GOLDEN / name / "truth.json").read_text())


def write_truth(name, truth, cases=GOLDEN):
    (cases / name / "truth.json").write_text(json.dumps(truth, indent=1) + "\n")


def case_names():
    return sorted(path.parent.name for path in GOLDEN.glob("*/truth.json"))


def unpack(name, folder):
    """Writes a case's evidence into `folder`, and gives the files' names."""
    for path in (GOLDEN / name).iterdir():
        if path.suffix == ".xz":
            (folder / path.stem).write_bytes(lzma.decompress(path.read_bytes()))
        elif path.name not in EXPECTED:
            shutil.copy(path, folder)
    return sorted(path.name for path in folder.iterdir())
