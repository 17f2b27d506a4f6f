"""Applies the `loader.*` settings, and proves by watching that they change no item."""
