"""What users say of the classes that our table does not know: tumour, excluded or ignored."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Literal, TypeAlias

from mitocount.annotations.classes import class_key
from mitocount.base.documents import read_json
from mitocount.base.errors import MitocountError
from mitocount.base.text import listed, plain
from mitocount.tables.table import read_table

Role = Literal["tumor", "excluded", "ignored"]
ClassRoles: TypeAlias = Mapping[str, str] | str | Path | None  # the roles by class, or a file of them

UNCLASSIFIED = "(no class)"
_MOST_CLASSES = 10_000
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("tumor", "tumour"), "tumor"),
    **dict.fromkeys(("excluded", "exclude"), "excluded"),
    **dict.fromkeys(("ignored", "ignore"), "ignored"),
}


class UnknownClassError(MitocountError):
    """Areas of these classes could change the region, and nobody has said how."""

    def __init__(self, subject: object, labels: Iterable[str]) -> None:
        self.labels = tuple(sorted(labels))
        named = listed((repr(label[:60]) for label in self.labels), 10)
        super().__init__(
            subject,
            f"it is not known whether the areas classed {named} are tumour, cut out or of no account",
            "Name each class with --tumor-class, --exclude-class or --ignore-class, or in a --classes file",
        )

    def __reduce__(self) -> tuple[type, tuple[str, tuple[str, ...]]]:
        return type(self), (self.subject, self.labels)


def given_roles(
    class_roles: ClassRoles = None,
    tumor: Collection[str] = (),
    excluded: Collection[str] = (),
    ignored: Collection[str] = (),
) -> dict[str, Role]:
    """All that a user said. Classes that are named one by one overrule `class_roles`."""
    if isinstance(class_roles, str | Path):
        roles = _checked(_read_pairs(Path(class_roles)), class_roles)
    else:
        roles = _checked((class_roles or {}).items(), "class_roles")
    lists = {"tumor": tumor, "excluded": excluded, "ignored": ignored}
    pairs = [(label, role) for role, labels in lists.items() for label in _names(labels)]
    return merged_roles(roles, _checked(pairs, "the class options"))


def merged_roles(earlier: Mapping[str, Role], newer: Mapping[str, Role]) -> dict[str, Role]:
    """A newer answer replaces an earlier one for the same class, however that was spelt."""
    answered = set(map(class_key, newer))
    return {label: role for label, role in earlier.items() if class_key(label) not in answered} | dict(newer)


def _names(labels: Collection[str]) -> Collection[str]:
    return [labels] if isinstance(labels, str) else labels


def _read_pairs(path: Path) -> Iterable[tuple[str, object]]:
    if path.suffix.lower() != ".json":
        columns = {"class": ("classification", "label", "name"), "role": ("meaning", "use")}
        table = read_table(path, columns, most_rows=_MOST_CLASSES)
        return zip(table.text("class"), table.text("role"), strict=True)
    if not isinstance(document := read_json(path), dict):
        raise MitocountError(path, "it is not a file of classes", 'Write it as {"Tumor B": "tumor"}')
    return document.items()


def _checked(pairs: Iterable[tuple[str, object]], subject: object) -> dict[str, Role]:
    roles: dict[str, Role] = {}
    by_key: dict[str, Role] = {}
    for label, word in pairs:
        label = str(label).strip() or UNCLASSIFIED
        if (role := _ROLES.get(plain(str(word)))) is None:
            raise MitocountError(
                subject,
                f"the class {label[:60]!r} has the role {word!r:.40}",
                "Use tumor, excluded or ignored",
            )
        if (other := by_key.setdefault(class_key(label), role)) != role:
            raise MitocountError(subject, f"the class {label[:60]!r} is both {other} and {role}", "Keep one")
        roles[label] = role
    return roles
