"""The base of everything that is stored as JSON."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from mitocount.base.errors import MitocountError
from mitocount.base.files import reading


class Record(BaseModel):
    """An immutable value. Unknown keys are refused, since dropping them would lose data."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Document(Record):
    """A record that is stored, and so carries the version of its format."""

    NEWEST: ClassVar[int] = 1
    format_version: int = Field(1, ge=1)

    @model_validator(mode="before")
    @classmethod
    def _refuse_newer(cls, data: Any) -> Any:
        version = data.get("format_version") if isinstance(data, dict) else None
        # Pydantic would take 2.0 and "2" for 2.
        if isinstance(version, int | float | str) and float(str(version)) > cls.NEWEST:
            raise ValueError(f"format version {version} needs a newer mitocount; this one reads {cls.NEWEST}")
        return data

    @classmethod
    def load(cls, path: str | Path) -> Self:
        with validating(path):
            return cls.model_validate(read_json(Path(path)))


def read_json(path: Path) -> Any:
    try:
        with reading(path):
            content = path.read_bytes()
            document = json.loads(content, object_pairs_hook=_one_value_each)
            if re.search(rb"\\u[dD][89a-fA-F]", content):
                json.dumps(document, ensure_ascii=False).encode()  # half an emoji could never be saved
            return document
    except (ValueError, RecursionError) as error:
        raise MitocountError(
            path, f"it is not valid JSON ({error})", "Correct it, or export it again"
        ) from error


def _one_value_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON readers keep the last of two values, which would lose a whole list of features."""
    if len(read := dict(pairs)) < len(pairs):
        for key, value in pairs:
            if value is not read[key] and value != read[key]:
                raise ValueError(f"the key {key[:40]!r} has two values")
    return read


@contextmanager
def validating(subject: object) -> Iterator[None]:
    """Turn pydantic's report into one line about its first fault."""
    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(str(part)[:40] for part in fault["loc"])
        message = fault["msg"].removeprefix("Value error, ")
        raise MitocountError(
            subject, f"{where}: {message}" if where else message, "Correct that and try again"
        ) from error
