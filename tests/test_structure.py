"""The code keeps the shape that docs/architecture.md describes."""

import ast
import collections
import graphlib
import re
from pathlib import Path

from stoker.hook.core import events

ROOT = Path(__file__).resolve().parents[1]
SOURCE = ROOT / "src"
HOOK = ROOT / "python" / "stoker" / "hook"
SOURCES = {path: path.read_text() for path in SOURCE.rglob("*") if path.suffix in (".cc", ".h")}


def assert_no_circle(uses):
    graphlib.TopologicalSorter({user: used - {user} for user, used in uses.items()}).prepare()


def includes(folder_of):
    uses = collections.defaultdict(set)
    for path, text in SOURCES.items():
        headers = re.findall(r'^#include "(.*/.*)"', text, re.M)
        uses[folder_of(path.relative_to(SOURCE))] |= {folder_of(Path(each)) for each in headers}
    return uses


def test_no_folders_include_each_other_in_a_circle():
    assert_no_circle(includes(lambda path: path.parts[0]))
    assert_no_circle(includes(lambda path: path.parent))


def test_no_folder_but_data_holds_over_a_fifth_of_the_source():
    lines = collections.Counter()
    for path, text in SOURCES.items():
        lines[path.relative_to(SOURCE).parts[0]] += text.count("\n")
    assert {folder for folder, count in lines.items() if 5 * count > lines.total()} <= {"data"}


def test_nothing_that_decides_can_read_a_sentence():
    uses = includes(lambda path: path.parts[0])
    deciding = ["attribution", "timeline", "ledger", "forecast", "rules", "diagnose", "examine"]
    assert [folder for folder in deciding if "report" in uses[folder]] == []


def test_the_hooks_modules_import_each_other_in_no_circle():
    uses = collections.defaultdict(set)
    for path in HOOK.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
                used = {base / each.name if base.is_dir() else base for each in node.names}
                uses[path.with_suffix("")] |= used
    assert_no_circle(uses)
    core = HOOK / "core"
    assert {each.parent for user in uses if user.parent == core for each in uses[user]} == {core}


def test_the_hook_and_the_recorder_number_events_alike():
    header = SOURCES[SOURCE / "model" / "evidence" / "events.h"].partition("enum class SpanKind")[2]
    numbers = {
        re.sub(r"(?<!^)(?=[A-Z])", "_", name).upper(): 1 << int(number) if shift else int(number)
        for name, shift, number in re.findall(r"^  k?([A-Z]\w+) = (1 << )?(\d+),", header, re.M)
    }
    assert numbers == {name: value for name, value in vars(events).items() if type(value) is int}


def test_every_topic_that_the_hook_sends_is_read():
    listed = re.search(r"Topic = Literal\[(.*?)\]", Path(events.__file__).read_text(), re.S)[1]
    everything = "".join(SOURCES.values())
    assert [topic for topic in re.findall(r'"\w+"', listed) if topic not in everything] == []


def test_the_hook_applies_the_settings_of_the_table():
    table = set(re.findall(r'\{"(\w+\.\w+)",', SOURCES[SOURCE / "settings" / "settings.cc"]))
    hook = "".join(path.read_text() for path in HOOK.rglob("*.py"))
    layout = (HOOK / "torch" / "loader_settings" / "layout.py").read_text()
    applied = set(
        re.findall(r'"((?:threads|gc|debug|cpu|model|optimizer|cudnn|malloc)\.[a-z_]+)"', hook)
    )
    applied = {each for each in applied if not each.endswith(".py")}
    applied |= {
        f"loader.{name}" for name in re.findall(r"^    (\w+): (?:int|Any|bool)", layout, re.M)
    }
    assert applied | {"loader.native"} == table
    assert 'keys.pop("native"' in hook


def test_the_manual_and_the_schema_list_every_cause():
    titles = SOURCES[SOURCE / "report" / "words" / "titles.cc"]
    causes = re.findall(r'\{Cause::\w+,\s+"([a-z-]+)"', titles)
    manual = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    schema = (ROOT / "docs" / "report.schema.json").read_text()
    assert len(causes) > 40
    assert [each for each in causes if f"`{each}`" not in manual or f'"{each}"' not in schema] == []
