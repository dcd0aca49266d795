"""An agreement as text and as a table."""

from mitocount.agreement.measures import Agreement, HotspotCount, Pair
from mitocount.base.text import aligned
from mitocount.tables.table import format_table


def _decimals(value: float | None, places: int = 2) -> str:
    return "-" if value is None else f"{value:.{places}f}"


def _table_one(agreement: Agreement) -> list[list[object]]:
    names = agreement.annotators
    rows: list[list[object]] = [["Slide", *names, "Agreed", *(f"% of {name}" for name in names)]]
    rows += [[s.slide, *s.counts, s.agreed, *map(_decimals, s.percent)] for s in agreement.slides]
    if len(agreement.slides) > 1:
        rows.append(["Total", *agreement.counts, agreement.agreed, *map(_decimals, agreement.percent)])
        rows.append(["Average", *[""] * (len(names) + 1), *map(_decimals, agreement.average_percent)])
    return rows


def _hotspots(agreement: Agreement) -> list[list[HotspotCount]]:
    return [[*each.hotspots, each.hotspot_agreed, each.hotspot_union] for each in agreement.slides]


def _pair_text(pair: Pair) -> str:
    text = f"{' and '.join(pair.annotators)}: F1 {_decimals(pair.f1, 3)}"
    if pair.both_judged is None:
        return f"{text}; no kappa, which needs cells that each marked as not a mitosis"
    cells = f"{pair.disagreed:,} of the {pair.both_judged:,} cells that both judged"
    return f"{text}; kappa {_decimals(pair.kappa, 3)}, disagreeing on {cells}"


def summary(agreement: Agreement) -> str:
    hotspots: list[list[object]] = [["Slide", *agreement.annotators, "Agreed", "Union"]]
    hotspots += [
        [slide.slide, *(f"{each.count} ({each.score})" for each in row)]
        for slide, row in zip(agreement.slides, _hotspots(agreement), strict=True)
    ]
    differing = sum(len({each.score for each in slide.hotspots}) > 1 for slide in agreement.slides)
    parts = [
        f"Mitoses, agreed within {agreement.radius_um:g} µm\n{aligned(_table_one(agreement))}",
        "\n".join(map(_pair_text, agreement.pairs)),
        f"Hotspot count (score), by {agreement.scheme.describe()}\n{aligned(hotspots)}",
        f"The annotators' scores differ on {differing} of {len(agreement.slides)} slides.",
    ]
    return "\n\n".join(parts)


def format_agreement(agreement: Agreement) -> str:
    """Table 1 with the hotspots beside it, as CSV."""
    header, *rows = [["" if cell == "-" else cell for cell in row] for row in _table_one(agreement)]
    whose = [*agreement.annotators, "agreed", "union"]
    header += [f"Hotspot {what}, {name}" for name in whose for what in ("count", "score")]
    for row, hotspots in zip(rows, _hotspots(agreement), strict=False):
        row += [number for each in hotspots for number in (each.count, each.score)]
    return format_table(list(map(str, header)), [row + [""] * (len(header) - len(row)) for row in rows])
