"""The one table of what class names mean. Only a whole name counts, so Non-necrotic tumor is no necrosis."""

import re
from functools import lru_cache
from typing import Literal

from mitocount.base.text import plain

Meaning = Literal["mitosis", "atypical", "candidate", "unsure", "rejected", "tumor", "excluded", "other"]
MITOSES = ("mitosis", "atypical")
FIGURES = (*MITOSES, "candidate", "unsure", "rejected")

_FIGURE = "(mitos[ie]s?|mitotic(figures?|cells?)?|mfs?)"
_USUAL = "(normal|typical|confirmed|unreviewed)"
_UNSURE = r"(unsure|uncertain|equivocal|doubtful|possible|maybe|\?)"
_TUMOR = "(tumou?r|carcinoma|cancer)"
_AREA = "(areas?|regions?|tissue|outline)?"
# Names as `class_key` spells them. Any may end in a number, as Tumor 2 does.
_NAMES: dict[Meaning, tuple[str, ...]] = {
    "mitosis": (f"{_USUAL}?{_FIGURE}{_USUAL}?",),
    "atypical": (f"(atypical|abnormal){_FIGURE}", f"{_FIGURE}(atypical|abnormal)"),
    "candidate": (f"{_FIGURE}?candidates?", f"candidate{_FIGURE}", "disputed"),
    "unsure": (f"{_FIGURE}?{_UNSURE}", f"{_UNSURE}{_FIGURE}"),
    "rejected": (
        f"(not?|non|nota){_FIGURE}",
        f"{_FIGURE}?(reject(ed)?|lookalikes?|impost[eo]rs?|mimics?)",
        f"rejected{_FIGURE}",
        "(hard)?negatives?|falsepositives?",
    ),
    "tumor": (f"(invasive(ductal|lobular)?|viable|nonnecrotic)?{_TUMOR}{_AREA}", f"invasive{_AREA}"),
    "excluded": (
        f"{_TUMOR}?(necrosis|necrotic){_TUMOR}?{_AREA}",
        f"(ductal|lobular)?{_TUMOR}?insitu{_TUMOR}?|[dl]?cis",
        f"(ignored?|excluded?|exclusion){_AREA}",
        "art[ei]facts?",
        f"(non|not?){_TUMOR}{_AREA}",
    ),
}
_TABLE = {meant: re.compile(rf"({'|'.join(names)})[\d.]*") for meant, names in _NAMES.items()}
# As in Tumor?, ER+, ER- and G1.2.
_SIGNS = re.compile(r"([?+:]|-(?=[ )\]]*(?::|$))|(?<=\d)\.(?=\d))")
_DENIALS = frozenset({"no", "not", "false", "fp"})
_COMPLETE = re.compile(r"(fully|completely)?annotated(region|area)?|complete|(10|ten)?hpfs?\d*")
_FRAMES = re.compile(r"(mitotic)?hotspot(runnerup)?\d*")
_OTHER_TISSUE = re.compile(rf"(stroma|normal|benign|fat|adipose|immunecells|lymphocytes){_AREA}\d*")
_MITOSIS_LIKE = re.compile(r"mito[stz]|phase|atypi|divid|^[an]mfs?$")


@lru_cache(4096)
def class_key(label: str) -> str:
    """Without letter case, spaces or punctuation, but for the signs that change what a class says."""
    parts = _SIGNS.split(label.replace("\u2212", "-").replace("\u2013", "-"))
    return "".join(part if at % 2 else plain(part) for at, part in enumerate(parts))


@lru_cache(4096)
def meaning(label: str) -> Meaning:
    """A derived class such as Tumor: Stroma is tumour only if all of its parts are."""
    names = class_key(label).split(":")
    parts = [_meaning_of_part(name) for name in names]
    if _DENIALS.intersection(names[1:]):
        return "rejected" if parts[0] in MITOSES else "other"
    if parts[0] == "excluded" or ("excluded" in parts and "other" not in parts):
        return "excluded"
    if parts[0] == "tumor" and len(parts) > 1:
        return "tumor" if set(parts) == {"tumor"} else "other"
    for overruling in ("rejected", "unsure", "candidate"):
        if overruling in parts:
            return overruling
    if parts[0] == "mitosis" and ("atypical" in parts or {"atypical", "abnormal"} & set(names)):
        return "atypical"
    return parts[0]


def _meaning_of_part(name: str) -> Meaning:
    return next((meant for meant, names in _TABLE.items() if names.fullmatch(name)), "other")


def means_mitosis(label: str) -> bool:
    """Typical or atypical."""
    return meaning(label) in MITOSES


def may_be_mitosis(label: str) -> bool:
    """Such as Metaphase or Tumor: Mitosis, which only their author can tell us to count."""
    return meaning(label) == "other" and bool(_MITOSIS_LIKE.search(plain(label)))


def is_complete(label: str) -> bool:
    """Whether an area of this class says that every mitosis in it is marked."""
    return bool(_COMPLETE.fullmatch(class_key(label)))


def is_frame(label: str) -> bool:
    """Whether an area of this class shows where someone counted, and says nothing of the tissue."""
    return is_complete(label) or bool(_FRAMES.fullmatch(class_key(label)))


def is_other_tissue(label: str) -> bool:
    """Such as Stroma: never tumour, though only its author knows whether to cut it out of one."""
    return bool(_OTHER_TISSUE.fullmatch(class_key(label)))
