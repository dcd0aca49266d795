"""The shipped scripts, as the installer writes them, in real QuPath against the real server."""

import json

import numpy as np
import pytest

import mitocount
from mitocount.figures.figure import positions_px
from mitocount.figures.matching import match_points
from mitocount_bridge.menu import installer_script
from qupath_support import qupath  # noqa: F401
from served import Server

pytestmark = pytest.mark.qupath

HELPERS = """
import qupath.lib.images.ImageData
import qupath.lib.images.servers.*
import qupath.lib.regions.ImageRegion
import static qupath.lib.scripting.QP.*
def imageOf = { new MitoImage(client: new MitoClient(), imageData: it) }
def say = { key, value -> System.out.println("@${key} ${value}") }
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory, qupath, drawn):
    home = tmp_path_factory.mktemp("menu")
    (home / "install.groovy").write_text(installer_script(), "utf-8")
    with (
        Server(home, "--slide-root", drawn.slide.parent, "--slide-root", home) as running,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("MITOCOUNT_HOME", str(home))
        assert "is installed" in qupath.script(home / "install.groovy")
        yield running


@pytest.fixture
def groovy(qupath, server, monkeypatch):
    """Runs code with the menu's classes, and returns what it said."""
    monkeypatch.setenv("MITOCOUNT_HOME", str(server.home))

    def run(code, *arguments):
        out = qupath.with_menu(HELPERS + code, *arguments)
        said = dict(line[1:].split(" ", 1) for line in out.splitlines() if line.startswith("@"))
        assert said, out
        return said

    return run


def result(text):
    return mitocount.Result.model_validate_json(text)


def test_the_real_slide_counts_as_on_the_command_line(groovy, server, data):
    slide = server.home / "real.tif"
    slide.write_bytes((data / "slides/midog-094.tif").read_bytes())
    said = groovy(
        """
        setImageType('BRIGHTFIELD_H_E')
        say('path', imageOf(getCurrentImageData()).tap { count(null, [:]) }.result)
        def whole = new TransformedServerBuilder(getCurrentServer()).crop(ImageRegion.createInstance(0, 0, 7103, 5364, 0, 0)).build()
        say('tiles', imageOf(new ImageData(whole)).tap { count(null, [:]) }.result)
        """,
        *("--image", slide),
    )
    local, by_path, by_tiles = mitocount.count(slide), result(said["path"]), result(said["tiles"])
    assert (by_path.figures, by_path.count, by_path.score) == (local.figures, local.count, local.score)
    # QuPath decodes JPEG at full size, which moves scores a little.
    assert by_tiles.count == pytest.approx(local.count, abs=3)


def test_figures_land_on_their_cells_in_cropped_and_rotated_images(groovy, drawn):
    said = groovy(
        """
        def builder = { new TransformedServerBuilder(getCurrentServer()) }
        [cropped: builder().crop(ImageRegion.createInstance(301, 203, 1600, 1200, 0, 0)),
         turned: builder().rotate(RotatedImageServer.Rotation.ROTATE_180)].each { name, it ->
            def image = imageOf(new ImageData(it.build())).tap { count(null, [:]) }
            say(name, image.figures().findAll { MitoVerdicts.isCounted(it) }.collect { [it.getROI().centroidX, it.getROI().centroidY] })
        }
        """,
        *("--image", drawn.slide),
    )
    expected = positions_px(each for each in mitocount.detect(drawn.slide) if each.label == "mitosis")
    for found in (
        np.add(json.loads(said["cropped"]), (301, 203)),
        np.subtract((2000, 1500), json.loads(said["turned"])),
    ):
        assert len(match_points(found / 2, expected / 2, 2)) == len(found) == len(expected) > 0


