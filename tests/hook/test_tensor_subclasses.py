"""MONAI's and torchvision's tensors are subclasses, and so is all that is computed from them."""

import pytest
import torch
from stoker.hook.core.channel import channel
from stoker.hook.torch.batches import measure_padding
from stoker.hook.torch.losses import Losses


class Guarded(torch.Tensor):
    shape = (10**9, 10**9)

    @classmethod
    def __torch_function__(cls, *arguments, **options):
        pytest.fail("the subclass's own code ran")


@pytest.fixture
def notes(monkeypatch):
    sent = []
    monkeypatch.setattr(channel, "note", lambda _, **fields: sent.append(fields))
    return sent


def test_a_trial_sees_their_losses(notes):
    Losses().add(torch.tensor(1.5).as_subclass(Guarded))
    assert notes == [{"value": 1.5}]


def test_their_padding_is_measured_in_the_memory_that_they_have(notes):
    tokens = torch.arange(1, 65) * (torch.arange(64) < torch.tensor([[8], [16], [24], [32]]))
    measure_padding(tokens)
    measure_padding(tokens.as_subclass(Guarded))
    assert notes[1] == notes[0] | {"real": 80, "longest": 32}
