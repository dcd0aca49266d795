"""What the operator decides."""

from dataclasses import dataclass, field
from pathlib import Path

from mitocount.annotations.roles import Role

MAX_OPEN_JOBS = 1000  # for people's jobs, and again for background ones


@dataclass(frozen=True)
class Settings:
    data: Path
    host: str = "127.0.0.1"
    port: int = 8765
    roots: tuple[Path, ...] = ()
    maps: tuple[tuple[str, Path], ...] = ()  # a folder as clients know it, and as this machine does
    watch: tuple[Path, ...] = ()
    mpp: float | None = None  # for watched slides that state no usable pixel size
    class_roles: dict[str, Role] = field(default_factory=dict)  # for the outlines beside watched slides
    settle_seconds: float = 30
    keep_pixels_hours: float = 24
    keep_days: float = 30
    device: str | None = None

    @property
    def slide_roots(self) -> list[Path]:
        return [each.resolve() for each in (*self.roots, *self.watch, *(folder for _, folder in self.maps))]

    def pixels_of(self, job_id: str) -> Path:
        return self.data / "pixels" / job_id