def test_a_review_is_saved_reopened_submitted_and_read_by_python(
    groovy, qupath, server, drawn, cli, tmp_path
):
    from mitocount_bridge.projects.results import read_results

    assert cli("project", "create", tmp_path / "project", drawn.slide).status == 0
    assert (
        cli("project", "import", tmp_path / "project", drawn.tumor, "--image", drawn.slide.name).status == 0
    )
    project = ("--project", tmp_path / "project/project.qpproj", "--save")
    assert "Status: unreviewed" in qupath.script(server.home / "qupath/count.groovy", *project)
    first = groovy(
        """
        def image = imageOf(getCurrentImageData())
        def verdicts = new MitoVerdicts(hierarchy: getCurrentHierarchy())
        def ids = { getAllObjects(false).collect { it.getID().toString() }.sort() }
        say('counted', image.result)
        def (one, other) = image.figures().findAll { MitoVerdicts.isCounted(it) }
        verdicts.judge(one, MitoVerdicts.REJECTED)
        verdicts.judge(other, MitoVerdicts.REJECTED)
        verdicts.undo()
        verdicts.add(700, 700)
        def before = ids()
        image.count(image.outline(), [:])
        say('same', ids() == before)
        say('report', new String(image.report(), 'UTF-8').contains('Rejected in the hotspot (1)'))
        """,
        *project,
    )
    assert (first["same"], first["report"]) == ("true", "true")
    second = groovy(
        """
        def image = imageOf(getCurrentImageData())
        image.figures().findAll { !MitoVerdicts.of(it) }.each {
            it.pathClass = MitoVerdicts.isCounted(it) ? getPathClass('mitotic figure') : getPathClass('Apoptosis')
        }
        say('submitted', image.sync('a reviewer').get('result'))
        say('whole', new MitoProject(project: getProject(), client: image.client, options: [:]).countAll({ a, b, c -> }).readLines()[1])
        """,
        *project,
    )
    submitted = result(second["submitted"])
    assert (submitted.status, submitted.count) == ("reviewed", result(first["counted"]).count)
    assert second["whole"].startswith(f"Count: {submitted.count} in")
    assert read_results(tmp_path / "project")[0].result == submitted


def test_each_fault_says_what_to_do(groovy, server, drawn):
    said = groovy(
        f"""
        def attempt = {{ name, work -> try {{ work() }} catch (MitoError e) {{ say(name, e.message.replace('\\n', ' ')) }} }}
        def data = getCurrentImageData()
        attempt('token') {{ new MitoClient(new MitoSettings(url: '{server.url}', token: 'wrong')).about() }}
        int free = new ServerSocket(0, 1, InetAddress.loopbackAddress).withCloseable {{ it.localPort }}
        attempt('down') {{ new MitoClient(new MitoSettings(url: 'http://127.0.0.1:' + free, token: 'a')).about() }}
        def other = com.sun.net.httpserver.HttpServer.create(new InetSocketAddress('127.0.0.1', 0), 0)
        other.createContext('/') {{ it.sendResponseHeaders(200, 0); it.responseBody << '{{"api_version": 2}}'; it.close() }}
        other.start()
        attempt('version') {{ new MitoClient(new MitoSettings(url: 'http://127.0.0.1:' + other.address.port, token: 'a')).about() }}
        other.stop(0)
        attempt('image') {{ MitoJob.checked(null) }}
        setImageType('BRIGHTFIELD_H_DAB')
        attempt('stain') {{ imageOf(data).count(null, [:]) }}
        setImageType('BRIGHTFIELD_H_E')
        setPixelSizeMicrons(2, 2)
        attempt('size') {{ imageOf(data).count(null, [:]) }}
        setPixelSizeMicrons(0.45, 0.45)
        say('set', imageOf(data).tap {{ count(null, [:]) }}.result.get('pixel_size').get('x_um'))
        """,
        *("--image", drawn.slide),
    )
    wanted = {
        "token": "Mitocount > Settings",
        "down": "mitocount serve",
        "version": "another version",
        "image": "Open an H&E slide",
        "stain": "not an H&E image",
        "size": "Pixel width",
        "set": "0.45",
    }
    assert {key: text for key, text in wanted.items() if text in said.get(key, "")} == wanted


def test_installing_keeps_the_users_start_up_script_and_can_be_undone(groovy):
    said = groovy(
        """
        def node = java.util.prefs.Preferences.userRoot().node('io.github.qupath/0.7')
        node.put('startupScriptPath', 'mine.groovy')
        2.times { MitoInstaller.install() }
        say('installed', node.get('startupScriptPath', ''))
        MitoInstaller.uninstall()
        say('undone', node.get('startupScriptPath', ''))
        say('menu', MitoMenu.simpleName)
        """
    )
    assert said["installed"].endswith("mitocount-startup.groovy")
    assert (said["undone"], said["menu"]) == ("mine.groovy", "MitoMenu")
