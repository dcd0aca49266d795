"""What a table's other columns, or an object's other properties, say about whether a point is a mitosis."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from mitocount.annotations.classes import FIGURES, meaning, means_mitosis
from mitocount.annotations.model import MARK, Annotation
from mitocount.annotations.votes import is_vote
from mitocount.base.errors import MitocountError
from mitocount.base.text import listed, plain

MOST_LEVELS = 20
NO_COLUMN = "none"

_YES = frozenset({"1", "true", "yes", "y", "x"})
_NO = frozenset({"0", "false", "no", "n"})
_VERDICT = re.compile("verdict|decision|review|judge?ment")
_VERDICTS = {"confirmed": "Mitosis", "accepted": "Mitosis", "atypical": "Mitosis: Atypical"}
_CLASS_LIKE = re.compile("type$|class|label|categor|kind|predict|status|verdict|decision|mito|tissue")
# Under such a heading, a tick says that the point is no mitosis.
_STRUCK = re.compile("delet|remov|exclu|ignor|discard|wrong")
_DENIAL = re.compile(r"\b(not?|non)[- ](an? )?mito", re.IGNORECASE)
_SHAPES = frozenset({"point", "dot", "detection", "annotation"})
_NAME = "name"
# QuPath's and our own, which never say what a cell is.
_HARMLESS = frozenset(
    {"objecttype", "roi", "parent", "color", "atypical", "asapgroups", "origin", "numpoints"}
)


def with_stated_classes(annotations: Sequence[Annotation]) -> list[Annotation]:
    """An object with no class takes it from the one column of classes. A verdict overrules a class."""
    columns = _columns(annotations)
    verdicts = [key for key in columns if _holds_verdicts(key)]
    holders = [key for key, values in columns.items() if key not in verdicts and _holds_classes(key, values)]
    keys = holders if len(holders) == 1 else []

    def stated(each: Annotation) -> str | None:
        for key in verdicts:
            if meaning(said := _as_class(key, each.metadata.get(key, ""))) in FIGURES:
                return said
        if each.label:
            return each.label
        if each.name and meaning(each.name) in FIGURES:
            return each.name
        return next((_as_class(key, each.metadata[key]) for key in keys if each.metadata.get(key)), None)

    return [
        each if (label := stated(each)) == each.label else replace(each, label=label) for each in annotations
    ]


def with_classes_from(column: str, annotations: Sequence[Annotation], subject: object) -> list[Annotation]:
    """The user's answer to `check_columns`. Other columns have no say after it."""
    keys = {plain(key): key for each in annotations for key in _cells(each)}
    if (
        (key := keys.get(plain(column))) is None
        and annotations
        and plain(column) not in (NO_COLUMN, "label", "class")
    ):
        raise MitocountError(
            subject,
            f"it has no further column {column!r}",
            f"Give --class-column one of {listed([*keys.values(), NO_COLUMN], 20)}",
        )
    return [
        replace(
            each,
            label=_chosen_class(key, each) if key else each.label,
            name=None,
            metadata={name: text for name, text in each.metadata.items() if name == MARK or is_vote(name)},
        )
        for each in annotations
    ]


def _cells(point: Annotation) -> dict[str, str]:
    return {**({_NAME: point.name} if point.name else {}), **point.metadata}


def _chosen_class(key: str, point: Annotation) -> str | None:
    value, heading = _cells(point).get(key, ""), plain(key).removeprefix("is")
    says = _yes_or_no(value or "no")
    if says is not None and (meaning(heading) == "rejected" or _STRUCK.search(heading)):
        return "Not mitosis" if says else point.label
    return _as_class(key, value, chosen=True) or "(blank)"


def is_class_like(heading: str) -> bool:
    return bool(_CLASS_LIKE.search(plain(heading)))


def is_confirmed(mitosis: Annotation) -> bool:
    """Whether a person judged it, in our own objects or in a column of verdicts."""
    if MARK in mitosis.metadata:
        return means_mitosis(label := mitosis.label or "") and "unreviewed" not in label
    return _has_verdict(mitosis)


