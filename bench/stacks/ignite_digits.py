"""Ignite trains on scikit-learn's digits in short epochs, and evaluates after each."""

import torch
from ignite import engine, metrics
from shared import tick
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.set_num_threads(1)
x, y = map(torch.tensor, load_digits(return_X_y=True))
data = TensorDataset(x.float(), y)
model = nn.Sequential(nn.Linear(64, 512), nn.ReLU(), nn.Linear(512, 10))
optimizer = torch.optim.Adam(model.parameters())
trainer = engine.create_supervised_trainer(model, optimizer, nn.CrossEntropyLoss())
evaluator = engine.create_supervised_evaluator(model, {"accuracy": metrics.Accuracy()})
validation = DataLoader(data, 512)
trainer.add_event_handler(engine.Events.EPOCH_COMPLETED, lambda: evaluator.run(validation))
trainer.add_event_handler(engine.Events.ITERATION_COMPLETED, lambda: tick() or trainer.terminate())
trainer.run(DataLoader(data, 64, shuffle=True, num_workers=2), 10_000)
