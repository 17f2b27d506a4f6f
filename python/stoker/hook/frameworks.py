"""Connects the hook to the frameworks other than plain PyTorch."""


def watch() -> None:
    pass
