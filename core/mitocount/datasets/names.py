"""Telling which image in one list of names is which in another."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from mitocount.annotations.images import image_key
from mitocount.base.errors import MitocountError
from mitocount.base.text import listed

Pair = tuple[str | None, str | None]  # its name in the truth and in the predictions, None if it is absent


def pair_names(
    marked: Sequence[str], found: Sequence[str], truth: Path, predictions: Path
) -> tuple[list[Pair], list[str]]:
    """The pairs, and notes on the images without one. A file that names no image has the one name ""."""
    if not marked or not found:
        return [*((name, None) for name in marked), *((None, name) for name in found)] or [(None, None)], []
    if "" in marked or "" in found:
        return _with_unnamed(marked, found, truth, predictions)
    partners = partners_of(found, marked)
    pairs: list[Pair] = [(partners.get(name), name) for name in found]
    paired = {own for own, _ in pairs if own}
    if not paired:
        raise MitocountError(
            predictions,
            f"it names {listed(found, 3)}, but {truth.name} names {listed(marked, 3)}",
            "Name the images alike in both files",
        )
    notes = []
    if unmarked := [other for own, other in pairs if other and not own]:
        notes.append(f"The truth has no points for {listed(unmarked)}, so predictions there are false alarms")
    if unseen := [name for name in marked if name not in paired]:
        notes.append(f"There are no predictions for {listed(unseen)}, so mitoses there are misses")
    return pairs + [(name, None) for name in unseen], notes


def partners_of(names: Sequence[str], others: Sequence[str]) -> dict[str, str]:
    """One to one. A name without a partner is absent."""
    forwards, backwards, partners = _best(names, others), _best(others, names), {}
    for name in names:
        mutual = [each for each in forwards[name] if name in backwards[each]]
        if len(mutual) > 1 or (mutual and len(backwards[mutual[0]]) > 1):
            alike = listed(mutual if len(mutual) > 1 else backwards[mutual[0]])
            raise MitocountError(name, f"it could be any of {alike}", "Give each image one name of its own")
        if mutual:
            partners[name] = mutual[0]
    return partners


def _best(names: Sequence[str], others: Sequence[str]) -> dict[str, list[str]]:
    """For each name, the others of its stem that share most of its folders, and then its ending."""
    by_key = defaultdict(list)
    for other in others:
        by_key[image_key(other)].append(other)
    best = {}
    for name in names:
        likeness = {other: _likeness(name, other) for other in by_key[image_key(name)]}
        best[name] = [other for other in likeness if likeness[other] == max(likeness.values())]
    return best


def _likeness(one: str, other: str) -> tuple[int, bool, bool]:
    (file, *folders), (other_file, *other_folders) = (
        re.split(r"[/\\]", n.casefold())[::-1] for n in (one, other)
    )
    alike = [a == b for a, b in zip(folders, other_folders, strict=False)]
    return [*alike, False].index(False), file == other_file, one == other


def _with_unnamed(
    marked: Sequence[str], found: Sequence[str], truth: Path, predictions: Path
) -> tuple[list[Pair], list[str]]:
    """A file that names no image is of the other's only image, or of the one that it is named after."""
    is_truth = "" in marked
    unnamed, other, names = (truth, predictions, found) if is_truth else (predictions, truth, marked)
    chosen = (
        names if len(names) == 1 else [each for each in names if image_key(each) == image_key(unnamed.name)]
    )
    if len(chosen) == 1:
        left_out = [each for each in names if each != chosen[0]]
        notes = [f"{unnamed.name} is of {chosen[0]}, so {listed(left_out)} are left out"] if left_out else []
        return [("", chosen[0]) if is_truth else (chosen[0], "")], notes
    raise MitocountError(
        unnamed,
        f"it names no image, but {other.name} covers {listed(names, 3)}",
        "Give it a column named file",
    )
