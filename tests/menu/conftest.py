"""The shipped scripts, as the installer writes them, in real QuPath against the real server.

QuPath takes seconds to start. So each test file runs the Groovy file beside it once, and checks what that said.
"""

from pathlib import Path

import pytest

from mitocount_bridge.menu import installer_script
from qupath_support import qupath, said_in  # noqa: F401
from served import Server

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def server(tmp_path_factory, qupath):
    home = tmp_path_factory.mktemp("menu")
    (home / "install.groovy").write_text(installer_script(), "utf-8")
    (home / "slides").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MITOCOUNT_HOME", str(home))
        assert "is installed" in qupath.script(home / "install.groovy")
    with Server(home, "--slide-root", home / "slides") as running:
        yield running


@pytest.fixture(scope="module")
def groovy(qupath, server):
    def run(name):
        code = "".join((HERE / f"{each}.groovy").read_text("utf-8") for each in ("helpers", name))
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("MITOCOUNT_HOME", str(server.home))
            return said_in(qupath.with_menu(code))

    return run
