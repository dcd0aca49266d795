"""`survival`: test a cohort's counts against a reference count and against survival."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mitocount_bridge.cli import options
from mitocount_bridge.cli.output import answer

if TYPE_CHECKING:
    from mitocount.survival import Study


def _columns(*names: str, **settings: Any) -> options.Decorator:
    def split(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name.strip() for value in values for name in value.split(",") if name.strip())

    return click.option(*names, multiple=True, callback=split, metavar="COL,...", **settings)


@click.command()
@click.argument("table", type=options.PATH)
@click.option("--clinical", type=options.PATH, help="A second table, joined to TABLE on the case's id.")
@click.option("--time", metavar="COL", help="Time to the event or to the last follow-up.")
@click.option("--time-unit", type=click.Choice(["years", "months", "days"], False), help="Of --time.")
@click.option("--start", metavar="COL", help="In place of --time: the date of diagnosis or surgery.")
@click.option("--death", metavar="COL", help="The date of death or another event; blank if there was none.")
@click.option("--last-contact", metavar="COL", help="Its date, or the time to it where --time is blank.")
@click.option(
    "--date-order", type=click.Choice(["dmy", "mdy", "ymd"], False), help="If the dates do not show it."
)
@click.option("--event", metavar="COL", help="Such as 1/0, yes/no or dead/alive.")
@click.option("--event-value", "event_values", multiple=True, help="Means an event; others are censored.")
@_columns("--count", "counts", required=True, help="The mitotic count, or several to compare.")
@click.option("--reference", metavar="COL", help="A count or score to agree with, such as the report's.")
@click.option(
    "--reference-is", type=click.Choice(["count", "score"], False), help="If its values do not show it."
)
@click.option(
    "--missing", multiple=True, metavar="[COL=]VALUE", help="A code for a missing value, such as 999."
)
@click.option("--not-missing", multiple=True, metavar="[COL=]VALUE", help="A real value that looks like one.")
@_columns("--covariates", help="Further terms of the multivariate model.")
@_columns("--categorical", help="Columns whose numbers are only names.")
@_columns("--describe", help="Further columns for the breakdown of the cohort.")
@click.option("--include", multiple=True, metavar="RULE", help="Such as 'age<81' or 'type=ductal|lobular'.")
@click.option("--case", metavar="COL", help="The ids, if not headed case, patient, subject or id.")
@click.option("--clinical-case", metavar="COL", help="The ids of the clinical table, if headed otherwise.")
@click.option("--at-years", type=float, default=5, help="When to compare the scores' survival.")
@click.option("--scheme", help="A name or a file.  [default: the case table's, else nottingham]")
@click.option("--area", "area_mm2", type=float, help="The area counted in mm², if not the scheme's own.")
@click.option("--out", type=options.PATH, help="A folder.  [default: TABLE's name and -mitocount]")
@options.as_json
def survival(table: Path, clinical: Path | None, out: Path | None, as_json: bool, **choices: Any) -> None:
    """Test counts against survival and the original reports.

    TABLE is CSV or Excel, with a row for each case.
    Follow-up is --time and --event, or the dates --start, --death and --last-contact. Without it, the
    counts are only compared with --reference.
    """
    from mitocount.base.documents import validating
    from mitocount.survival import Plan, analyse, read_cohort, write_report

    with validating("survival"):
        plan = Plan(**choices)
    cohort = read_cohort(table, plan, clinical)
    study = analyse(cohort)
    page = write_report(cohort, study, out or Path(f"{table.stem}-mitocount"))
    data = study.model_dump(mode="json")
    first = data["counts"][plan.counts[0]]
    terms = {kind: (first[kind] or {}).get("terms", {}) for kind in ("univariate", "multivariate")}
    answer(as_json, {"report": str(page), **terms, **data}, f"{_summary(study)}\nReport: {page}")


def _summary(study: "Study") -> str:
    from mitocount.survival import wording

    events = f" with {study.events} events" if study.events else ""
    lines = [
        f"{study.cases} cases{events}; {len(study.left_out)} left out.",
        *(f"  {step.criterion}: {step.excluded} left out" for step in study.inclusion if step.excluded),
        *([f"{study.event_coding}."] if study.event_coding else []),
        f"Scheme: {study.scheme.describe()}.",
    ]
    for name, findings in study.counts.items():
        if agreed := findings.agreement:
            measures = {
                "Spearman": agreed.spearman,
                "Pearson": agreed.pearson,
                "Kappa of the scores": agreed.kappa,
            }
            measures["Mean difference"] = agreed.bland_altman.bias if agreed.bland_altman else None
            lines.append(f"\nAgreement (95% CI) of {name} with {study.plan.reference}:")
            lines += [f"  {title:19}  {wording.interval(each)}" for title, each in measures.items() if each]
        if model := findings.multivariate:
            width = max(map(len, model.terms))
            lines.append(f"\nMultivariate hazard ratios (95% CI) with {name}, on {model.cases} cases:")
            lines += [
                f"  {term:{width}}  {wording.hazard_ratio(found):24} {wording.p_is(found.p)}"
                for term, found in model.terms.items()
            ]
    return "\n".join([*lines, "", *(f"Note: {notice}" for notice in study.notices)])


COMMANDS = [survival]
