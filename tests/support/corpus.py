"""Public files from real machines, which the project does not carry."""

import json
import os
from pathlib import Path

import pytest

CORPUS = Path(os.environ.get("STOKER_CORPUS", Path(__file__).parents[3] / "shared" / "corpus"))
needs_corpus = pytest.mark.skipif(not CORPUS.is_dir(), reason="no corpus: set STOKER_CORPUS")
EXPECTED = json.loads((CORPUS / "expected.json").read_text()) if CORPUS.is_dir() else {}
