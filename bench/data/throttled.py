"""Cold speech batches at 150 IOPS and 150 MB/s. It needs root, to make a cgroup of its own."""

import contextlib
import functools
import multiprocessing
import os
from collections.abc import Iterator
from pathlib import Path

import stoker
import torch
from harness import THREADS, compare, epochs, evict, pack, race, workspace
from speech_files import BATCH, FIELDS, SpeechFiles, data_loader, write_speech
from torch.utils.data import Subset

IOPS = 150
BYTES_PER_S = 150_000_000


def whole_disk_of(path: Path) -> str:
    device = path.stat().st_dev
    block = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}").resolve()
    return ((block.parent if (block / "partition").exists() else block) / "dev").read_text().strip()


@contextlib.contextmanager
def throttled_group(disk: str) -> Iterator[Path]:
    version1 = Path("/sys/fs/cgroup/blkio")
    group = (version1 if version1.exists() else version1.parent) / f"stoker-bench-{os.getpid()}"
    group.mkdir()
    try:
        if version1.exists():
            (group / "blkio.throttle.read_iops_device").write_text(f"{disk} {IOPS}")
            (group / "blkio.throttle.read_bps_device").write_text(f"{disk} {BYTES_PER_S}")
        else:
            (group / "io.max").write_text(f"{disk} riops={IOPS} rbps={BYTES_PER_S}")
        yield group
    finally:
        group.rmdir()


def measure(group: Path, folder: Path, packed: Path, rounds: int) -> None:
    files = SpeechFiles(folder)
    ours = functools.partial(stoker.Loader, batch_size=BATCH, threads=THREADS, fields=FIELDS)
    few = files.stems[::25]
    manifest = folder.with_suffix(".csv")
    manifest.write_text("".join(f"{stem}.wav,{stem}.npz\n" for stem in few))
    contenders = {
        "blocks": epochs(ours(packed, shuffle="blocks"), "mel"),
        "loose, Loader": epochs(ours(manifest, shuffle=True), "mel"),
        "loose, DataLoader": epochs(data_loader(Subset(files, range(0, len(files), 83)), 0), "mel"),
    }
    (group / "cgroup.procs").write_text(str(os.getpid()))
    rates = race(contenders, rounds, before=lambda: (evict(folder), evict(packed)))
    for name in ("loose, DataLoader", "loose, Loader"):
        compare(rates, "blocks", name, 10)


def main() -> None:
    torch.set_num_threads(1)
    with workspace(__doc__, rounds=3) as (root, rounds):
        folder = write_speech(root / "speech", 8000)
        packed = pack(folder)
        with throttled_group(whole_disk_of(root)) as group:
            arguments = (group, folder, packed, rounds)
            child = multiprocessing.get_context("fork").Process(target=measure, args=arguments)
            child.start()
            child.join()
        raise SystemExit(child.exitcode)


if __name__ == "__main__":
    main()
