"""Small, sound inputs from which each target's search starts."""

import gzip
import io
import json
import pickle
import struct
import tarfile
from pathlib import Path

import numpy as np
import soundfile
from examine.test_logs import FAULTS
from support.data_files import photo
from support.traces import KinetoTrace, slow_loading

TESTS = Path(__file__).resolve().parents[1]


def saved(save, *arguments, **options):
    file = io.BytesIO()
    save(file, *arguments, **options)
    return file.getvalue()


def arrays():
    grid = np.arange(6).reshape(2, 3)
    for array in (grid, grid.astype(">f4").T, np.array("text"), np.zeros(2, "i2,f8")):
        yield saved(np.save, array)
    yield saved(np.savez, np.array(["a", "b"]))
    yield saved(np.savez_compressed, a=grid, b=grid > 2)


def audio():
    wave = np.sin(np.arange(40)).reshape(20, 2)
    for subtype in ("PCM_U8", "PCM_16", "PCM_24", "FLOAT", "ULAW"):
        yield saved(soundfile.write, wave, 8000, subtype, format="WAV")
    for kind in ("WAVEX", "RF64", "FLAC", "OGG", "MP3"):
        yield saved(soundfile.write, wave, 8000, format=kind)


def image():
    picture = photo(0, 24, 18)
    for mode in ("RGB", "L", "CMYK"):
        yield saved(picture.convert(mode).save, "JPEG", progressive=mode == "L")
    for mode in ("RGBA", "P", "1", "LA"):
        yield saved(picture.convert(mode).save, "PNG")
    for is_lossless in (False, True):
        yield saved(picture.save, "WEBP", lossless=is_lossless)


def tar():
    for kind in (tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT):
        file = io.BytesIO()
        with tarfile.open(fileobj=file, mode="w", format=kind) as shard:
            shard.addfile(tarfile.TarInfo("long/" * 25 + "1.cls"))
        yield file.getvalue()[:2560]


def coco():
    mark = {"image_id": 1, "category_id": 2, "bbox": [1, 2.5, 3, 4], "iscrowd": 0, "caption": "x"}
    yield json.dumps(
        {
            "images": [{"id": 1, "file_name": "a.png"}],
            "annotations": [mark],
            "categories": [{"id": 2, "name": "cat"}],
        }
    ).encode()


def pattern():
    yield b"{a,b}/part-{008..011}.tar"


def manifest():
    yield b'path,label\r\na.wav,"x, y"\r\nb.wav,2\r\n'
    yield "a.wav\t1,5\nb.wav\t2,5\n".encode("utf-16")
    yield b'{"audio": "a.wav", "ids": [1, 2], "x": 1.5}\n{"audio": "b.wav", "ids": [], "x": 2}'


def pack():
    return [path.read_bytes() for path in (TESTS / "data" / "version-1.pack").iterdir()]


def trace():
    def step(each):
        each.host("train.py(3): main", 5, "python_function")
        slow_loading(each)
        each.launch("ncclKernel_AllReduce", 50, "c10d::allreduce_")
        each.launch("Memcpy HtoD (Pageable -> Device)", 9, category="gpu_memcpy", bytes=8)
        each.synchronise()

    yield KinetoTrace(0, 2).repeat(2, step).text().encode()
    yield gzip.compress(KinetoTrace(old=True).repeat(3, slow_loading, False).text().encode())
    lane = {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "/gpu:0/stream:all"}}
    kernel = {"ph": "X", "cat": "Op", "name": "MatMul", "pid": 1, "tid": 0, "ts": 5, "dur": 9}
    yield json.dumps({"traceEvents": [lane, kernel]}).encode()


def xplane():
    def field(number, body):
        return bytes([number << 3 | 2, len(body)]) + body

    def plane(name, line, event):
        events = field(2, line) + field(4, b"\x08\x07\x10\x05\x18\xff\x7f")
        names = field(4, b"\x08\x07" + field(2, field(2, event)))
        return field(1, field(2, name) + field(3, events) + names)

    device = plane(b"/device:GPU:0", b"Stream #1", b"gemm")
    yield device + plane(b"/host:CPU", b"python", b"IteratorGetNext")


def dump():
    frames = [{"name": "step", "filename": "train.py", "line": 3}]
    entry = {"collective_seq_id": 2, "process_group": ("0", "default_pg"), "frames": frames}
    entry |= {"state": "scheduled", "profiling_name": "nccl:all_reduce", "input_sizes": [[4]]}
    content = {"version": "2.4", "entries": [entry], "pg_config": {"0": {"ranks": "[0, 1]"}}}
    return [pickle.dumps(content, 2), pickle.dumps(content, 4), json.dumps(content).encode()]


def log():
    return [text.encode() for text, *_ in FAULTS.values()]


def recording():
    return [path.read_bytes() for path in (TESTS / "recording" / "fixtures").iterdir()]


def settings():
    yield b'version = 1\n[loader."train.py:23"]\nnum_workers = 4\n[gc]\nfreeze = true\n'
    yield b"--set loader.a.py:3.prefetch_factor=8,gc.threshold=5"


def source():
    yield (TESTS.parent / "examples" / "train_photos.py").read_bytes()
    yield b'token = rb"a\\"b" # c\nf"""{x}\n""" \\\n  + \'https://a:b@c\'\r\n'


def process():
    for name in ("self/stat", "self/schedstat", "self/mountinfo", "meminfo"):
        yield Path("/proc", name).read_bytes()[:600]
    span = struct.pack("=IHHiiqqqqqQ", 1, 2, 0, 1, 1, 5, 6, 0, 0, 0, 1)
    yield span + struct.pack("=IHHii40sQ", 2, 255, 0, 1, 8, b"note\0a=b", 2)
    yield arrays.__code__.co_linetable


SEEDS = {
    each.__name__: each
    for each in (
        *(arrays, audio, image, manifest, pack, tar, coco, pattern, trace, xplane),
        *(dump, log, recording, settings, source, process),
    )
}
