"""What `stoker run` asks of the hook, beyond watching."""

from __future__ import annotations

import os

options: dict[str, str] = {}


def read_options(folder: str) -> None:
    with open(folder + "/options", "rb") as file:
        for entry in file.read().split(b"\0")[:-1]:
            name, _, value = os.fsdecode(entry).partition("=")
            options[name] = value
