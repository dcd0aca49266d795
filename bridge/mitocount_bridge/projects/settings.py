"""What a project remembers: each case's scheme, and the answers about classes. The menu shares the file."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import ConfigDict, Field

from mitocount.annotations.roles import Role, merged_roles
from mitocount.base.documents import Document
from mitocount.base.files import write_files
from mitocount.base.text import case_key
from mitocount.scoring.schemes import Scheme, named_scheme
from mitocount_bridge.projects.storage import locked

SETTINGS_FILE = "mitocount.json"


class ProjectSettings(Document):
    model_config = ConfigDict(extra="allow")  # the menu's own keys

    schemes: dict[str, Scheme | str] = Field(default_factory=dict)
    class_roles: dict[str, Role] = Field(default_factory=dict)

    @classmethod
    def of(cls, project_folder: Path) -> "ProjectSettings":
        path = project_folder / SETTINGS_FILE
        return cls.load(path) if path.exists() else cls()

    def scheme_of(self, case: str | None) -> Scheme | None:
        found = [each for name, each in self.schemes.items() if case and case_key(name) == case_key(case)]
        if not found:
            return None
        return named_scheme(found[-1]) if isinstance(found[-1], str) else found[-1]


def remember(project_folder: Path, schemes: Mapping[str, Scheme], class_roles: Mapping[str, Role]) -> None:
    if not (schemes or class_roles):
        return
    with locked(path := project_folder / SETTINGS_FILE):
        was, chosen = ProjectSettings.of(project_folder), set(map(case_key, schemes))
        others = {name: each for name, each in was.schemes.items() if case_key(name) not in chosen}
        now = was.but(schemes=others | dict(schemes), class_roles=merged_roles(was.class_roles, class_roles))
        if now != was:
            write_files({path: now.model_dump_json(indent=2)})
