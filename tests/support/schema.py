"""Holds reports to docs/report.schema.json, and to nothing but the fields that it lists."""

import json
from pathlib import Path

import jsonschema


def _closed(node):
    return {**node, "additionalProperties": False} if "required" in node else node


_TEXT = (Path(__file__).resolve().parents[2] / "docs" / "report.schema.json").read_text()
_VALIDATOR = jsonschema.Draft202012Validator(json.loads(_TEXT, object_hook=_closed))


def checked_report(text):
    report = json.loads(text)
    _VALIDATOR.validate(report)
    return report
