"""The training's own forward pass is named like an evaluation, as in most code for PPO."""

import torch
from common import bfloat16, fused_adam, keep_freed_memory, mlp, repeated, train

torch.set_num_threads(1)
keep_freed_memory()
encoder, policy = mlp(256, 2048, 256).requires_grad_(False), mlp(256, 256)


def evaluate_actions(batch):
    states, actions = batch
    with bfloat16():
        return torch.nn.functional.cross_entropy(policy(encoder(states)), actions)


train(evaluate_actions, repeated(), fused_adam(policy))
