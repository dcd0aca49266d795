"""Statistics as people read them, the same in the report, the figures and the terminal."""

from mitocount.survival.findings import Estimate, Term


def p_value(p: float | None) -> str:
    return "–" if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"


def p_is(p: float) -> str:
    return f"p {'' if p < 0.001 else '= '}{p_value(p)}"


def interval(estimate: Estimate | None, style: str = "z.2f") -> str:
    if estimate is None:
        return "–"
    return f"{estimate.value:{style}} ({estimate.low:{style}} to {estimate.high:{style}})"


def hazard_ratio(term: Term) -> str:
    # One more mitosis or year changes the hazard by little, which two decimals would hide.
    style = ".3g" if term.high >= 1000 or term.low < 0.01 else ".3f" if term.high - term.low < 0.1 else ".2f"
    return interval(Estimate(value=term.hazard_ratio, low=term.low, high=term.high), style)
