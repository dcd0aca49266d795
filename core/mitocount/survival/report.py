"""Writing a study's report, figures and tables."""

import re
from pathlib import Path

from mitocount.base.errors import MitocountError
from mitocount.base.files import first_among, write_files
from mitocount.base.pages import data_url, render
from mitocount.survival import wording
from mitocount.survival.cohort import Cohort
from mitocount.survival.findings import Study
from mitocount.survival.plots import draw_figures
from mitocount.survival.sheets import sheets

_FIGURE_FILE = re.compile(r"(kaplan-meier|forest|scatter|bland-altman)-\d-[a-z0-9-]*\.(svg|png)")


def write_report(cohort: Cohort, study: Study, out: str | Path) -> Path:
    """Write the page, `survival.json`, `figures/` and `tables/` into the folder, and return the page."""
    out = Path(out)
    files: dict[Path, str | bytes] = {out / "tables" / f"{n}.csv": text for n, text in sheets(study).items()}
    images: dict[str, dict[str, str]] = {name: {} for name in study.counts}
    for number, (name, findings) in enumerate(study.counts.items(), 1):
        slug = "-".join(re.findall("[a-z0-9]+", name.lower()))[:40]
        for kind, drawn in draw_figures(cohort, name, findings).items():
            files |= {out / "figures" / f"{kind}-{number}-{slug}.{end}": data for end, data in drawn.items()}
            images[name][kind] = data_url("image/svg+xml", drawn["svg"])
    sources = [table.path for table in cohort.inclusion.records.tables]
    page = out / "survival.html"
    files[out / "survival.json"] = study.model_dump_json(indent=1)
    files[page] = render("survival/report.html", study=study, images=images, sources=sources, say=wording)
    if source := first_among(sources, files):
        raise MitocountError(source, "the report would overwrite this table", "Choose another --out")
    write_files(files)
    # A figure of an earlier plan would pass for one of this.
    for path in out.glob("figures/*"):
        if path not in files and _FIGURE_FILE.fullmatch(path.name):
            path.unlink()
    return page
