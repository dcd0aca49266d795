"""Starting QuPath's Java through paquo, and calling it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from mitocount.base.errors import MitocountError

_GET_IT = "Install QuPath 0.6 or 0.7 from https://qupath.github.io, and set PAQUO_QUPATH_DIR to its folder"


def _paquo_settings() -> dict[str, Any]:
    """paquo leaves the ~ in its folders unexpanded, and on Windows QuPath installs to ~/AppData/Local."""
    from paquo._config import settings, to_kwargs

    options = to_kwargs(settings)
    listed = options["qupath_search_dirs"]
    places = [*([listed] if isinstance(listed, str) else listed), os.environ.get("LOCALAPPDATA")]
    return options | {
        "qupath_dir": os.path.expanduser(options["qupath_dir"]),  # noqa: PTH111  (it may be empty)
        "qupath_search_dirs": [os.path.expanduser(each) for each in places if each],  # noqa: PTH111
    }


def find_qupath() -> Any:
    """Where paquo finds QuPath's files. Java is not started."""
    from paquo.jpype_backend import find_qupath as search

    options = _paquo_settings()
    try:
        return search(**options)
    except (ValueError, OSError) as error:
        where = f"in {options['qupath_dir']}" if options["qupath_dir"] else "in the usual places"
        raise MitocountError("QuPath", f"projects need it, and it was not found {where}", _GET_IT) from error


@cache
def start() -> None:
    find_qupath()
    import jpype
    from paquo._utils import QuPathVersion
    from paquo.jpype_backend import start_jvm

    is_ours = not jpype.isJVMStarted()
    options = _paquo_settings()
    given = options["java_opts"]
    # Without -Xrs, Java takes Ctrl+C from Python and ends the process under the detector's threads.
    quiet = ["-Xrs", "--enable-native-access=ALL-UNNAMED", "-Djava.awt.headless=true"]
    quiet.append("-Dsun.misc.unsafe.memory.access=allow")  # or Java warns of a library in Bio-Formats
    options["java_opts"] = f"{given} {' '.join(quiet)}" if isinstance(given, str) else [*given, *quiet]
    try:
        version = start_jvm(finder_kwargs=options)
    except (RuntimeError, OSError) as error:
        raise MitocountError("QuPath", f"its Java does not start ({error!s:.200})", _GET_IT) from error
    if version is None or version < QuPathVersion("0.6.0"):
        raise MitocountError("QuPath", f"version {version} is too old", _GET_IT)
    if is_ours:
        # QuPath logs to standard output, which holds our answer.
        stream = jpype.JClass("java.io.PrintStream")(jpype.JClass("java.io.OutputStream").nullOutputStream())
        jpype.JClass("java.lang.System").setOut(stream)
    import paquo.projects  # noqa: F401  (it turns debug logging on)

    if is_ours:
        jpype.JClass("qupath.lib.gui.logging.LogManager").setError()


@cache
def java(name: str) -> Any:
    start()
    import jpype

    return jpype.JClass(name)


@contextmanager
def java_faults(
    subject: object, cause: str, remedy: str, kind: type[MitocountError] = MitocountError
) -> Iterator[None]:
    start()
    try:
        yield
    except java("java.lang.Throwable") as error:
        detail = str((error.getCause() or error).toString()).splitlines()[0]
        raise kind(subject, f"{cause} ({detail:.160})", remedy) from None


def stream_of(content: bytes) -> Any:
    return java("java.io.ByteArrayInputStream")(content)
