"""How a hotspot is looked for."""

from typing import Literal

from pydantic import Field

from mitocount.base.documents import Record

Method = Literal["field", "window", "grid", "hull"]


class SearchSettings(Record):
    method: Method | None = None  # field where a region is known, else window
    overlap: float = Field(0.25, ge=0, le=0.95)  # of neighbouring grid windows
    pool: bool = False  # let one hotspot span separate pieces of tissue
    runners_up: int = Field(2, ge=0, le=20)
