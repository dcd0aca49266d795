"""The local server's address and token, in a file that only its user can read."""

import secrets
from pathlib import Path

from pydantic import Field

from mitocount.base.documents import Document
from mitocount.base.files import write_files
from mitocount.base.home import home


class Access(Document):
    url: str
    token: str = Field(pattern=r"^[\x21-\x7e]{16,200}$", repr=False)


def access_file() -> Path:
    return home() / "server.json"


def read_access() -> Access | None:
    return Access.load(access_file()) if access_file().exists() else None


def publish_access(url: str) -> Access:
    """The token is made once and kept, so that clients outlive a restart."""
    known = read_access()
    access = Access(url=url, token=known.token if known else secrets.token_urlsafe(32))
    write_files({access_file(): access.model_dump_json(indent=2)}, mode=0o600)
    return access
