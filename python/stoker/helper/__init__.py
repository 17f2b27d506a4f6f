"""Reads object stores and Parquet for the native loader, in a process of its own.

A question is a line of JSON: a function's name and its arguments. The answer is its size in 64 bits
and its bytes; a negative size is that of an error's text. See src/data/store/helper.h.
"""

import ctypes
import json
import os
import socket
import sys
import threading
from collections.abc import Callable
from typing import Any, BinaryIO

from stoker.helper import objects, parquet

_M_MMAP_THRESHOLD = -3
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "glob": objects.glob,
    "stat": objects.stat,
    "read": objects.read,
    "outline": parquet.outline,
    "column": parquet.column,
}


def _answer(question: bytes) -> tuple[int, list[Any]]:
    name, *arguments = json.loads(question)
    try:
        result = _FUNCTIONS[name](*arguments)
    except Exception as error:
        text = (str(error) or type(error).__name__).encode(errors="replace")
        return -len(text), [text]
    pieces = result if isinstance(result, tuple) else [json.dumps(result).encode()]
    return sum(memoryview(piece).nbytes for piece in pieces), list(pieces)


def _serve_one(connection: socket.socket, questions: BinaryIO) -> None:
    try:
        for question in questions:
            size, pieces = _answer(question)
            for piece in (size.to_bytes(8, "little", signed=True), *pieces):
                connection.sendall(piece)
            del pieces, piece
    finally:
        os._exit(0)  # The loader has gone, so nobody waits for the reads under way.


def serve() -> None:
    first, count = map(int, sys.argv[1:])
    # Otherwise malloc learns to keep large blocks, in each thread's own arena.
    ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 1 << 20)
    connections = [socket.socket(fileno=number) for number in range(first, first + count)]
    streams = [connection.makefile("rb") for connection in connections]
    objects.options.update(json.loads(streams[0].readline() or "{}"))
    for pair in zip(connections, streams, strict=True):
        threading.Thread(target=_serve_one, args=pair).start()
    threading.Event().wait()  # Libraries refuse to start threads once the main one has ended.
