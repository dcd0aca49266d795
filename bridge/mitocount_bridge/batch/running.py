"""A batch from start to end: find the jobs, skip those that are done, count the rest, write the tables."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from mitocount.api import search_settings
from mitocount.base.documents import validating
from mitocount.base.errors import MitocountError
from mitocount.base.files import write_files
from mitocount.base.frames import PixelSize
from mitocount.base.progress import Progress, silent
from mitocount.models.folder import BUNDLED_NAME, Model, installed_models, load_model
from mitocount.results.result import VERSION
from mitocount.results.tables import Counted, case_table, check_replaceable, slide_table
from mitocount.scoring.schemes import Scheme, load_scheme
from mitocount_bridge.batch.cluster import Outcome, connect, run_jobs
from mitocount_bridge.batch.jobs import SLIDES_FOLDER, CohortSettings, Setup, SlideJob
from mitocount_bridge.batch.receipts import valid_receipt
from mitocount_bridge.batch.sources import case_ids, read_jobs


@dataclass(frozen=True)
class Batch:
    slides: list[Counted]
    jobs: list[SlideJob]
    skipped: int  # done before
    scheme: Scheme
    slide_table: Path
    case_table: Path

    @property
    def failures(self) -> dict[str, MitocountError]:
        return {each.name: each.outcome for each in self.slides if isinstance(each.outcome, MitocountError)}


def run_batch(
    source: str | Path,
    out: str | Path,
    *,
    methods: Sequence[str] = (),
    outlines: str | Path | None = None,
    tumor_classes: Collection[str] = (),
    mpp: float | PixelSize | None = None,
    scheme: str | Path | Scheme = "nottingham",
    area_mm2: float | None = None,
    model: str | Path | Model | None = None,
    device: str | None = None,
    scheduler: str | None = None,
    workers: int = 1,
    wait_s: float = 600,
    progress: Progress = silent,
    **search: object,
) -> Batch:
    """Count a folder, a QuPath project or a manifest. A slide's failure is in the answer, not raised.

    `mpp` serves every slide that has none in a manifest. `search` takes `overlap`, `pool`
    and `runners_up`. Workers are new processes, so a script calls this under `if __name__ == "__main__"`.
    """
    out, model = Path(out).resolve(), load_model(model)
    with validating("the batch options"):
        recipe = CohortSettings(
            version=VERSION,
            model_sha256=model.sha256,
            scheme=load_scheme(scheme, area_mm2),
            search=search_settings(**search, method=methods[0] if methods else None),
            methods=tuple(dict.fromkeys(methods)),
            tumor_classes=tuple(tumor_classes),
        )
    is_bundled = model.folder == installed_models()[BUNDLED_NAME]
    setup = Setup(recipe, out, None if is_bundled else model.folder.resolve(), device)
    tables = out / "slides.csv", out / "cases.csv"
    for path in tables:
        check_replaceable(path)
    pixel_size = None if mpp is None else PixelSize.given(mpp)
    jobs = read_jobs(
        Path(source), out, Path(outlines) if outlines else None, pixel_size, tumor_classes, progress
    )

    with _alone_in(out):
        outcomes = _already_known(jobs, setup, progress)
        skipped = sum(not isinstance(each, MitocountError) for each in outcomes.values())
        if left := [job for job in jobs if job.name not in outcomes]:

            def tick() -> None:
                progress(f"Counting {len(left)} slides", len(left) - len(jobs) + len(outcomes), len(left))

            with connect(scheduler, min(workers, len(left))) as client:
                for job, outcome in run_jobs(client, left, setup, wait_s, tick):
                    outcomes[job.name] = outcome
                    tick()
        cases = zip(jobs, case_ids(jobs), strict=True)
        slides = [_counted(job, case, outcomes[job.name]) for job, case in cases]
        texts = slide_table(slides, recipe.methods), case_table(slides, recipe.methods)
        for path in tables:
            check_replaceable(path)  # a run can take days, in which someone adds columns
        write_files(dict(zip(tables, texts, strict=True)))
    return Batch(slides, jobs, skipped, recipe.scheme, *tables)


def _counted(job: SlideJob, case: str, outcome: Outcome) -> Counted:
    if isinstance(outcome, MitocountError):
        return Counted(job.name, case, job.folder(Path()), outcome)
    return Counted(job.name, case, job.folder(Path()), outcome.summary, outcome.by_method)


def _already_known(jobs: list[SlideJob], setup: Setup, progress: Progress) -> dict[str, Outcome]:
    outcomes: dict[str, Outcome] = {}
    for done, job in enumerate(jobs):
        progress("Looking for earlier results", done, len(jobs))
        try:
            if outcome := job.fault or valid_receipt(job, setup):
                outcomes[job.name] = outcome
        except MitocountError as error:
            outcomes[job.name] = error
    return outcomes


@contextmanager
def _alone_in(out: Path) -> Iterator[None]:
    try:
        (out / SLIDES_FOLDER).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise MitocountError(out, f"it cannot be made ({error.strerror})", "Choose another --out") from error
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(out / ".batch.lock", timeout=0, mode=0o666))
        except Timeout as error:
            raise MitocountError(out, "another batch is writing it", "Wait, or change --out") from error
        except (OSError, NotImplementedError):
            pass  # many clusters' file systems have no locks
        yield
