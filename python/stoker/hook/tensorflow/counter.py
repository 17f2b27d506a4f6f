"""Reads TensorFlow's count of the microseconds that callers have waited for tf.data's iterators.

It is the metric /tensorflow/data/iterator_busy, which Python has no way to ask for. The library's
symbol table tells where it lies, and it is only ever read.
"""

from __future__ import annotations

import ctypes
import mmap
import struct

_LIBRARY = "/libtensorflow_framework.so"
# A static variable that points to the counter once the first wait has been added to it.
_POINTER = b"_ZZN10tensorflow7metrics24RecordTFDataIteratorBusyEmE26tf_data_iterator_busy_cell\0"
_SYMBOL_TABLE = 2
_SYMBOL_BYTES = 24


def symbol_offset(path: str, name: bytes) -> int | None:
    """Where an 8-byte variable lies in a little-endian ELF64 library, from its start in memory."""
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as elf:
        if elf[:6] != b"\x7fELF\x02\x01":
            return None
        (table,), (size, count) = (
            struct.unpack_from("<Q", elf, 40),
            struct.unpack_from("<HH", elf, 58),
        )
        sections = [struct.unpack_from("<4xI16xQQI", elf, table + i * size) for i in range(count)]
        for kind, start, length, link in sections:
            if kind != _SYMBOL_TABLE:
                continue
            _, names, names_length, _ = sections[link]
            wanted = elf.find(name, names, names + names_length) - names
            symbols = elf[start : start + length - length % _SYMBOL_BYTES]
            for name_at, offset, variable_size in struct.iter_unpack("<I4xQQ", symbols):
                if name_at == wanted and variable_size == 8:
                    return int(offset)
    return None


def _pointer_address() -> int | None:
    with open("/proc/self/maps", encoding="utf-8", errors="surrogateescape") as maps:
        for line in maps:
            addresses, _, offset, _, _, *path = line.rstrip("\n").split(None, 5)
            if path and _LIBRARY in path[0] and int(offset, 16) == 0:
                found = symbol_offset(path[0], _POINTER)
                return found and int(addresses.partition("-")[0], 16) + found
    return None


def _peek(address: int) -> int:
    """Through the kernel, where a wrong address is an error and not a crash."""
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        memory.seek(address)
        return int.from_bytes(memory.read(8), "little")


def find_counter() -> ctypes.c_int64 | None:
    """Call once an iterator has been read. None if this build of TensorFlow hides it."""
    try:
        pointer = _pointer_address()
        address = pointer and _peek(pointer)
        if not address:
            return None
        _peek(address)
    except (OSError, ValueError, IndexError, OverflowError, struct.error):
        return None
    return ctypes.c_int64.from_address(address)
