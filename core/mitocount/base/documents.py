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
from mitocount.base.text import listed

# By pydantic's name for a fault, or by its first word.
_WANTED = {
    "greater_than": "be above {gt}",
    "greater_than_equal": "be at least {ge}",
    "less_than": "be below {lt}",
    "less_than_equal": "be at most {le}",
    "too_short": "hold at least {min_length}",
    "too_long": "hold at most {max_length}",
    "string_too_short": "have {min_length} or more characters",
    "string_too_long": "have at most {max_length} characters",
    "string_pattern_mismatch": "have the form {pattern}",
    "json_invalid": "be valid JSON",
    "finite": "be a finite number",
    "literal": "be {expected}",
    "int": "be a whole number",
    "float": "be a number",
    "bool": "be true or false",
    "string": "be text",
    "path": "be a path",
    **dict.fromkeys(("date", "datetime"), "be a date, such as 2024-01-31"),
    **dict.fromkeys(("list", "tuple", "set", "sequence"), "be a list"),
    **dict.fromkeys(("model", "dict", "mapping"), "be an object with keys and values"),
}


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
    with reading(path):
        return parse_json(path.read_bytes(), path)


def parse_json(content: bytes, subject: object) -> Any:
    try:
        document = json.loads(content, object_pairs_hook=_one_value_each)
        if re.search(rb"\\u[dD][89a-fA-F]", content):
            json.dumps(document, ensure_ascii=False).encode()  # half an emoji could never be saved
    except UnicodeDecodeError as error:
        raise MitocountError(subject, "it is not UTF-8 text", "Save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise MitocountError(
            subject, f"it is not valid JSON: {_json_fault(error)}", "Correct it, or export it again"
        ) from error
    return document


def _json_fault(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        if not error.doc[error.pos :].strip() or error.msg.startswith("Unterminated"):
            return "it ends too early" if error.doc.strip() else "it is empty"
        found = error.doc[error.pos : error.pos + 20].splitlines()[0]
        return f"line {error.lineno} cannot go on with {found!r} at column {error.colno}"
    if isinstance(error, UnicodeEncodeError):
        return "it holds half of a character"
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)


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
        raise MitocountError(subject, *_first_fault(error)) from error


def _first_fault(error: ValidationError) -> tuple[str, str]:
    """Its cause and remedy. A misspelt key is also a missing one, and the spelling says more."""
    faults = error.errors()
    fault = next((each for each in faults if each["type"] == "extra_forbidden"), faults[0])
    where, kind = ".".join(str(part)[:40] for part in fault["loc"]), fault["type"]
    if kind == "extra_forbidden":
        lacking = [str(each["loc"][-1]) for each in faults if each["type"] == "missing"]
        hint = f" ({listed(lacking)} is missing)" if len(lacking) == 1 else ""
        return f"{where!r} is not a known key{hint}", "Check its spelling, or remove it"
    if kind == "missing":
        return f"{where} is missing", "Add it"
    if wanted := _WANTED.get(kind) or _WANTED.get(kind.partition("_")[0]):
        given = fault["input"]
        shown = f", not {given!r:.40}" if isinstance(given, str | int | float) and "long" not in kind else ""
        return f"{where or 'it'} must {wanted.format_map(fault.get('ctx', {}))}{shown}", "Correct that"
    message = fault["msg"].removeprefix("Value error, ")
    return f"{where}: {message}" if where else message, "Correct that"
