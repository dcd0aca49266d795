"""Installing the Groovy menu. One script does it, whether Python or a person runs it."""

from pathlib import Path

_PACKAGED = Path(__file__).with_name("qupath_scripts")
SCRIPTS = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "qupath_scripts"
INSTALLER = "install.groovy"


def installer_script() -> str:
    """The installer, with every other script inside it as text."""
    texts = {path.name: path.read_text("utf-8") for path in sorted(SCRIPTS.glob("*.groovy"))}
    installer = texts.pop(INSTALLER)
    quoted = {name: text.replace("\\", "\\\\").replace("'''", r"\'\'\'") for name, text in texts.items()}
    return installer.replace(
        "/* scripts */", "\n".join(f"scripts['{n}'] = '''{t}'''" for n, t in quoted.items())
    )


def run_installer(*, undo: bool = False) -> None:
    from mitocount.base.home import home
    from mitocount_bridge.projects.java import java, java_faults

    with java_faults(home(), "the menu cannot be installed", "Check that this folder can be written"):
        shell = java("groovy.lang.GroovyShell")()
        shell.setVariable("out", java("java.io.StringWriter")())
        if undo:
            shell.setVariable("undo", True)
        shell.evaluate(java("java.lang.String")(installer_script()))
