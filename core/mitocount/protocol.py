"""What the server and its clients say to each other. The OpenAPI document is made from these."""

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from mitocount.annotations.regions import Outline
from mitocount.annotations.roles import Role
from mitocount.base.documents import Record
from mitocount.base.frames import MppRule, PixelSize
from mitocount.figures.figure import Figure, Verdict
from mitocount.hotspots.settings import Method
from mitocount.results.recounting import Wishes
from mitocount.results.result import CaseName, Result
from mitocount.results.standing import Bounds
from mitocount.results.worklist import CaseRow, CaseSlide
from mitocount.review.verdicts import Judgement
from mitocount.review.view import View
from mitocount.scoring.schemes import Scheme, named_scheme
from mitocount.scoring.tally import Hotspot, Withheld

API_VERSION = 1
MAX_JSON_BYTES = 128 * 2**20
MAX_TILE_BYTES = 32 * 2**20
MAX_OVERVIEW_BYTES = 512 * 2**20
MAX_UPLOAD_BYTES = 64 * 2**30
OVERVIEW = "overview"

State = Literal["waiting", "queued", "running", "done", "failed", "cancelled"]
Side = Annotated[int, Field(gt=0, le=10**7)]
Text = Annotated[str, Field(min_length=1, max_length=1000, pattern=r"^[^\x00]*$")]
Objects = Annotated[Any, Field(description="QuPath's objects, as GeoJSON")]
ClassRoles = Annotated[dict[str, Role], Field(description="What the classes that we do not know mean")]


class OutlineRequest(Record):
    objects: Objects
    selected: tuple[str, ...] = Field((), description="Ids of areas to count in, whatever their class")
    tumor_classes: tuple[str, ...] = ()
    class_roles: ClassRoles | None = None


class OutlineReply(Record):
    outline: Outline | None


class SearchWishes(Record):
    model_config = ConfigDict(from_attributes=True)

    method: Method | None = None
    overlap: float | None = None
    pool: bool | None = None
    runners_up: int | None = None


class Pixels(Record):
    """Where a job's slide is, and its frame."""

    source: Literal["path", "upload", "tiles"]
    path: Text | None = Field(None, description="As the client knows it")
    name: Text | None = Field(None, description="For the result; by default the path's name, else 'slide'")
    upload_bytes: int | None = Field(None, gt=0, le=MAX_UPLOAD_BYTES)
    upload_suffix: str = Field(".tif", pattern=r"^\.[A-Za-z0-9]{1,8}$")
    upload_member: Text | None = Field(
        None, description="The upload is an uncompressed ZIP, and this file or folder in it is the slide"
    )
    size_px: tuple[Side, Side] | None = Field(None, description="The job fails if the server's frame differs")
    pixel_size: PixelSize | None = None
    mpp_rule: MppRule = Field(
        "agree", description="Where the slide states a pixel size: `fill` leaves it, `override` replaces it"
    )


class JobRequest(Pixels):
    """Give only what the user chose. The rest stays as `earlier` has it, or takes the default."""

    outline: Outline | None = None
    outline_beside: bool = Field(False, description="Use the outline or mask that lies beside `path`, if any")
    class_roles: ClassRoles | None = Field(None, description="For `outline_beside`")
    whole_tissue: bool = Field(False, description="Drop the outline of `earlier`")
    all_tumor: bool | None = Field(None, description="Tissue with no outline is all tumour")
    scheme: Text | Scheme | None = None
    area_mm2: float | None = None
    search: SearchWishes = SearchWishes()
    model: Text | None = None
    case: CaseName | None = None
    background: bool = False
    earlier: Result | None = Field(
        None, description="Its settings and verdicts, and its detections if they hold, carry over"
    )
    on_signed: Literal["refuse", "keep", "amend"] = Field(
        "refuse", description="If `earlier` is signed and would change"
    )
    as_stored: bool = Field(
        False, description="Detect nothing. The result is `earlier`, whatever model made it, for its report"
    )
    for_adapting: bool = Field(False, description="With `as_stored`: want the tiles that /adapt reads")

    @model_validator(mode="after")
    def _has_what_its_source_needs(self) -> Self:
        needs = {"path": ["path"], "upload": ["upload_bytes"], "tiles": ["size_px", "pixel_size"]}[
            self.source
        ]
        if any(getattr(self, name) is None for name in needs):
            raise ValueError(f"source {self.source} needs {' and '.join(needs)}")
        if self.as_stored and not self.earlier:
            raise ValueError("as_stored needs earlier")
        if self.outline_beside and (self.source != "path" or self.outline):
            raise ValueError("outline_beside needs a path, and no outline")
        return self

    @classmethod
    def of(cls, pixels: Pixels, wishes: Wishes, earlier: Result | None) -> Self:
        given = {name: value for name, value in wishes if name not in SearchWishes.model_fields}
        where = {name: getattr(pixels, name) for name in Pixels.model_fields}
        return cls(**where, **given, search=SearchWishes.model_validate(wishes), earlier=earlier)

    @property
    def wishes(self) -> Wishes:
        given = {name: value for name, value in (*self, *self.search) if name in Wishes.model_fields}
        scheme = named_scheme(self.scheme) if isinstance(self.scheme, str) else self.scheme
        return Wishes.model_construct(**{**given, "scheme": scheme})

    @property
    def stored(self) -> Result | None:
        """The job's result, if it is to detect nothing."""
        return self.earlier if self.as_stored else None


