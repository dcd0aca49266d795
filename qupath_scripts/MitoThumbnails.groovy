import java.util.concurrent.LinkedBlockingDeque
import javafx.application.Platform
import javafx.embed.swing.SwingFXUtils
import javafx.scene.image.Image
import qupath.lib.images.servers.ImageServer
import qupath.lib.objects.PathObject

/** Pictures of figures, read from the slide in the background, the latest wish first. */
class MitoThumbnails {
    private static final double SIDE_UM = 32
    private static final int SIDE_PX = 128, KEPT = 1500

    final ImageServer server
    Closure onLoaded
    final Map<PathObject, Image> images = new LinkedHashMap<>(16, 0.75f, true)
    final LinkedBlockingDeque<PathObject> wishes = new LinkedBlockingDeque<>()
    volatile boolean closed

    MitoThumbnails(ImageServer server) {
        this.server = server
        Thread.startDaemon('mitocount-thumbnails') {
            while (!closed)
                wishes.pollFirst(1, java.util.concurrent.TimeUnit.SECONDS)?.with { load(it) }
        }
    }

    /** Null until it has been read. */
    Image of(PathObject figure) {
        if (!images.containsKey(figure)) {
            images[figure] = null
            wishes.addFirst(figure)
            if (images.size() > KEPT)
                images.remove(images.keySet().first())
        }
        images[figure]
    }

    void load(PathObject figure) {
        double x = figure.getROI().centroidX * server.pixelCalibration.pixelWidthMicrons - SIDE_UM / 2
        double y = figure.getROI().centroidY * server.pixelCalibration.pixelHeightMicrons - SIDE_UM / 2
        try {
            Image image = SwingFXUtils.toFXImage(MitoTiles.read(server, x, y, SIDE_UM / SIDE_PX, SIDE_PX, SIDE_PX), null)
            Platform.runLater { images[figure] = image; onLoaded() }
        } catch (IOException ignored) {
            // The picture stays empty, and the viewer reports the unreadable tile.
        }
    }
}
