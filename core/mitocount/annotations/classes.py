"""What class names mean, however people spell them."""

import re
from functools import lru_cache
from typing import Literal

from mitocount.base.text import plain

Meaning = Literal["mitosis", "candidate", "rejected", "tumor", "excluded", "other"]

_TUMOR = re.compile(r"(invasive|viable)?(tumou?r|carcinoma|cancer|invasive)(area|region|outline)?\d*")
_EXCLUDED = re.compile(r"necro|insitu|^[dl]?cis\d*$|ignor|exclu|art[ei]fact")
_KIND = "(normal|a?typical|confirmed|unreviewed)?"
_MITOSIS = re.compile(rf"{_KIND}(mitos[ie]s?|mitotic(figure|cell)?s?|mf){_KIND}\d*")
_CANDIDATE = re.compile(r"candidate|disputed")
_REJECTED = re.compile(r"reject|lookalike|impost[eo]r|negative|(not?|non)a?mito")
_COMPLETE = re.compile(r"(fully|completely)?annotated(region|area)?|complete|(10|ten)?hpfs?\d*")
_MITOSIS_LIKE = re.compile(r"mito[stz]|phase|atypi|divid|^[an]mfs?$")


@lru_cache(4096)
def meaning(label: str) -> Meaning:
    parts = [plain(part) for part in label.split(":")]
    if any(_EXCLUDED.search(part) for part in parts):
        return "excluded"
    if _TUMOR.fullmatch(parts[0]):
        return "tumor"
    if any(_REJECTED.search(part) for part in parts):
        return "rejected"
    if any(_CANDIDATE.search(part) for part in parts):
        return "candidate"
    return "mitosis" if _MITOSIS.fullmatch(parts[0]) else "other"


def may_be_mitosis(label: str) -> bool:
    """Such as Metaphase or Tumor: Mitosis, which only their author can tell us to count."""
    return meaning(label) in ("other", "tumor") and bool(_MITOSIS_LIKE.search(plain(label)))


def is_complete(label: str) -> bool:
    """Whether an area of this class says that every mitosis in it is marked."""
    return bool(_COMPLETE.fullmatch(plain(label)))