class WantedTile(Record):
    """Send the box at `x_um`, `y_um`, at `mpp` µm a pixel, without loss; white beyond the slide."""

    name: str
    x_um: float
    y_um: float
    mpp: float
    width: int
    height: int


class Fault(Record):
    code: str
    subject: str
    cause: str
    remedy: str
    labels: tuple[str, ...] = Field(
        (), exclude_if=lambda labels: not labels, description="For unknown_class: those that need a role"
    )


class ErrorReply(Record):
    error: Fault


class Job(Record):
    id: str
    name: str = Field("", description="The slide's")
    state: State
    background: bool
    created: float = Field(description="Unix time")
    done: int
    total: int
    seconds_left: float | None
    revision: int = Field(description="Of the result; 0 while there is none")
    error: Fault | None
    wanted: tuple[WantedTile, ...] = ()


class JobList(Record):
    jobs: tuple[Job, ...]


class ReviewRequest(Judgement):
    revision: int = Field(ge=0, description="The one that the reviewer was looking at")


class StoredReviewRequest(Judgement):
    result: Result


class ReviewReply(Record):
    """Of the reading in hand, which during a second reading is that one."""

    job: Job = Field(description="It runs again if a new outline reaches unscanned tissue")
    view: View = Field(description="All that a review window shows, with the next page")
    count: int | None
    at_least: bool
    count_range: tuple[int, int] | None = Field(description="Only of a review that version 0.2.0 signed")
    area_mm2: float
    score: int | None
    withheld: Withheld | None
    status: Literal["unreviewed", "reviewed"]
    hotspot: Hotspot
    bounds: Bounds
    next_figures: tuple[Figure, ...]


class SyncRequest(Judgement):
    result: Result
    objects: Objects
    class_roles: ClassRoles | None = None
    restore: bool = Field(False, description="Put the objects' classes back as the result has them")


class VerdictsRequest(Record):
    verdicts: dict[str, Verdict | None] = Field(description="By figure id; null takes one back")


class HeldReply(Record):
    """Remove first, then add. A change sets a figure's class and measurements."""

    key: str = Field(description="The server holds the new result under it for a while")
    view: View
    remove: tuple[str, ...]
    add: tuple[dict[str, Any], ...]
    change: tuple[dict[str, Any], ...]


class SyncReply(HeldReply):
    result: Result
    summary: str
    sentence: str = Field(description="For the laboratory's system")


class Density(Record):
    png: str = Field(description="Base64. It is clear where there are no mitoses.")
    box_px: tuple[float, float, float, float] = Field(description="Its x, y, width and height on the slide")
    peak_per_mm2: float


class BriefRequest(Record):
    result: Result
    objects: Objects = None
    class_roles: ClassRoles | None = None


class ListedSlide(CaseSlide):
    job: str | None = Field(None, description="A job's id, in place of `brief`")


class CasesRequest(Record):
    slides: tuple[ListedSlide, ...] = Field(max_length=100_000)


class CasesReply(Record):
    cases: tuple[CaseRow, ...]
    next_case: str | None = Field(description="The first that is not signed in full")


class AdaptRequest(Record):
    jobs: tuple[str, ...] = Field(min_length=1, max_length=1000, description="Those of the signed slides")
    name: str | None = Field(None, pattern=r"^\w[\w.-]{0,63}$", description="For the new model")
    model: Text | None = Field(None, description="The one to start from")


class AdaptReply(Record):
    installed: bool = Field(description="Only if it is better on cases that it did not learn from")
    model: str | None
    text: str


class Health(Record):
    status: Literal["ok"] = "ok"
    api_version: int = API_VERSION


class About(Record):
    version: str
    models: tuple[str, ...] = Field(description="The default comes first")
    schemes: dict[str, str]
    methods: tuple[str, ...]
    reads_paths: bool
    menu_version: int = Field(2, description="Of the QuPath menu that this server works with")
