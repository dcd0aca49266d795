"""Whether an adapted model is better, and what came of adapting, in plain words."""

import math
from collections.abc import Sequence

import numpy as np

from mitocount.adaptation.evidence import Evidence
from mitocount.adaptation.fitting import HeldOut, Outcome
from mitocount.base.documents import Record

LEAST_CASES, LEAST_MITOSES = 5, 30
_SURE = 0.05  # the share of the draws that may speak against a gain
_FAIRLY_SURE = 0.2  # and that may show a loss in the other measure
_LEAST_CHANGED = 10  # verdicts, so that a gain never rests on estimates alone
_LEAST_F1, _LEAST_COUNT = 0.02, 0.1  # smaller gains are not worth a change of model
_FAR_OFF = 0.15
_LEAST_AUC = 0.6
_HOPELESS = 10  # times as many cases


class Figures(Record):
    """Estimated for the whole of the reviewed slides."""

    f1: float
    count_error: float
    false_alarms_per_mm2: float

    @classmethod
    def of(cls, outcome: Outcome) -> "Figures":
        return cls(**{key: round(float(np.median(getattr(outcome, key))), 4) for key in cls.model_fields})


class Adapted(Record):
    installed: bool = False
    model: str | None = None  # the name to count with
    text: str = ""
    started_from: str
    slides: int
    cases: int
    confirmed: int
    rejected: int
    more_cases: int | None = None  # that it would take, where more would help
    haphazard: bool = False  # the verdicts bear no relation to the confidences
    last_layer: bool = False
    same_calls: bool = False
    before: Figures | None = None
    after: Figures | None = None
    notes: tuple[str, ...] = ()


def cases_lacking(cases: int, confirmed: int) -> int:
    """Before anything can be tried. Further cases are taken to be like these."""
    for_mitoses = math.ceil((LEAST_MITOSES - confirmed) / max(confirmed / cases, 1)) if cases else 0
    return max(LEAST_CASES - cases, for_mitoses, 0)


def is_haphazard(slides: Sequence[Evidence]) -> bool:
    """Whether confirmed figures are hardly surer than rejected ones, as if verdicts were given by lot."""
    confirmed, rejected = (
        np.concatenate([each.logits[each.verdicts == kind] for each in slides]) for kind in (1, 0)
    )
    if min(len(confirmed), len(rejected)) < _LEAST_CHANGED:
        return False
    rejected = np.sort(rejected)
    below = np.searchsorted(rejected, confirmed) + np.searchsorted(rejected, confirmed, "right")
    return bool(below.mean() / 2 / len(rejected) < _LEAST_AUC)


def cases_to_prove(tried: HeldOut, cases: int) -> int | None:
    """0 if its F1 or its count is better, and the other no worse. None if more cases would not show that."""
    f1 = tried.after.f1 - tried.before.f1
    count = np.abs(tried.before.count_error) - np.abs(tried.after.count_error)
    times = []
    for gain, least, other, slack in ((f1, _LEAST_F1, count, _LEAST_COUNT / 2), (count, _LEAST_COUNT, f1, 0)):
        low, middle = np.quantile(gain, (_SURE, 0.5))
        if middle >= least and np.quantile(other, _FAIRLY_SURE) >= -slack:
            # An interval narrows with the root of the data.
            times.append(max(((middle - low) / middle) ** 2, _LEAST_CHANGED / max(tried.changed_verdicts, 1)))
    return None if not times or min(times) > _HOPELESS else max(0, math.ceil((min(times) - 1) * cases))


def worded(done: Adapted) -> Adapted:
    lines = [
        f"{_some(done.slides, 'signed slide')} of {_some(done.cases, 'case')}, "
        f"with {done.confirmed:,} confirmed and {done.rejected:,} rejected figures."
    ]
    if done.before and done.after:
        lines.append("Estimated for the whole of each slide, with its case held out:")
        lines.append(_line(done.started_from, done.before))
        lines += [] if done.same_calls else [_line("adapted", done.after)]
    more = _some(done.more_cases or 0, "more case")
    if done.same_calls:
        lines.append(
            f"Installed as {done.model}. It makes the same calls as {done.started_from}, with this "
            "laboratory's confidences and false-alarm rate."
        )
    elif done.haphazard:
        lines.append(
            "Nothing was installed: the detector was hardly surer of the confirmed figures than of the "
            "rejected ones. Check the reviews, and measure the model with 'mitocount evaluate'."
        )
    elif done.installed:
        refitted = ", and its last layer is refitted" if done.last_layer else ""
        lines.append(
            f"Installed as {done.model}. Its confidences, thresholds and false-alarm rate are now this "
            f"laboratory's{refitted}. Choose it as the model for new counts."
        )
    elif not done.before:
        needs = f"{LEAST_CASES} cases and {LEAST_MITOSES} confirmed mitoses"
        lines.append(f"Nothing was installed: it takes at least {needs}. Review and sign about {more}.")
    elif done.more_cases:
        lines.append(f"Nothing was installed: the gain may be chance. Review and sign about {more}.")
    else:
        lines.append(f"Nothing was installed: adapting brings no clear gain here. Keep {done.started_from}.")
    if done.before and not done.installed and abs(done.before.count_error) > _FAR_OFF:
        lines.append("Its unreviewed counts are far off here, so review each one, and adapt again later.")
    return done.but(text="\n".join([*lines, *(f"Note: {each}." for each in done.notes)]))


def _line(name: str, figures: Figures) -> str:
    off = f"counts {100 * abs(figures.count_error):.0f} % too {'many' if figures.count_error > 0 else 'few'}"
    off = off if abs(figures.count_error) >= 0.005 else "counts the right number"
    return f"  {name}: {off}, F1 {figures.f1:.2f}, {figures.false_alarms_per_mm2:.1f} false alarms per mm²"


def _some(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"
