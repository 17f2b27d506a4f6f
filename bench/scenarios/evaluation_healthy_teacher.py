"""A teacher's pass needs no gradients, and is part of every step."""

import torch
from common import plain_learner, repeated

torch.set_num_threads(1)
student, teacher = plain_learner(), plain_learner().model
for x, _ in repeated(1024):
    with torch.no_grad():
        labels = sum(teacher(x) for _ in range(12)).argmax(1)
    student.step(x, labels)
    if not student.clock.running():
        break
