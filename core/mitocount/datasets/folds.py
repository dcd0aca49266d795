"""Splitting patients into folds and a hold-out set, so that adding one moves no other."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

from mitocount.base.documents import Document
from mitocount.base.errors import MitocountError
from mitocount.base.files import write_files
from mitocount.base.home import home
from mitocount.datasets.cases import TEST
from mitocount.datasets.layout import FOLDS

_MOVES_FILE = "folds.json"


class Moves(Document):
    """Where patients were put against their draw, by a hash of their slides' pixels."""

    groups: dict[str, int]


def split_cases(
    mitoses: Mapping[str, int],
    chosen: Mapping[str, int],
    test_share: float,
    seed: int,
    moved: Mapping[str, int] | None = None,
) -> dict[str, int]:
    """A fold or TEST for each case, drawn by its name alone. `chosen` cases stay where they are.

    Among few patients the draw can leave a part without mitoses. Then one is moved there.
    """
    test_share = 0 if TEST in chosen.values() else test_share
    parts = [TEST, *FOLDS] if test_share else list(FOLDS)
    moved = {case: group for case, group in (moved or {}).items() if group in parts}
    groups = {case: _drawn(case, test_share, seed) for case in mitoses} | moved | dict(chosen)
    for part in parts:
        members = Counter(groups[case] for case in mitoses if mitoses[case])
        if members[part]:
            continue
        spare = [
            c for c in mitoses if mitoses[c] and c not in chosen and members[groups[c]] > (groups[c] in parts)
        ]
        if not spare:
            raise _too_few(
                sum(members.values()), parts, [each for each in parts if not members[each]], bool(chosen)
            )
        groups[max(spare, key=lambda case: (members[groups[case]], _share(seed, case)))] = part
    return groups


def remembered_split(
    mitoses: Mapping[str, int],
    chosen: Mapping[str, int],
    slides: Mapping[str, str],
    test_share: float,
    seed: int,
) -> dict[str, int]:
    """As `split_cases`, where a patient who was once moved stays. `slides` are hashes, with their case."""
    path = home() / _MOVES_FILE
    stored = Moves.load(path).groups if path.exists() else {}
    keys = {_digest(seed, test_share, slide, case).hex(): case for slide, case in slides.items()}
    groups = split_cases(
        mitoses, chosen, test_share, seed, {c: stored[k] for k, c in keys.items() if k in stored}
    )
    test_share = 0 if TEST in chosen.values() else test_share
    moves = {
        key: groups[case]
        for key, case in keys.items()
        if case not in chosen and groups[case] != stored.get(key, _drawn(case, test_share, seed))
    }
    if moves:
        with suppress(MitocountError):  # a read-only home must not cost the dataset
            write_files({path: Moves(groups=stored | moves).model_dump_json()})
    return groups


def _digest(*parts: object) -> bytes:
    return hashlib.sha256(" ".join(map(str, parts)).encode()).digest()[:12]


def _share(*parts: object) -> float:
    return int.from_bytes(_digest(*parts)[:6]) / 2**48


def _drawn(case: str, test_share: float, seed: int) -> int:
    return (
        TEST
        if _share("test", seed, case) < test_share
        else FOLDS[int(_share("fold", seed, case) * len(FOLDS))]
    )


def _too_few(patients: int, parts: list[int], empty: list[int], has_chosen: bool) -> MitocountError:
    if has_chosen and patients >= len(parts):
        name = "the hold-out set" if empty[0] == TEST else f"fold {empty[0]}"
        cause = f"its fold column leaves {name} without a mitosis"
        return MitocountError("the table of cases", cause, "Put a patient with mitoses there")
    needs = "three folds and a hold-out set" if TEST in parts or has_chosen else "three folds"
    has = "1 patient has" if patients == 1 else f"{patients} patients have"
    return MitocountError(
        "the cases",
        f"{has} a mitosis in completely annotated tissue, and {needs} need one each",
        f"Annotate {len(empty)} more",
    )
