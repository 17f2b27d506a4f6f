"""Python runs this at start-up, because `stoker run` puts its folder on PYTHONPATH.

Any Python that the job starts will read it, so its syntax suits them all.
"""

import os
import sys

_folder = os.path.dirname(os.path.abspath(__file__))

if sys.version_info >= (3, 9):  # noqa: UP036
    try:
        __import__("_stoker_hook.start").start.start(_folder)
    except Exception:
        pass  # The recorder notices the silence and reports it.

# Step aside for the sitecustomize that this one hides. If there is none, `site` expects the
# ImportError. The reference keeps this module alive meanwhile.
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _folder]
_this_module = sys.modules.pop("sitecustomize")
__import__("sitecustomize")
