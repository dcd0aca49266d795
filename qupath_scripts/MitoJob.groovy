import com.google.gson.JsonObject
import java.nio.file.Path
import java.util.concurrent.Callable
import java.util.concurrent.Executors
import qupath.lib.images.ImageData
import qupath.lib.images.servers.ImageServer

/** One job on the server, from checking the image to deleting its pixels there. */
class MitoJob {
    MitoClient client
    ImageData imageData
    /** Told the stage, the steps done and the steps in all. Throwing from it cancels the job. */
    Closure progress = { String stage, int done, int total -> }
    private String id

    /** Runs the job, and gives what `fetch` takes from its address. */
    def run(Map request, Closure fetch) {
        ImageServer server = checked(imageData)
        def calibration = server.pixelCalibration
        request = [size_px: [server.width, server.height], pixel_size: [x_um: calibration.pixelWidthMicrons, y_um: calibration.pixelHeightMicrons]] + request
        try {
            if (!client.sendsPaths || !triedPath(server, request))
                finish(request + [source: 'tiles'])
            fetch('jobs/' + id)
        } finally {
            forget()
        }
    }

    static ImageServer checked(ImageData imageData) {
        if (imageData == null)
            throw new MitoError('no image is open', 'Open an H&E slide')
        ImageServer server = imageData.server
        if (!server.isRGB() || !(imageData.imageType in [ImageData.ImageType.BRIGHTFIELD_H_E, ImageData.ImageType.UNSET]))
            throw new MitoError("this is not an H&E image (its type is ${imageData.imageType})", 'Open the H&E slide. If this is one, set its type in the Image tab')
        if (server.nZSlices() * server.nTimepoints() > 1)
            throw new MitoError('this image has several planes', 'Export the sharpest one, and count that')
        def calibration = server.pixelCalibration
        if (!calibration.hasPixelSizeMicrons() || Math.max(calibration.pixelWidthMicrons, calibration.pixelHeightMicrons) > 0.6)
            throw new MitoError('this image has no pixel size, or one too coarse to show mitoses',
                    'Double-click Pixel width in the Image tab, and enter the true size (about 0.25 \u00b5m at 40\u00d7)')
        server
    }

    /** Only a plain OpenSlide image can look the same to the server, which then checks the frame. */
    private boolean triedPath(ImageServer server, Map request) {
        URI uri = server.getURIs().find()
        if (server.getClass().simpleName != 'OpenslideImageServer' || uri?.scheme != 'file')
            return false
        try {
            finish(request + [source: 'path', path: Path.of(uri).toString()])
            true
        } catch (MitoError e) {
            if (!(e.code in ['unreachable', 'other_frame']))
                throw e
            forget()
            false
        }
    }

    private void finish(Map request) {
        JsonObject job = client.json('POST', 'jobs', request)
        id = job.get('id').asString
        while (job.get('state').asString == 'waiting') {
            sendTiles(job.getAsJsonArray('wanted').collect { it.asJsonObject })
            job = client.json('POST', "jobs/${id}/start")
        }
        while (job.get('state').asString in ['queued', 'running']) {
            def left = job.get('seconds_left')
            String stage = left.jsonNull ? 'Waiting for the server' : "Detecting, ${Math.round(left.asDouble)} s left"
            progress(stage, job.get('done').asInt, job.get('total').asInt)
            Thread.sleep(100)
            job = client.json('GET', "jobs/${id}")
        }
        if (job.get('state').asString != 'done')
            throw job.get('error').jsonNull ? new MitoError('the job was cancelled on the server', 'Count again') : MitoClient.fault(job.getAsJsonObject('error'))
    }

    private void sendTiles(List<JsonObject> wanted) {
        def pool = Executors.newFixedThreadPool(Math.min(8, Runtime.runtime.availableProcessors() + 1))
        String tiles = "jobs/${id}/tiles/"
        try {
            wanted.collect { tile -> pool.submit({ client.send('PUT', tiles + tile.get('name').asString, MitoTiles.bmp(imageData.server, tile)) } as Callable) }
                    .eachWithIndex { sent, int done ->
                        progress('Sending tiles', done, wanted.size())
                        sent.get()
                    }
        } catch (java.util.concurrent.ExecutionException e) {
            throw e.cause
        } finally {
            pool.shutdownNow()
        }
    }

    private void forget() {
        try {
            if (id)
                client.send('DELETE', "jobs/${id}")
        } catch (MitoError ignored) {
            // The server deletes it by itself in time.
        }
        id = null
    }
}
