"""Stable-Baselines3 learns CartPole: no DataLoader, and hardly a line of the user's."""

import torch
from shared import tick
from stable_baselines3 import DQN

torch.set_num_threads(1)
agent = DQN("MlpPolicy", "CartPole-v1", learning_starts=0, train_freq=4, seed=0)
agent.learn(10**7, callback=lambda *_: agent.num_timesteps % 4 != 0 or tick())
