"""Neural collaborative filtering, at the size of MovieLens-10M."""

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class Recommender(nn.Module):
    def __init__(self):
        super().__init__()
        self.users, self.items = nn.Embedding(70_000, 64), nn.Embedding(10_000, 64)
        self.top = nn.Sequential(
            nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 1)
        )

    def forward(self, users, items):
        return self.top(torch.cat([self.users(users), self.items(items)], 1)).squeeze(1)


users, items = torch.randint(70_000, (2_000_000,)), torch.randint(10_000, (2_000_000,))
loader = DataLoader(TensorDataset(users, items, (items % 5).float()), batch_size=1024, shuffle=True)
model = Recommender()
optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
for _ in range(100):
    for user, item, rating in loader:
        optimizer.zero_grad()
        nn.functional.mse_loss(model(user, item), rating).backward()
        optimizer.step()
