/** Notes how each job was sent. It can pass for the client of a remote server. */
class Watched extends MitoClient {
    List<String> sources = []
    boolean remote
    long tileBytes

    boolean isLocal() { !remote }

    boolean isSendsPaths() { !remote }

    synchronized byte[] send(String method, String path, byte[] body) {
        tileBytes += method == 'PUT' ? body.length : 0
        if (path == 'jobs')
            sources << MitoJson.read(new String(body, 'UTF-8')).source
        super.send(method, path, body)
    }
}

def counted = { String key, server, boolean remote = false ->
    def image = imageOf(server).tap { client = new Watched(remote: remote) }
    say(key, [result: image.count(null, [:]).result, sources: image.client.sources, bytes: image.client.tileBytes])
    image
}
def bioFormats = ['--classname', 'BioFormatsServerBuilder']
def changed = { new TransformedServerBuilder(opened('drawn.tif')) }

def first = counted('bio-formats', opened('drawn.tif', *bioFormats))
counted('openslide', opened('drawn.tif', '--classname', 'OpenslideServerBuilder'))
counted('tiles', opened('../elsewhere.tif', *bioFormats))
counted('remote', opened('drawn.tif', *bioFormats), true)
counted('cropped', changed().crop(ImageRegion.createInstance(301, 203, 1600, 1200, 0, 0)).build())
counted('turned', changed().rotate(RotatedImageServer.Rotation.ROTATE_180).build())
2.times { counted("series-${it}", opened('series.ome.tif', *bioFormats, '--series', "${it}")) }
counted('three-planes', opened('../planar.ome.tif', *bioFormats))
say('offered', [[], ['--icc-profile']].collect { arguments ->
    def builder = ImageServerBuilder.DefaultImageServerBuilder.createInstance(qupath.lib.images.servers.openslide.OpenslideServerBuilder, slides.resolve('drawn.tif').toUri(), arguments as String[])
    MitoJob.plainFile([getBuilder: { builder }] as ImageServer) != null
})
if (Files.exists(slides.resolve('real.tif'))) {
    counted('real-path', opened('real.tif'))
    counted('real-tiles', opened('real.tif'), true)
}

int closedPort = new ServerSocket(0, 1, InetAddress.loopbackAddress).withCloseable { it.localPort }
def older = com.sun.net.httpserver.HttpServer.create(new InetSocketAddress('127.0.0.1', 0), 0)
older.createContext('/') { it.sendResponseHeaders(200, 0); it.responseBody << '{"api_version": 1}'; it.close() }
older.start()
def about = { String url, String token -> fault { new MitoClient(new MitoSettings(url: url, token: token)).about() } }
def sized = { double um -> imageOf(opened('drawn.tif')).tap { qupath.lib.scripting.QP.setPixelSizeMicrons(it.imageData, um, um, null) } }
say('faults', [
        token  : about(first.client.url, 'wrong'),
        down   : about("http://127.0.0.1:${closedPort}", 'a'),
        version: about("http://127.0.0.1:${older.address.port}", 'a'),
        image  : fault { MitoJob.checked(null) },
        stain  : fault { imageOf(opened('drawn.tif')).tap { it.imageData.imageType = ImageData.ImageType.BRIGHTFIELD_H_DAB }.count(null, [:]) },
        planes : fault { imageOf(opened('stack.ome.tif', *bioFormats)).count(null, [:]) },
        size   : fault { sized(2).count(null, [:]) },
])
older.stop(0)
say('set-size', sized(0.45).count(null, [:]).result.pixel_size.x_um)

def preferences = java.util.prefs.Preferences.userRoot().node('io.github.qupath/0.7')
preferences.put('startupScriptPath', 'mine.groovy')
2.times { MitoInstaller.install() }
say('installed', preferences.get('startupScriptPath', ''))
MitoInstaller.uninstall()
say('uninstalled', preferences.get('startupScriptPath', ''))
preferences.remove('startupScriptPath')
