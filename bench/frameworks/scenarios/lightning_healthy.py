"""Lightning with its default logger and progress bar."""

import lightning
from with_trainers import lightning_mlp, vectors

lightning.Trainer(max_epochs=100).fit(lightning_mlp(), vectors())
