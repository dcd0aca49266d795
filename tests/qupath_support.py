"""Real QuPath for tests. Import the `qupath` fixture, and mark the tests `qupath`."""

import faulthandler
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from mitocount import MitocountError
from mitocount_bridge.menu import SCRIPTS
from mitocount_bridge.projects.java import find_qupath

_PRELUDE = """
def loader = new GroovyClassLoader(getClass().classLoader)
def installed = new File(System.getenv('MITOCOUNT_HOME'), 'qupath')
loader.addClasspath(installed.exists() ? installed.path : 'SCRIPTS')
new GroovyShell(loader, binding).evaluate(new File(args[0]))
"""


_START_UP = """
['0.6', '0.7'].each { java.util.prefs.Preferences.userRoot().node('io.github.qupath/' + it).tap {
    put('startupScriptPath', args[0])
    put('autoUpdateCheck', 'NONE')
    put('imageTypeSetting', 'NONE')
}.flush() }
"""


def said_in(output):
    """What a script printed as lines of "@key json"."""
    pairs = (line[1:].split(" ", 1) for line in output.splitlines() if line.startswith("@"))
    return {key: json.loads(text) for key, text in pairs}


@dataclass(frozen=True)
class QuPath:
    launcher: Path
    home: Path

    @classmethod
    def of(cls, app, home):
        linux, mac, windows = app.parents[1] / "bin", app.parent / "MacOS", app.parent
        return cls(
            [*linux.glob("QuPath"), *mac.glob("QuPath*"), *windows.glob("QuPath*console*.exe")][0], home
        )

    def run(self, *arguments, through=(), timeout=300):
        """Runs QuPath with settings of its own, and returns what it printed."""
        options = f'-Duser.home="{self.home}" -Djava.util.prefs.userRoot="{self.home}"'
        ran = subprocess.run(
            [*through, self.launcher, *map(str, arguments)],
            capture_output=True,
            text=True,
            timeout=timeout,
            cwd=self.home,
            env={**os.environ, "JAVA_TOOL_OPTIONS": options},
        )
        log = [
            line[:300] for line in (ran.stdout + ran.stderr).splitlines() if not line.startswith(("@", "\t"))
        ]
        assert ran.returncode == 0, "\n".join(log)
        return ran.stdout

    def script(self, script, *arguments):
        """Runs a Groovy file headless, with `QuPath script`'s own arguments."""
        return self.run("script", *arguments, script)

    def start_with(self, script):
        """Makes it the user's own start-up script."""
        (setter := self.home / "start-up.groovy").write_text(_START_UP)
        self.script(setter, "--args", script)

    def in_windows(self, *arguments):
        """Runs QuPath's windows on a screen of their own, until the start-up script ends them."""
        screen = ("xvfb-run", "--auto-servernum", "--server-args=-screen 0 1920x1080x24")
        return said_in(self.run("--quiet", *arguments, through=screen))

    def with_menu(self, code, *arguments):
        """Runs code that uses the menu's classes."""
        prelude, script = self.home / "prelude.groovy", self.home / "code.groovy"
        prelude.write_text(_PRELUDE.replace("SCRIPTS", SCRIPTS.as_posix()))
        script.write_text(code, "utf-8")
        return self.script(prelude, "--args", script, *arguments)


@pytest.fixture(scope="session")
def qupath(tmp_path_factory):
    """The QuPath that paquo finds, with settings of its own."""
    try:
        app = find_qupath().app_dir
    except MitocountError as error:
        pytest.skip(str(error))
    # Java handles its own segmentation faults, and pytest would take that handler away at exit.
    faulthandler.disable()
    return QuPath.of(app, tmp_path_factory.mktemp("qupath-home"))
