"""Times `stoker report` on a job of many ranks, made by copying the recordings of a real one."""

import argparse
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

from traces import measure

JOB = Path(__file__).resolve().parents[1] / "tests" / "distributed" / "ranks.py"


def record_two_ranks(stoker, folder):
    """Returns the recordings of the rank that waits and of the one with slow data."""
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
    watched = [stoker, "run", "--out", folder, "--interface", "lo", "--", sys.executable, JOB]
    command = [*launcher, "--master-addr=127.0.0.1", *watched, "slow-data"]
    subprocess.run(command, check=True, capture_output=True)
    paths = list(Path(folder).glob("*.stoker"))
    return sorted(paths, key=lambda path: b"trainer\0rank=1" in path.read_bytes())


def copy_as_rank(source, target, rank, size):
    shutil.copy(source, target)
    with sqlite3.connect(target) as database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute("UPDATE facts SET value = ? WHERE name = 'host'", [f"node{rank // 8}"])
        for row, body in database.execute("SELECT rowid, body FROM notes").fetchall():
            topic, *fields = body.split(b"\0")
            own = {b"rank": rank, b"world_size": size, b"size": size, b"dataset": rank}
            pairs = [field.split(b"=", 1) for field in fields]
            if topic in (b"trainer", b"process_group", b"order"):
                fields = [b"%s=%s" % (k, b"%d" % own[k] if k in own else v) for k, v in pairs]
                change = "UPDATE notes SET body = ? WHERE rowid = ?"
                database.execute(change, [b"\0".join([topic, *fields]), row])
    database.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=1024)
    parser.add_argument("--html", default="/dev/null")
    parser.add_argument("--stoker", default=Path(sys.executable).with_name("stoker"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as real, tempfile.TemporaryDirectory() as many:
        waiting, late = record_two_ranks(options.stoker, real)
        for rank in range(options.ranks):
            source = late if rank == options.ranks * 2 // 3 else waiting
            copy_as_rank(source, f"{many}/{rank}.stoker", rank, options.ranks)
        seconds, peak, text = measure([options.stoker, "report", "--html", options.html, many])
    print(text.decode())
    print(f"{seconds:.1f} s (goal 10), {peak:.0f} MB (goal 1,000), {len(text.splitlines())} lines")


if __name__ == "__main__":
    main()
