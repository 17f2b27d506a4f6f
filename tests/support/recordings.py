"""Reads spans and samples from a recording, from nothing but what docs/recording.md says."""

import collections
import contextlib
import sqlite3

SPANS = 1
SAMPLES = 2
BATCH = 2
STATES = [
    "running",
    "waiting for a cpu",
    "waiting for a disk",
    "asleep",
    "waiting for a lock",
    "stopped",
]
GIL = ["unknown", "held", "released"]

Sample = collections.namedtuple("Sample", "pid stack state gil")
Frame = collections.namedtuple("Frame", "file line function")


def varints(data):
    value = shift = 0
    for byte in data:
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            yield value
            value = shift = 0


def rows(data):
    width, *changes = varints(data)
    row = [0] * width
    for start in range(0, len(changes), width):
        zigzags = changes[start : start + width]
        row = [old + (z >> 1 ^ -(z & 1)) for old, z in zip(row, zigzags, strict=True)]
        yield row


def opened(folder):
    (path,) = folder.glob("*.stoker")
    return contextlib.closing(sqlite3.connect(path))


def threads_that_took_batches(folder):
    with opened(folder) as database:
        chunks = database.execute("SELECT data FROM chunks WHERE kind = ?", [SPANS])
        return {
            thread for (data,) in chunks for kind, _flags, thread, *_ in rows(data) if kind == BATCH
        }


def read_samples(folder):
    with opened(folder) as database:
        frames = {id_: Frame(*rest) for id_, *rest in database.execute("SELECT * FROM frames")}
        stacks = {0: ()}
        for id_, caller, frame in database.execute("SELECT * FROM stacks ORDER BY id"):
            stacks[id_] = (*stacks[caller], frames[frame])
        query = "SELECT pid, data FROM chunks JOIN processes ON process = id WHERE kind = ?"
        return [
            Sample(pid, stacks[stack], STATES[state], GIL[gil])
            for pid, data in database.execute(query, [SAMPLES])
            for _time, _thread, stack, state, gil in rows(data)
        ]


def lines_named(folder, script):
    """Those that a stack or a note names, whose text is therefore kept."""
    with opened(folder) as database:
        rows = database.execute("SELECT CAST(file AS TEXT), line FROM source_lines").fetchall()
    return {line for file, line in rows if file.endswith(script)}
