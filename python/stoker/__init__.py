"""Stoker tells you why your training job is slow, down to the line.

The work is done by the ``stoker`` command: ``stoker run -- python train.py``.
"""

from importlib.metadata import version

__version__ = version("stoker")
