"""A batch from start to end: find the jobs, skip those that are done, count the rest, write the tables."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from mitocount.annotations.roles import ClassRoles, given_roles
from mitocount.base.documents import validating
from mitocount.base.errors import MitocountError
from mitocount.base.frames import PixelSize
from mitocount.base.progress import Progress, silent
from mitocount.base.text import listed
from mitocount.models.folder import BUNDLED_NAME, Model, installed_models, load_model
from mitocount.results.entries import Counted
from mitocount.results.folder import stored_in
from mitocount.results.recounting import Wishes, choices
from mitocount.results.result import VERSION
from mitocount.results.tables import check_replaceable
from mitocount_bridge.batch.jobs import SLIDES_FOLDER, CohortSettings, Setup, SlideJob
from mitocount_bridge.batch.moved import unclaimed_reviews
from mitocount_bridge.batch.receipts import Outcome, Receipt, inputs_of, stored_receipt, vouches
from mitocount_bridge.batch.sources import Given, case_ids, read_jobs
from mitocount_bridge.projects.cases import Cases
from mitocount_bridge.projects.cohort import Scored, in_case, wishes_for_many
from mitocount_bridge.projects.tables import TABLES, write_cohort


@dataclass(frozen=True)
class Batch:
    slides: list[Counted]
    jobs: list[SlideJob]
    skipped: int  # their results are as they were
    notes: list[str]  # on what the source holds and the batch did not use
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
    cases: Cases = None,
    tumor_classes: Collection[str] = (),
    class_roles: ClassRoles = None,
    mpp: float | PixelSize | None = None,
    override_mpp: bool = False,
    model: str | Path | Model | None = None,
    device: str | None = None,
    scheduler: str | None = None,
    workers: int = 1,
    wait_s: float = 600,
    progress: Progress = silent,
    **options: object,
) -> Batch:
    """Count a folder, a QuPath project or a manifest. A slide's failure is in the answer, not raised.

    `mpp` is for slides that state no usable pixel size. `options`, such as `scheme` and `amend`, are as for
    `mitocount.count`. Workers are new processes, so a script calls this under `if __name__ == "__main__"`.
    """
    out, loaded = Path(out).resolve(), load_model(model)
    place = BUNDLED_NAME if loaded.folder == installed_models()[BUNDLED_NAME] else loaded.folder.resolve()
    first = {"method": methods[0]} if methods else {}
    wishes = wishes_for_many(**options | first, model=loaded.config.name if model else None)
    choices(wishes.but(area_mm2=wishes.scheme and wishes.area_mm2), None)  # its faults are no slide's
    with validating("the batch options"):
        settings = CohortSettings(
            version=VERSION,
            model_sha256=loaded.sha256,
            methods=tuple(dict.fromkeys(methods)),
            class_roles=given_roles(class_roles, tumor_classes),
        )
    for name in TABLES:
        check_replaceable(out / name)
    pixel_size = None if mpp is None else PixelSize.given(mpp)
    given = Given(
        Path(outlines) if outlines else None, cases, pixel_size, override_mpp, settings.class_roles, wishes
    )
    jobs, notes = read_jobs(Path(source), out, given, progress)

    with _alone_in(out):
        unclaimed, last = tuple(unclaimed_reviews(jobs, out)), {}
        setup = Setup(settings, out, place if model else None, device, unclaimed)
        for done, job in enumerate(jobs):
            progress("Looking for earlier results", done, len(jobs))
            if (receipt := stored_receipt(job.folder(out))) and vouches(receipt, job.folder(out)):
                last[job.name] = receipt
        jobs = _with_wishes(jobs, wishes, last, out)
        outcomes = _already_known(jobs, last, setup, progress)
        if left := [job for job in jobs if job.name not in outcomes]:
            # Only now, as Dask is slow to import and sets up logging of its own.
            from mitocount_bridge.batch.cluster import connect, run_jobs

            def tick() -> None:
                progress(f"Counting {len(left)} slides", len(left) - len(jobs) + len(outcomes), len(left))

            with connect(scheduler, min(workers, len(left))) as client:
                for job, outcome in run_jobs(client, left, setup, wait_s, tick):
                    outcomes[job.name] = outcome
                    tick()
        slides, skipped = [], 0
        for job, case in zip(jobs, case_ids(jobs), strict=True):
            if isinstance(outcome := outcomes[job.name], Receipt):
                skipped += job.name in last and last[job.name].result_sha256 == outcome.result_sha256
            entry = outcome.entry if isinstance(outcome, Receipt) else outcome
            slides.append(Counted(job.name, case, job.folder(Path()), entry))
        tables = write_cohort(slides, out, settings.methods, has_reports=True)
    if left_over := [f"{SLIDES_FOLDER}/{folder.name}" for folder, _ in unclaimed if folder.exists()]:
        notes.append(
            f"Reviews of no slide and outline of this batch, so not in its tables: {listed(left_over)}"
        )
    return Batch(slides, jobs, skipped, notes, *tables)


def _with_wishes(jobs: list[SlideJob], wishes: Wishes, last: dict[str, Receipt], out: Path) -> list[SlideJob]:
    def scored(job: SlideJob) -> Scored | None:
        if job.project and job.project.scored:
            return job.project.scored
        if receipt := last.get(job.name):
            return Scored(receipt.entry.brief.scheme, receipt.entry.brief.submission is not None)
        with suppress(MitocountError):  # its worker will say so
            return Scored.of(stored_in(job.folder(out)))
        return None

    cases: dict[str | None, dict[str, Scored | None]] = defaultdict(dict)
    for job in filter(lambda each: each.case, jobs):
        cases[job.case][job.name] = scored(job)
    ready = []
    for job in jobs:
        of_case, remembered = cases[job.case], job.project.case_scheme if job.project else None
        own = in_case(wishes, job.case, of_case.get(job.name), of_case.values(), remembered)
        ready.append(replace(job, wishes=own))
    return ready


def _already_known(
    jobs: list[SlideJob], last: dict[str, Receipt], setup: Setup, progress: Progress
) -> dict[str, Outcome]:
    outcomes: dict[str, Outcome] = {}
    for done, job in enumerate(jobs):
        progress("Looking for changes", done, len(jobs))
        try:
            if job.fault:
                outcomes[job.name] = job.fault
            elif (inputs := inputs_of(job, setup)) and job.name in last and last[job.name].inputs == inputs:
                outcomes[job.name] = last[job.name]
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
