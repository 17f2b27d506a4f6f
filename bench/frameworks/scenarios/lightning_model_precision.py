"""Large batches go through an MLP in float32, on a CPU that has bfloat16."""

import lightning
import torch
from with_trainers import lightning_mlp

batch = torch.randn(2048, 256), torch.randint(10, (2048,))
loader = torch.utils.data.DataLoader([batch] * 1000, batch_size=None)
# planted: full-precision
trainer = lightning.Trainer(max_epochs=100)
trainer.fit(lightning_mlp(), loader)
