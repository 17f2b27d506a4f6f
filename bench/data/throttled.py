"""Cold speech batches at 150 IOPS and 150 MB/s. It needs root, to make a cgroup of its own."""

import functools
import multiprocessing
import os
import sys
from pathlib import Path

import stoker
import torch
from harness import THREADS, compare, epochs, evict, pack, race, workspace
from speech_files import BATCH, FIELDS, SpeechFiles, data_loader, write_speech
from torch.utils.data import Subset

sys.path.append(str(Path(__file__).resolve().parents[1]))
from cgroups import throttled_reads

IOPS = 150
BYTES_PER_S = 150_000_000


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
        with throttled_reads(root, IOPS, BYTES_PER_S) as group:
            arguments = (group, folder, packed, rounds)
            child = multiprocessing.get_context("fork").Process(target=measure, args=arguments)
            child.start()
            child.join()
        raise SystemExit(child.exitcode)


if __name__ == "__main__":
    main()
