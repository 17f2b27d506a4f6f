"""CTC on audio of any rate: torchrun --nproc-per-node 2 examples/speech.py data/speech"""

import sys

import stoker
import torch
from torch import nn

torch.distributed.init_process_group("gloo")
recipe = [
    stoker.ToMono(),
    stoker.Resample(16000),
    stoker.MelSpectrogram(16000, n_fft=400, hop_length=160, n_mels=80),
    stoker.AmplitudeToDB(),
    stoker.FrequencyMasking(15),
    stoker.TimeMasking(35),
]
# Each rank gets its share, in batches of up to 5,000 frames with their padding.
loader = stoker.Loader(
    sys.argv[1],
    shuffle=True,
    fields=["audio", "tokens"],
    transforms={"audio": recipe},
    bucket_by="audio",
    budget=5000,
)
model = nn.parallel.DistributedDataParallel(
    nn.Sequential(
        nn.Conv1d(80, 64, 5, 2, 2),
        nn.ReLU(),
        nn.Conv1d(64, 64, 5, 2, 2),
        nn.ReLU(),
        nn.Conv1d(64, 30, 1),
    )
)
optimizer = torch.optim.AdamW(model.parameters(), 1e-3)

for epoch in range(2):
    for batch in loader:
        scores = model(batch["audio"] / 20).permute(2, 0, 1).log_softmax(-1)
        loss = nn.functional.ctc_loss(
            scores,
            batch["tokens"],
            batch["audio_length"] // 4,
            batch["tokens_length"],
            zero_infinity=True,
        )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"epoch {epoch}: loss {loss.item():.3f}")
torch.distributed.destroy_process_group()
