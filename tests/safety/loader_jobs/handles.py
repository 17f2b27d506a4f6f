"""Data sets that read through handles. Record i holds only i."""

import ctypes
import multiprocessing
import os
import socket
import sqlite3
import tempfile
import threading

import numpy as np
import torch
from harness import Job, new_path, try_forms
from torch.utils.data import Dataset

COUNT = 24
RECORD = 16384  # More than a buffered file reads ahead.
libc = ctypes.CDLL(None)
libc.fopen.restype = ctypes.c_void_p
module_file = None


class Items(Dataset):
    def __init__(self, get):
        self.get = get

    def __len__(self):
        return COUNT

    def __getitem__(self, index):
        return self.get(index)


def records():
    path = new_path("records.bin")
    np.repeat(np.arange(COUNT, dtype="u1"), RECORD).tofile(path)
    return path


def read(file, index):
    file.seek(index * RECORD)
    os.sched_yield()
    return file.read(RECORD)[-1]


def shuffled(get):
    return Job(Items(get), {"shuffle": True})


def late(get):
    """Only its last items are so."""
    return Job(Items(lambda index: get(index) if index >= COUNT - 10 else index))


def in_dict():
    files = {"x": open(records(), "rb")}
    return shuffled(lambda index: read(files["x"], index))


def in_module():
    global module_file
    module_file = open(records(), "rb")
    return shuffled(lambda index: read(module_file, index))


def in_c():
    file = ctypes.c_void_p(libc.fopen(records().encode(), b"rb"))

    def get(index):
        libc.fseek(file, ctypes.c_long(index * RECORD), os.SEEK_SET)
        os.sched_yield()
        return libc.fgetc(file)

    return shuffled(get)


def npz():
    path = new_path("arrays.npz")
    np.savez(path, **{str(index): np.full(2048, index) for index in range(COUNT)})
    arrays = np.load(path)
    return shuffled(lambda index: arrays[str(index)][-1])


class Lazy:
    file = None

    def __init__(self):
        self.path = records()

    def __call__(self, index):
        if self.file is None:
            self.file = open(self.path, "rb")
        return read(self.file, index)


def lazy():
    return shuffled(Lazy())


def lazy_and_peeked():
    job = lazy()
    job.data[0]
    return job


def late_file():
    file = open(records(), "rb")
    return late(lambda index: read(file, index))


def _next_record():
    file = open(records(), "rb")
    return lambda index: file.read(RECORD)[:1].hex()


def in_sequence():
    return Job(Items(_next_record()))


def late_in_sequence():
    return late(_next_record())


def _echo(swallows=False):
    near, far = socket.socketpair()

    def serve():
        while question := far.recv(1):
            far.send(question * 4)

    def get(index):
        try:
            near.send(bytes([index]))
            answer = b""
            while len(answer) < 4:
                answer += near.recv(4 - len(answer))
            return answer[0]
        except BaseException:
            if swallows:
                return -1
            raise

    threading.Thread(target=serve, daemon=True).start()
    return get


def connected():
    return shuffled(_echo())


def late_connected():
    return late(_echo(swallows=True))


def piped():
    reader, writer = os.pipe()
    os.write(writer, bytes(range(2 * COUNT)))
    return Job(Items(lambda index: os.read(reader, 1)[0]))


def scratch_file():
    path = new_path("scratch.txt")

    def get(index):
        with open(path, "w") as file:
            file.write(str(index))
        with open(path) as file:
            return file.read()

    return late(get)


def temporary_file():
    def get(index):
        with tempfile.NamedTemporaryFile("w", dir=".") as file:
            print(index, file=file, flush=True)
            with open(file.name) as again:
                return again.read()

    return shuffled(get)


def logging_items():
    path = new_path("log.txt")

    def get(index):
        with open(path, "a") as log:
            print(index, file=log)
        return index

    return Job(Items(get), result=lambda: sorted(open(path)))


def writing_to_database():
    database = sqlite3.connect(new_path("log.db"), isolation_level=None)
    database.execute("CREATE TABLE log (item)")
    data = Items(lambda index: database.execute("INSERT INTO log VALUES (1)").lastrowid)
    return Job(data)


def shared_counter():
    counter = multiprocessing.Value("i")

    def get(index):
        counter.value += 1
        return counter.value

    return Job(Items(get))


def unsendable():
    job = late(lambda index: lambda: index)
    job.compared = lambda item: item() if callable(item) else item
    return job


def on_gpu():
    def get(index):
        try:
            return torch.tensor(index).cuda().item()
        except (RuntimeError, AssertionError):  # This machine has none.
            return index

    return late(get)


if __name__ == "__main__":
    try_forms(globals())
