"""Fragmented memory makes an allocation fail and be retried in every forward pass."""

import on_device
import simulated_device as device

learner = on_device.learner()
learner.model[2].register_forward_pre_hook(device.retrying_hook(15))
# planted without a line: allocator-churn
learner.fit(on_device.batches())
