import java.nio.file.Path
import java.util.concurrent.Callable
import java.util.concurrent.ExecutionException
import java.util.concurrent.Executors
import qupath.lib.images.ImageData
import qupath.lib.images.servers.ImageServer
import qupath.lib.images.servers.ImageServerBuilder
import qupath.lib.images.servers.PixelType
import qupath.lib.io.GsonTools

/** One job on the server, from checking the image to deleting its pixels there. */
class MitoJob implements Closeable {
    MitoClient client
    ImageData imageData
    /** Told the stage, the steps done and the steps in all. Throwing from it cancels the job. */
    Closure progress = { String stage, int done, int total -> }
    String id

    /** Returns once the job is done. It stays on the server until it is closed. */
    MitoJob run(Map request) {
        ImageServer server = checked(imageData)
        def calibration = server.pixelCalibration
        // What the Image tab shows holds, whatever the file states.
        request = [size_px   : [server.width, server.height], mpp_rule: 'override',
                   pixel_size: [x_um: calibration.pixelWidthMicrons, y_um: calibration.pixelHeightMicrons, source: 'slide']] + request
        try {
            Path file = client.sendsPaths ? plainFile(server) : null
            if (file == null || !triedPath(file, request))
                finish(request + [source: 'tiles'])
            this
        } catch (Exception e) {
            close()
            throw e
        }
    }

    static ImageServer checked(ImageData imageData) {
        if (imageData == null)
            throw new MitoError('no image is open', 'Open an H&E slide')
        ImageServer server = imageData.server
        boolean isHAndE = imageData.imageType == ImageData.ImageType.BRIGHTFIELD_H_E
        boolean hasThreePlanes = server.nChannels() == 3 && server.pixelType == PixelType.UINT8
        if (!(server.isRGB() ? isHAndE || imageData.imageType == ImageData.ImageType.UNSET : isHAndE && hasThreePlanes))
            throw new MitoError("this is not an H&E image (its type is ${imageData.imageType})", 'Open the H&E slide. If this is one, set its type in the Image tab')
        if (server.nZSlices() * server.nTimepoints() > 1)
            throw new MitoError('this image has several planes', 'Export the sharpest one, and count that')
        def calibration = server.pixelCalibration
        if (!calibration.hasPixelSizeMicrons() || Math.max(calibration.pixelWidthMicrons, calibration.pixelHeightMicrons) > 0.6)
            throw new MitoError('this image has no pixel size, or one too coarse to show mitoses',
                    'Double-click Pixel width in the Image tab, and enter the true size (about 0.25 \u00b5m at 40\u00d7)')
        server
    }

    /** The file, if QuPath shows its first series as it is: not cut, turned or recoloured. The server checks its size. */
    static Path plainFile(ImageServer server) {
        Map reader = MitoJson.read(GsonTools.instance.toJson(server.builder, ImageServerBuilder.ServerBuilder))
        while (reader?.builderType == 'pyramidize')
            reader = reader.builder
        boolean isPlain = reader?.builderType == 'uri' && reader.providerClassName ==~ /.*\.(Openslide|BioFormats)ServerBuilder/
        if (!isPlain || !((reader.args ?: []) in [[], ['--series', '0'], ['--no-crop']]))
            return null
        URI uri = URI.create(reader.uri)
        uri.scheme == 'file' && !uri.fragment && !uri.query ? Path.of(uri) : null
    }

    private boolean triedPath(Path file, Map request) {
        try {
            finish(request + [source: 'path', path: file.toString()])
            true
        } catch (MitoError e) {
            if (!(e.code in ['unreachable', 'other_frame', 'not_read']))
                throw e
            close()
            false
        }
    }

    private void finish(Map request) {
        Map job = client.json('POST', 'jobs', request)
        id = job.id
        while (job.state == 'waiting') {
            sendTiles(job.wanted)
            job = client.json('POST', "jobs/${id}/start")
        }
        while (job.state in ['queued', 'running']) {
            String stage = job.seconds_left == null ? 'Waiting for the server' : "Detecting, ${Math.round(job.seconds_left as double)} s left"
            progress(stage, job.done as int, job.total as int)
            Thread.sleep(100)
            job = client.json('GET', "jobs/${id}")
        }
        if (job.state != 'done')
            throw job.error ? MitoClient.fault(job.error) : new MitoError('the job was cancelled on the server', 'Count again')
    }

    private void sendTiles(List<Map> wanted) {
        def pool = Executors.newFixedThreadPool(Math.min(8, Runtime.runtime.availableProcessors() + 1))
        try {
            wanted.collect { tile -> pool.submit({ send(tile) } as Callable) }.eachWithIndex { sent, int done ->
                progress('Sending tiles', done, wanted.size())
                sent.get()
            }
        } catch (ExecutionException e) {
            throw e.cause
        } finally {
            pool.shutdownNow()
        }
    }

    void send(Map tile) {
        int width = tile.width, height = tile.height
        byte[] pixels = MitoTiles.read(imageData.server, tile.x_um as double, tile.y_um as double, tile.mpp as double, width, height)
        client.send('PUT', "jobs/${id}/tiles/${tile.name}", client.local ? MitoPacking.bmp(pixels, width, height) : MitoPacking.packed(pixels, width, height))
    }

    @Override
    void close() {
        try {
            if (id)
                client.send('DELETE', "jobs/${id}")
        } catch (MitoError ignored) {
            // The server deletes it by itself in time.
        }
        id = null
    }
}
