"""Resampling, spectrograms and their masks. Each gives float32, with audio from -1 to 1."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from stoker._checks import one_of, whole_number
from stoker.transforms.arguments import number, probability
from stoker.transforms.base import Transform

_HIGHEST_RATE = 10_000_000
_LONGEST_WINDOW = 1 << 16
_KAISER_BETA = 14.769656459379492  # torchaudio's default.


class Resample(Transform):
    """To `new_freq`, from each sample's own rate. An array has none, and needs `orig_freq`."""

    def __init__(
        self,
        new_freq: int = 16000,
        *,
        orig_freq: int | None = None,
        resampling_method: str = "sinc_interp_hann",
        lowpass_filter_width: int = 6,
        rolloff: float = 0.99,
        beta: float | None = None,
    ) -> None:
        one_of("resampling_method", resampling_method, ("sinc_interp_hann", "sinc_interp_kaiser"))
        is_kaiser = resampling_method == "sinc_interp_kaiser"
        super().__init__(
            "Resample",
            new_freq=whole_number("new_freq", new_freq, 1, _HIGHEST_RATE),
            orig_freq=None
            if orig_freq is None
            else whole_number("orig_freq", orig_freq, 1, _HIGHEST_RATE),
            lowpass_filter_width=whole_number(
                "lowpass_filter_width", lowpass_filter_width, 1, 1024
            ),
            rolloff=number("rolloff", rolloff, 0.01, 1),
            beta=number("beta", _KAISER_BETA if beta is None else beta, 0, 100)
            if is_kaiser
            else None,
        )


def _band_edges(lowest: float, highest: float, count: int, scale: str) -> Any:
    """In Hz, evenly spaced in mels."""
    ends = np.array([lowest, highest])
    if scale == "htk":
        low, high = np.log1p(ends / 700)
        return 700 * np.expm1(np.linspace(low, high, count))
    # Slaney's scale has 15 mels evenly up to 1 kHz, and then 27 for each factor of 6.4.
    step = math.log(6.4) / 27
    low, high = np.minimum(ends, 1000) * 0.015 + np.log(np.maximum(ends, 1000) / 1000) / step
    mels = np.linspace(low, high, count)
    return np.minimum(mels, 15) / 0.015 * np.exp(np.maximum(mels - 15, 0) * step)


def _triangles(edges: Any, frequencies: Any, has_equal_areas: bool) -> list[tuple[int, bytes]]:
    """Each as its first frequency bin, and its weights from there."""
    bands = []
    for left, peak, right in zip(edges, edges[1:], edges[2:], strict=False):
        first, end = np.searchsorted(frequencies, [left, right])
        weights = np.interp(
            frequencies[first:end],
            [left, peak, right],
            [0, 2 / (right - left) if has_equal_areas else 1, 0],
        )
        bands.append((int(first), weights.astype(np.float32).tobytes()))
    return bands


class MelSpectrogram(Transform):
    """(n_mels, frames), or with channels (channels, n_mels, frames). The window is Hann's, unless
    `window_fn` makes another. Audio at another rate than `sample_rate` is an error.
    """

    def __init__(
        self,
        sample_rate: int = 16000,
        n_fft: int = 400,
        win_length: int | None = None,
        hop_length: int | None = None,
        f_min: float = 0.0,
        f_max: float | None = None,
        pad: int = 0,
        n_mels: int = 128,
        window_fn: Callable[..., Any] | None = None,
        power: float = 2.0,
        normalized: bool | str = False,
        wkwargs: dict[str, Any] | None = None,
        center: bool = True,
        pad_mode: str = "reflect",
        onesided: bool | None = None,
        norm: str | None = None,
        mel_scale: str = "htk",
    ) -> None:
        one_of("normalized", normalized, (False, True, "window", "frame_length"))
        one_of("pad_mode", pad_mode, ("reflect", "constant"))
        one_of("norm", norm, (None, "slaney"))
        one_of("mel_scale", mel_scale, ("htk", "slaney"))
        n_fft = whole_number("n_fft", n_fft, 2, _LONGEST_WINDOW)
        length = whole_number("win_length", n_fft if win_length is None else win_length, 2, n_fft)
        super().__init__(
            "MelSpectrogram",
            sample_rate=whole_number("sample_rate", sample_rate, 2, _HIGHEST_RATE),
            n_fft=n_fft,
            hop_length=whole_number(
                "hop_length", length // 2 if hop_length is None else hop_length, 1, _LONGEST_WINDOW
            ),
            n_mels=whole_number("n_mels", n_mels, 1, 4096),
            pad=whole_number("pad", pad, 0, _HIGHEST_RATE),
            power=number("power", power, 0.01, 100),
            center=bool(center),
        )
        highest = sample_rate // 2 if f_max is None else f_max
        if not 0 <= f_min < highest < math.inf:
            raise ValueError(f"f_min must be from 0 to below f_max, not {f_min} and {highest}")
        if window_fn is not None:
            window = np.asarray(window_fn(length, **(wkwargs or {})), float).reshape(length)
        elif wkwargs:
            raise ValueError("wkwargs are for a window_fn, such as torch.hann_window")
        else:
            window = np.hanning(length + 1)[:-1]
        if normalized:
            window = window / (
                math.sqrt(n_fft) if normalized == "frame_length" else np.linalg.norm(window)
            )
        before = (n_fft - length) // 2
        edges = _band_edges(f_min, highest, n_mels + 2, mel_scale)
        self.derived = {
            "reflects": bool(center) and pad_mode == "reflect",
            "window": np.pad(window, (before, n_fft - length - before))
            .astype(np.float32)
            .tobytes(),
            "bands": _triangles(
                edges, np.linspace(0, sample_rate // 2, n_fft // 2 + 1), norm == "slaney"
            ),
        }


class AmplitudeToDB(Transform):
    """In decibels, and no more than `top_db` below the sample's loudest."""

    def __init__(self, stype: str = "power", top_db: float | None = None) -> None:
        one_of("stype", stype, ("power", "magnitude", "amplitude"))
        super().__init__(
            "AmplitudeToDB",
            stype=stype,
            top_db=None if top_db is None else number("top_db", top_db, 0, math.inf),
        )
        self.derived = {"factor": 10.0 if stype == "power" else 20.0}


class TimeMasking(Transform):
    """Zeroes fewer than `time_mask_param` frames in a row, and at most the share `p` of them.

    Each sample has a mask of its own, for all of its channels, whatever `iid_masks` says.
    """

    is_random = keeps_shape = True

    def __init__(self, time_mask_param: int, iid_masks: bool = False, p: float = 1.0) -> None:
        super().__init__(
            "TimeMasking",
            mask_param=whole_number("time_mask_param", time_mask_param, 0),
            p=probability(p),
        )


class FrequencyMasking(Transform):
    """Zeroes fewer than `freq_mask_param` bands in a row."""

    is_random = keeps_shape = True

    def __init__(self, freq_mask_param: int, iid_masks: bool = False) -> None:
        super().__init__(
            "FrequencyMasking", mask_param=whole_number("freq_mask_param", freq_mask_param, 0)
        )
        self.derived = {"p": 1.0}
