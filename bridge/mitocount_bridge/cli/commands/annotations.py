"""Converting annotation files, and comparing and merging annotators."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from mitocount.base.errors import MitocountError
from mitocount_bridge.cli import options
from mitocount_bridge.cli.output import answer, progress_bar

if TYPE_CHECKING:
    from mitocount.agreement.study import AnnotatorStudy
    from mitocount.annotations.model import SlideFrame
    from mitocount.annotations.writing import Draft

_frame = options.together(
    click.option("--mpp", type=float, help="Pixel size in µm, unless a slide or a project gives it."),
    click.option(
        "--slide",
        type=options.PATH,
        help="The annotated slide. It gives the pixel size, the origin and the scale of a mask.",
    ),
    options.override_mpp,
)
_annotators = options.together(
    click.argument("sources", metavar="A B...", nargs=-1, required=True, type=options.PATH),
    _frame,
    click.option("--radius", "radius_um", default=7.5, help="Marks within so many µm are on one cell."),
    click.option("--class", "classes", multiple=True, help="A class to compare, if not Mitosis."),
    click.option(
        "--class-column", metavar="NAME", help="The column that says which points are mitoses, or none."
    ),
    click.option(
        "--annotator", "names", multiple=True, help="A name for each input, or whose votes to take from one."
    ),
    click.option(
        "--missing",
        type=click.Choice(["skip", "empty"]),
        help="Leave out a slide that someone has nothing for, or count it as 0.",
    ),
)


def _frame_of(slide: Path | None, mpp: float | None, override_mpp: bool) -> "SlideFrame | None":
    if slide is None:
        return None
    from mitocount.slides.opening import open_slide

    with open_slide(slide, mpp, mpp_rule="override" if override_mpp else "agree") as opened:
        return opened


def _study(
    sources: Sequence[Path], slide: Path | None, mpp: float | None, override_mpp: bool, **choices: Any
) -> "AnnotatorStudy":
    from mitocount_bridge.projects.reading import open_study

    frame = _frame_of(slide, mpp, override_mpp)
    placing = {"mpp": frame.pixel_size, "offset_px": frame.offset_px} if frame else {"mpp": mpp}
    study = open_study(sources, **placing, **choices)
    if slide and len(study.slides) > 1:
        raise MitocountError("--slide", f"the inputs cover {len(study.slides)} slides", "Give --mpp instead")
    return study


def with_notes(text: str, notes: Sequence[str], most: int = 20) -> str:
    more = [f"and {len(notes) - most:,} more, which --json lists"] if len(notes) > most else []
    return "\n".join([text, *(f"Note: {note}" for note in [*notes[:most], *more])])


def places(files: Sequence[Path]) -> str:
    return " and ".join(map(str, files)) if 0 < len(files) < 3 else f"{len(files):,} files"


def show_draft(draft: "Draft", as_json: bool) -> None:
    data = {"objects": draft.objects, "files": list(map(str, draft.files)), "notes": draft.notes}
    answer(
        as_json,
        data,
        with_notes(f"Objects written to {places([*draft.files])}: {draft.objects:,}", draft.notes),
    )


@click.command()
@click.argument("source", metavar="IN", type=options.PATH)
@click.argument("out", type=options.PATH)
@_frame
@click.option("--image", help="Take this image from a file of many.")
@click.option("--boxes", "figures", flag_value="boxes", help="Turn points into boxes.")
@click.option("--centroids", "figures", flag_value="centroids", help="Turn classed boxes into points.")
@click.option("--box-um", default=16.0, help="A box's side in µm.")
@options.as_json
def convert(
    source: Path,
    out: Path,
    mpp: float | None,
    slide: Path | None,
    override_mpp: bool,
    image: str | None,
    figures: Literal["boxes", "centroids"] | None,
    box_um: float,
    as_json: bool,
) -> None:
    """Convert annotations, and name whatever OUT cannot hold.

    OUT ends in .geojson (QuPath), .xml (ASAP), .csv or .tsv (points), .json (COCO) or .midog.json.
    IN may also come from ImageScope, HALO, NDP.view, HistomicsUI, SlideRunner or Excel, or be a mask.
    With {image} in OUT, each image gets a file.
    """
    from mitocount.annotations.convert import convert as run

    frame = _frame_of(slide, mpp, override_mpp)
    draft = run(source, out, image=image, figures=figures, box_um=box_um, mpp=mpp, slide=frame)
    show_draft(draft, as_json)


@click.command()
@_annotators
@options.scheme
@click.option("--out", type=options.PATH, help="Also write the table by slide as CSV.")
@options.as_json
def agree(
    radius_um: float, scheme: str, area_mm2: float | None, out: Path | None, as_json: bool, **inputs: Any
) -> None:
    """Show how far annotators agree on cells and on scores.

    Each of A and B is one person's file, folder of files or QuPath project. One SlideRunner or MIDOG file
    alone is split by its votes.
    """
    from mitocount.agreement import measures, wording
    from mitocount.annotations.convert import save
    from mitocount.annotations.writing import Draft

    if out and out.suffix.lower() != ".csv":
        raise MitocountError(out, "the table is CSV", "Give --out a name that ends in .csv")
    study = _study(**inputs)
    with progress_bar() as progress:
        found = measures.agree(
            study, radius_um=radius_um, scheme=scheme, area_mm2=area_mm2, progress=progress
        )
    if out:
        save(Draft({out: wording.format_agreement(found)}), study.files)
    answer(as_json, found.model_dump(mode="json"), with_notes(wording.summary(found), found.notes))


@click.command()
@_annotators
@click.option(
    "--out",
    type=options.PATH,
    required=True,
    help="The file for the kept points, or a name with {image} for a file each.",
)
@click.option(
    "--disputed", type=options.PATH, help="The points that not all marked.  [default: beside --out]"
)
@click.option(
    "--keep",
    type=click.Choice(["all", "majority", "union"]),
    default="all",
    help="Who must agree. An arbiter's votes count toward a majority.",
)
@options.as_json
def merge(
    radius_um: float, out: Path, disputed: Path | None, keep: Any, as_json: bool, **inputs: Any
) -> None:
    """Keep the points that annotators agree on.

    The disputed ones are set aside for review. Each of A and B is one person's file, folder of files or
    QuPath project.
    """
    from mitocount.agreement import merging

    merged = merging.merge(_study(**inputs), out, disputed_out=disputed, keep=keep, radius_um=radius_um)
    marked = ", ".join(
        f"{count:,} by {name}" for name, count in zip(merged.annotators, merged.counts, strict=True)
    )
    lines = (
        f"Marked: {marked}\nAgreed: {merged.agreed:,}\nKept: {merged.kept:,}\nDisputed: {merged.disputed:,}"
        f"\nLook-alikes, kept as Not mitosis: {merged.look_alikes:,}"
    )
    answer(
        as_json,
        merged.model_dump(mode="json"),
        with_notes(f"{lines}\nWritten to {places(merged.files)}", merged.notes),
    )


COMMANDS = [convert, agree, merge]
