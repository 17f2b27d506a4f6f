"""Two models and two optimizers on each batch."""

import torch
from common import Stopwatch, mlp, vectors
from torch import nn
from torch.utils.data import DataLoader

clock = Stopwatch()
generator, critic = mlp(64, 512, 256), mlp(256, 512, 1)
generator_optimizer = torch.optim.Adam(generator.parameters(), 1e-4)
critic_optimizer = torch.optim.Adam(critic.parameters(), 1e-4)
softplus = nn.functional.softplus
loader = DataLoader(vectors(), batch_size=64, shuffle=True)
while clock.running():
    for real, _ in loader:
        fake = generator(torch.randn(len(real), 64))
        critic_optimizer.zero_grad()
        (softplus(-critic(real)).mean() + softplus(critic(fake.detach())).mean()).backward()
        critic_optimizer.step()
        generator_optimizer.zero_grad()
        softplus(-critic(fake)).mean().backward()
        generator_optimizer.step()
        clock.tick()
