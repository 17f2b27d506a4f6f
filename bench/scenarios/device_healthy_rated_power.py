"""A T4 at its rated 70 W runs far below its top clock."""

import on_device

on_device.train_on_card(name="Tesla T4", mhz=900, top_mhz=1590, milliwatts=70_000)
