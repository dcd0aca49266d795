"""What the server and its clients say to each other. The OpenAPI document is made from these."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from mitocount.annotations.regions import Outline
from mitocount.base.documents import Record
from mitocount.base.frames import PixelSize
from mitocount.figures.figure import Figure, Verdict
from mitocount.hotspots.settings import SearchSettings
from mitocount.results.result import Bounds, Result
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


class OutlineRequest(Record):
    objects: Objects
    selected: tuple[str, ...] = Field((), description="Ids of areas to count in, whatever their class")
    tumor_classes: tuple[str, ...] = ()


class OutlineReply(Record):
    outline: Outline | None


class JobRequest(Record):
    source: Literal["path", "upload", "tiles"]
    path: Text | None = Field(None, description="As the client knows it")
    name: Text | None = Field(None, description="For the result; by default the path's name, else 'slide'")
    upload_bytes: int | None = Field(None, gt=0, le=MAX_UPLOAD_BYTES)
    upload_suffix: str = Field(".tif", pattern=r"^\.[A-Za-z0-9]{1,8}$")
    size_px: tuple[Side, Side] | None = Field(None, description="The job fails if the server's frame differs")
    pixel_size: PixelSize | None = None
    outline: Outline | None = None
    scheme: Text | Scheme = "nottingham"
    search: SearchSettings = SearchSettings()
    model: Text | None = None
    background: bool = False
    earlier: Result | None = Field(
        None, description="Its verdicts, and its detections if they hold, carry over"
    )
    as_stored: bool = Field(
        False, description="Detect nothing. The result is `earlier`, whatever model made it, for its report"
    )

    @model_validator(mode="after")
    def _has_what_its_source_needs(self) -> Self:
        needs = {"path": ["path"], "upload": ["upload_bytes"], "tiles": ["size_px", "pixel_size"]}[
            self.source
        ]
        if any(getattr(self, name) is None for name in needs):
            raise ValueError(f"source {self.source} needs {' and '.join(needs)}")
        if self.as_stored and not self.earlier:
            raise ValueError("as_stored needs earlier")
        return self

    @property
    def stored(self) -> Result | None:
        """The job's result, if it is to detect nothing."""
        return self.earlier if self.as_stored else None

    def resolved_scheme(self) -> Scheme:
        return named_scheme(self.scheme) if isinstance(self.scheme, str) else self.scheme


class WantedTile(Record):
    """Send the box at `x_um`, `y_um`, at `mpp` µm a pixel, as PNG, BMP or JPEG; white beyond the slide."""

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


class ErrorReply(Record):
    error: Fault


class Job(Record):
    id: str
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


class Judgement(Record):
    verdicts: dict[str, Verdict | None] = Field(
        default_factory=dict, description="By figure id; null takes one back"
    )
    added_px: tuple[tuple[float, float], ...] = Field((), max_length=100_000)
    outline: Outline | None = None
    submit_as: str | None = Field(None, description="The reviewer's name, to submit")


class ReviewRequest(Judgement):
    revision: int = Field(ge=0, description="The one that the reviewer was looking at")


class StoredReviewRequest(Judgement):
    result: Result


class ReviewReply(Record):
    job: Job = Field(description="It runs again if a new outline reaches unscanned tissue")
    count: int | None
    count_range: tuple[int, int] | None
    area_mm2: float
    score: int | None
    withheld: Withheld | None
    status: Literal["unreviewed", "reviewed"]
    hotspot: Hotspot
    bounds: Bounds
    next_figures: tuple[Figure, ...]


class SyncRequest(Record):
    result: Result
    objects: Objects
    submit_as: str | None = None


class SyncReply(Record):
    result: Result
    summary: str
    standing: str
    order: tuple[str, ...]
    remove: tuple[str, ...]
    add: tuple[dict[str, Any], ...]
    change: tuple[dict[str, Any], ...]
    tour_px: tuple[tuple[float, float], ...] = Field(
        description="Centres of high-power views over the hotspot"
    )
    tour_view_um: tuple[float, float]


class Health(Record):
    status: Literal["ok"] = "ok"
    api_version: int = API_VERSION


class About(Record):
    version: str
    models: tuple[str, ...] = Field(description="The default comes first")
    schemes: dict[str, str]
    methods: tuple[str, ...]
    reads_paths: bool
