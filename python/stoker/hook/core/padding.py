"""Measures the padding in a batch of sequences, whatever its value, from NumPy views of it."""

from __future__ import annotations

from .channel import channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_ROWS = 256
_MOST_POSITIONS = 1024
_MOST_FEATURES = 8
_SHORTEST = {"tokens": 8, "frames": 48}
# A value that is common between the ends is data, such as a one-hot vector's zeros.
_MOST_INSIDE = 0.2
_FIRST_BATCHES = 12
_LONGEST_PAUSE = 4096


class Schedule:
    """The first batches are looked at, and then ever fewer."""

    def __init__(self) -> None:
        self.pause = 0  # Callers count it down.
        self._looks = 0

    def restart(self) -> None:
        self._looks += 1
        self.pause = min(int(1.5 ** min(self._looks - _FIRST_BATCHES, 30)), _LONGEST_PAUSE)


def _lengths_without_end(array: Any) -> Any:
    """`array` has rows, features and positions. None unless its rows end in padding."""
    ends = array[:, 0, -1].tolist()
    is_pad = (array == max(ends, key=ends.count)).all(axis=1)
    size = is_pad.shape[1]
    lengths = size - (~is_pad)[:, ::-1].argmax(axis=1)
    lengths[is_pad.all(axis=1)] = 0
    inside = is_pad.sum() - (size - lengths).sum()
    varies = lengths.max() - lengths.min() > 1 or len(ends) == 1
    return lengths if varies and inside <= _MOST_INSIDE * lengths.sum() else None


def _padded_axis(array: Any, kind: str) -> tuple[int, Any] | None:
    """The length of the axis with most padding, at either end, and each row's real share of it."""
    array = array[:_MOST_ROWS].view(f"u{array.itemsize}")  # So that NaN equals itself.
    if array.ndim == 4 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim not in (2, 3):
        return None
    found = []
    for view in [array[:, None]] if array.ndim == 2 else [array, array.swapaxes(1, 2)]:
        _, features, length = view.shape
        if length < _SHORTEST[kind]:
            continue
        view = view[:, :: -(-features // _MOST_FEATURES), :: -(-length // _MOST_POSITIONS)]
        for lengths in map(_lengths_without_end, (view, view[..., ::-1])):
            if lengths is not None:
                found.append((length, lengths / view.shape[2]))
    return min(found, key=lambda each: each[1].mean(), default=None)


def note_padding(arrays: list[tuple[str, Any]], largest: int, **fields: Any) -> None:
    """`arrays` are a batch's, by name. `largest` is the most elements that any part of it has."""
    arrays = [(name, each) for name, each in arrays if each.ndim > 1 and each.itemsize <= 8]
    name, array = max(arrays, key=lambda each: each[1].size, default=("", None))
    # Padded labels or captions beside larger inputs cost little.
    if array is None or array.size < max(largest, 1):
        return
    kind = "tokens" if array.dtype.kind in "iub" and array.ndim == 2 else "frames"
    kind = "frames" if array.itemsize == 2 and array.dtype.kind == "i" else kind
    padded = None
    for name, mask in arrays:
        if mask.ndim == 2 and name.endswith(("attention_mask", "padding_mask")):
            if mask.shape[0] == array.shape[0] and mask.shape[1] in array.shape[1:]:
                shares = (mask[:_MOST_ROWS] != 0).mean(axis=1)
                padded = mask.shape[1], shares if "attention" in name else 1 - shares
    padded = padded or _padded_axis(array, kind)
    if padded is None and kind == "frames":
        return
    length, shares = padded or (array.shape[1], None)
    channel.note(
        "padding",
        kind=kind,
        rows=array.shape[0],
        length=length,
        longest=length if shares is None else round(length * float(shares.max())),
        real=round(array.shape[0] * length * (1 if shares is None else float(shares.mean()))),
        **fields,
    )


def note_arrays(batch: Any, rows: slice = slice(None)) -> None:
    """For NumPy's arrays, alone or in built-in containers."""
    pending, arrays = [("", batch)], []
    for name, value in pending:
        if type(value).__module__ == "numpy" and getattr(value, "shape", None):
            arrays += [(name, value[rows])] if value.dtype.kind in "iubf" else []
        elif type(value) in (dict, list, tuple) and len(pending) + len(value) < _MOST_POSITIONS:
            named = value.items() if type(value) is dict else (("", each) for each in value)
            pending += ((str(key), each) for key, each in named)
    note_padding(arrays, 0, source="model")
