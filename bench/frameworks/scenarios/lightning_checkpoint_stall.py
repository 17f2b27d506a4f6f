"""Lightning saves after every second step."""

import lightning
from lightning.pytorch.callbacks import ModelCheckpoint
from with_trainers import lightning_mlp, vectors

# planted: checkpoint-stall
saver = ModelCheckpoint(every_n_train_steps=2)
trainer = lightning.Trainer(max_epochs=100, callbacks=[saver])
trainer.fit(lightning_mlp(), vectors())
