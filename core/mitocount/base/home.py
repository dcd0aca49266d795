"""Where a user's settings and models live."""

import os
from pathlib import Path


def home() -> Path:
    """The same on every system, so that QuPath finds it without asking Python."""
    return Path(os.environ.get("MITOCOUNT_HOME") or Path.home() / ".mitocount")
