"""Who gave an object which class. Votes are metadata, so that they pass through every format that has any."""

from collections.abc import Mapping

from mitocount.annotations.model import Annotation

_PREFIX = "vote: "


def as_metadata(votes: Mapping[str, str]) -> dict[str, str]:
    return {_PREFIX + voter: label for voter, label in votes.items()}


def is_vote(key: str) -> bool:
    return key.startswith(_PREFIX)


def votes_of(annotation: Annotation) -> dict[str, str]:
    return {key.removeprefix(_PREFIX): label for key, label in annotation.metadata.items() if is_vote(key)}