def _has_verdict(point: Annotation) -> bool:
    return any(text and _holds_verdicts(key) for key, text in point.metadata.items())


def check_columns(counted: Sequence[Annotation], others: Sequence[Annotation], subject: object) -> None:
    """Refuses a column that may say of a counted point that it is no mitosis, or the reverse."""
    is_unclassed = not any(each.label for each in counted)
    theirs = [each for each in counted if MARK not in each.metadata]
    doubtful = {
        key: values
        for key, values in _columns(counted).items()
        if _may_deny(
            key, values, len(counted) * is_unclassed, not all(each.metadata.get(key) for each in theirs)
        )
    }
    if (names := {each.name for each in counted if each.name and not each.label}) and any(
        each.label == each.name and each.name for each in counted
    ):
        doubtful[_NAME] = names
    unjudged = [each for each in others if not _has_verdict(each)]
    doubtful |= {key: said for key, said in _columns(unjudged).items() if any(map(means_mitosis, said))}
    for key, values in doubtful.items():
        raise MitocountError(
            subject,
            f"the column {key[:40]!r} ({listed(sorted(value[:30] for value in values))}) "
            "may say which points are mitoses",
            f"Give --class-column {key[:40]!r} if it does, and else --class-column {NO_COLUMN}, or remove it",
        )


def _columns(annotations: Iterable[Annotation]) -> dict[str, set[str]]:
    columns: dict[str, set[str]] = defaultdict(set)
    for each in annotations:
        if each.metadata and MARK not in each.metadata:
            for key, text in each.metadata.items():
                columns[key].add(text)
    return {
        key: values - {""} for key, values in columns.items() if not (is_vote(key) or plain(key) in _HARMLESS)
    }


def _holds_verdicts(key: str) -> bool:
    return bool(_VERDICT.fullmatch(plain(key)))


def _holds_classes(key: str, values: Collection[str]) -> bool:
    if len(values) > MOST_LEVELS:
        return False
    known = [meaning(_as_class(key, value)) in FIGURES for value in values]
    return any(known) and (all(known) or is_class_like(key))


def _as_class(key: str, value: str, *, chosen: bool = False) -> str:
    is_verdict = chosen or _holds_verdicts(key)
    if (is_verdict or means_mitosis(plain(key).removeprefix("is"))) and (
        says := _yes_or_no(value)
    ) is not None:
        return "Mitosis" if says else "Not mitosis"
    return _VERDICTS.get(plain(value), value) if is_verdict else value


def _yes_or_no(value: str) -> bool | None:
    word = value.strip().casefold().removesuffix(".0")
    return True if word in _YES else False if word in _NO else None


def _may_deny(key: str, values: Collection[str], unclassed: int, has_blanks: bool) -> bool:
    """By a word that says so, as a column of ticks, or by sorting points of no class into a few kinds."""
    said = [_as_class(key, value) for value in values]
    if any(meaning(each) in ("rejected", "unsure", "candidate") or _DENIAL.search(each) for each in said):
        return True
    answers, is_verdict = set(map(_yes_or_no, values)), _holds_verdicts(key)
    if answers in ({True}, {False}) and has_blanks and not is_verdict:
        return True
    if len(values) > MOST_LEVELS or all(map(means_mitosis, said)):
        return False
    if is_verdict or answers == {True, False} or (answers == {False} and is_class_like(key)):
        return True
    if not (unclassed or any(map(means_mitosis, said))):
        return False
    kinds = len(values) + has_blanks
    if all(re.fullmatch(r"[-+.,\deE]+", value) for value in values):
        return kinds > 1 and is_class_like(key) and all(v.removesuffix(".0").isdecimal() for v in values)
    return (is_class_like(key) and not _SHAPES.issuperset(map(plain, values))) or 2 < 2 * kinds <= unclassed
