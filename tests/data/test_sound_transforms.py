import numpy as np
import pytest
import soundfile
import stoker
import torch
from support.data_files import assert_same, batches, distance_between, items
from torchaudio import transforms as reference


def sound(folder, rate, channels=1, seconds=0.31, name="a.wav"):
    """Gives it as torchaudio has it, with time last."""
    random = np.random.default_rng(rate)
    time = np.arange(int(rate * seconds))[:, None] / rate
    soundfile.write(
        folder / name,
        0.5 * np.sin(2000 * time * (1 + time)) + random.normal(0, 0.05, (len(time), channels)),
        rate,
    )
    return torch.from_numpy(soundfile.read(folder / name, dtype="float32")[0].T)


def through(folder, *chain):
    return items(folder, transforms={"audio": chain})[0]["audio"]


@pytest.mark.parametrize(
    ("old", "new"), [(44100, 16000), (8000, 16000), (22050, 24000), (48000, 16000), (16000, 16000)]
)
@pytest.mark.parametrize(
    "options",
    [{}, {"resampling_method": "sinc_interp_kaiser", "lowpass_filter_width": 16, "rolloff": 0.9}],
)
def test_resample(tmp_path, old, new, options):
    expected = reference.Resample(old, new, **options)(sound(tmp_path, old, 2))
    np.testing.assert_allclose(
        through(tmp_path, stoker.Resample(new, **options)),
        expected.numpy().T,
        atol=1e-4,
        strict=True,
    )


@pytest.mark.parametrize(
    "options",
    [
        {"n_mels": 80, "hop_length": 160},
        {
            "n_fft": 1024,
            "win_length": 600,
            "power": 1,
            "norm": "slaney",
            "mel_scale": "slaney",
            "f_min": 30,
            "f_max": 7000,
        },
        {"n_fft": 441, "n_mels": 40, "center": False, "normalized": True, "pad": 7},
        {
            "n_fft": 2 * 3 * 7 * 11,
            "n_mels": 23,
            "pad_mode": "constant",
            "power": 1.5,
            "normalized": "frame_length",
        },
        {
            "n_fft": 512,
            "n_mels": 64,
            "window_fn": torch.hamming_window,
            "wkwargs": {"periodic": False},
        },
    ],
)
@pytest.mark.parametrize("channels", [1, 2])
def test_mel_spectrogram_and_decibels(tmp_path, options, channels):
    mel = reference.MelSpectrogram(16000, **options)(sound(tmp_path, 16000, channels))
    ours = stoker.MelSpectrogram(16000, **options)
    np.testing.assert_allclose(
        through(tmp_path, ours), mel.numpy(), rtol=1e-3, atol=1e-6 * float(mel.max()), strict=True
    )
    for arguments in ((), ("magnitude", 30)):
        np.testing.assert_allclose(
            through(tmp_path, ours, stoker.AmplitudeToDB(*arguments)),
            reference.AmplitudeToDB(*arguments)(mel),
            atol=0.02,
        )


def test_mixed_rates_make_one_batch_that_tells_its_new_rate_and_lengths(tmp_path):
    waves = {
        rate: sound(tmp_path, rate, 1 + rate // 44100, rate / 1e5, f"{rate:05}.flac")
        for rate in (8000, 22050, 44100)
    }
    chain = [
        stoker.ToMono(),
        stoker.ToFloat(),
        stoker.Resample(16000),
        stoker.MelSpectrogram(16000, n_fft=400, hop_length=160, n_mels=80),
    ]
    (batch,) = batches(tmp_path, 3, transforms={"audio": chain})
    assert batch["sample_rate"].tolist() == [16000] * 3
    for (rate, wave), mel, length in zip(
        waves.items(), batch["audio"], batch["audio_length"], strict=True
    ):
        expected = reference.MelSpectrogram(hop_length=160, n_mels=80)(
            reference.Resample(rate)(wave.mean(0) if wave.ndim > 1 else wave)
        )
        np.testing.assert_allclose(mel[:, :length], expected, rtol=2e-3, atol=1e-3)
        assert not mel[:, length:].any()


def test_a_crop_counts_in_the_units_of_its_place(tmp_path):
    wave = sound(tmp_path, 44100)
    resample, mel = stoker.Resample(16000), stoker.MelSpectrogram(n_mels=20)
    whole = through(tmp_path, resample)
    assert_same(
        through(tmp_path, resample, stoker.CenterCrop(1000)),
        whole[(len(whole) - 1000) // 2 :][:1000],
    )
    np.testing.assert_allclose(
        through(tmp_path, stoker.CenterCrop(4411), resample),
        reference.Resample(44100)(wave[4630:][:4411]),
        atol=1e-4,
    )
    assert_same(
        through(tmp_path, resample, mel, stoker.CenterCrop(5)),
        through(tmp_path, resample, mel)[:, 10:15],
    )


def test_arrays_have_time_last(tmp_path):
    wave = torch.randn(2, 3000, generator=torch.manual_seed(0))
    np.save(tmp_path / "a.npy", wave)
    (got,) = items(
        tmp_path,
        transforms={
            "array": [
                stoker.Resample(16000, orig_freq=8000),
                stoker.MelSpectrogram(n_mels=10, f_max=3500),
            ]
        },
    )
    np.testing.assert_allclose(
        got["array"],
        reference.MelSpectrogram(n_mels=10, f_max=3500)(reference.Resample(8000)(wave)),
        rtol=1e-3,
    )


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("TimeMasking", (20,)),
        ("TimeMasking", (40, False, 0.2)),
        ("TimeMasking", (90,)),
        ("FrequencyMasking", (15,)),
    ],
)
def test_masks_have_their_twins_distribution(tmp_path, name, arguments):
    np.save(tmp_path / "a.npy", np.ones((2, 30, 50), np.float32))
    torch.manual_seed(0)
    twin = getattr(reference, name)(*arguments)
    theirs = np.array([twin(torch.ones(2, 30, 50)).numpy() for _ in range(2000)])
    (batch,) = batches(
        tmp_path, 2000, sampler=[0] * 2000, transforms={"array": getattr(stoker, name)(*arguments)}
    )
    ours, other = (
        (each == 0).all((1, 2 if name == "TimeMasking" else 3)) for each in (batch["array"], theirs)
    )
    assert ours.mean() == pytest.approx(1 - batch["array"].mean(), abs=1e-4)
    assert distance_between(ours.sum(1), other.sum(1)) < 1
    assert distance_between(ours.argmax(1), other.argmax(1)) < 1


@pytest.mark.parametrize(
    ("chain", "message"),
    [
        ([stoker.MelSpectrogram()], r"is at 8000 Hz.*put Resample\(16000\) before"),
        ([stoker.CenterCrop(100), stoker.MelSpectrogram(8000)], "too few for n_fft=400"),
        ([stoker.TimeMasking(5)], "is no spectrogram"),
        ([stoker.Resample(orig_freq=44100)], "not at orig_freq=44100"),
        ([stoker.MelSpectrogram(8000), stoker.ToMono()], "ToMono must come before MelSpectrogram"),
    ],
)
def test_what_would_be_wrong_is_refused(tmp_path, chain, message):
    sound(tmp_path, 8000)
    with pytest.raises(stoker.Error, match=message):
        through(tmp_path, *chain)
