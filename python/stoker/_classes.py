"""Which number each class gets, so that a name means the same in every set."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from stoker._native import Error

Classes = Sequence[str] | Mapping[str, int]

# By label field, then by source, oldest first. A model outlives the Loader that trained it, so
# these do too.
_numbered: dict[str, dict[Hashable, tuple[str, list[str]]]] = {}


def checked_classes(classes: Any) -> list[str]:
    """The names in the order of their numbers. A number that has no name has an empty one."""
    if isinstance(classes, Mapping):
        if sorted(classes.values()) != list(range(len(classes))):
            raise ValueError("the numbers in classes must count from 0, with none missing or twice")
        classes = sorted(classes, key=classes.__getitem__)
    if isinstance(classes, str | bytes | set | frozenset) or not isinstance(classes, Iterable):
        raise TypeError(f"classes must be a list of names in order, not {classes!r}")
    names = [str(name) for name in classes]
    seen = set()
    for name in filter(None, names):
        if name in seen:
            raise ValueError(f"classes has {name!r} twice")
        seen.add(name)
    return names


def _numbers(classes: list[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(classes) if name}


def renumbering(origin: str, own: list[str], wanted: list[str]) -> dict[str, int]:
    """The number to give for each label, by its stored number or its text."""
    numbers = _numbers(wanted)
    if not own:
        # Classes such as "1", "10" and "2" are named by the labels; otherwise labels index them.
        if all(name.isdecimal() for name in numbers):
            return {str(int(name)): number for name, number in numbers.items()} | numbers
        return {str(number): number for number in range(len(wanted))} | numbers
    for name in _numbers(own):
        if name not in numbers:
            raise Error(f"{origin}: has the class {name!r}, which is not among the classes given")
    return numbers | {str(number): numbers[name] for name, number in _numbers(own).items()}


def agreed_classes(field: str, source: Hashable, origin: str, own: list[str]) -> list[str]:
    """The classes of an earlier set, if `own` are some of them and would be numbered otherwise."""
    ours = _numbers(own)
    clash = None
    for other, (other_origin, classes) in reversed(_numbered.get(field, {}).items()):
        if other == source:
            continue
        theirs = _numbers(classes)
        differing = [name for name in ours if theirs.get(name, ours[name]) != ours[name]]
        if ours.keys() <= theirs.keys():
            if not differing:
                return own
            # Any order but the sorted one was chosen by somebody, and is not ours to change.
            if own == sorted(own):
                return classes
        if differing and not clash:
            name = differing[0]
            clash = f"{name!r} would be {ours[name]}, and in {other_origin} it is {theirs[name]}"
    if clash:
        raise Error(
            f"{origin}: its {field} {clash}. Give both the same list of all the names as classes=; "
            "or, if the two sets have nothing to do with each other, give this one its own list"
        )
    return own


def remember_classes(field: str, source: Hashable, origin: str, classes: list[str]) -> None:
    known = _numbered.setdefault(field, {})
    known.pop(source, None)
    known[source] = (origin, list(classes))
