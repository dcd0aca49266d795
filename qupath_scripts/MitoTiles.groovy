import com.google.gson.JsonObject
import java.awt.Color
import java.awt.RenderingHints
import java.awt.geom.AffineTransform
import java.awt.image.BufferedImage
import javax.imageio.ImageIO
import javax.imageio.stream.MemoryCacheImageOutputStream
import qupath.lib.images.servers.ImageServer

/** Reads pixels through QuPath, and so in the very frame that its objects use. */
class MitoTiles {
    private static final double SLACK = 1.1  // a level this much coarser than wanted still serves

    static byte[] bmp(ImageServer<BufferedImage> server, JsonObject wanted) {
        def (x, y, mpp, width, height) = ['x_um', 'y_um', 'mpp', 'width', 'height'].collect { wanted.get(it).asDouble }
        def bytes = new ByteArrayOutputStream()
        new MemoryCacheImageOutputStream(bytes).withCloseable { ImageIO.write(read(server, x, y, mpp, width as int, height as int), 'bmp', it) }
        bytes.toByteArray()
    }

    /** The box that starts at xUm, yUm, at mpp microns a pixel, white beyond the image. */
    static BufferedImage read(ImageServer<BufferedImage> server, double xUm, double yUm, double mpp, int width, int height) {
        double stepX = mpp / server.pixelCalibration.pixelWidthMicrons, stepY = mpp / server.pixelCalibration.pixelHeightMicrons
        double left = xUm / mpp * stepX, top = yUm / mpp * stepY, step = Math.min(stepX, stepY)
        // QuPath shrinks the overview well enough. Tiles are halved exactly, as the server does it.
        double level = step > 8 ? step : server.preferredDownsamples.findAll { it <= Math.max(1, step * SLACK) }.max()
        int halvings = Math.max(0, Math.floor(Math.log(step * SLACK / level) / Math.log(2))) as int
        int unit = Math.max(1, Math.round(level * 2**halvings)) as int
        int x0 = Math.max(0, (Math.floor(left / unit) - 1) * unit) as int, y0 = Math.max(0, (Math.floor(top / unit) - 1) * unit) as int
        int x1 = Math.min(server.width, (Math.ceil((left + width * stepX) / unit) + 1) * unit) as int
        int y1 = Math.min(server.height, (Math.ceil((top + height * stepY) / unit) + 1) * unit) as int
        if (x1 <= x0 || y1 <= y0)
            return drawn(null, width, height, null)
        BufferedImage image = server.readRegion(level, x0, y0, x1 - x0, y1 - y0)
        double acrossPx = (x1 - x0) / (double) image.width, downPx = (y1 - y0) / (double) image.height
        halvings.times { image = drawn(image, (image.width + 1).intdiv(2), (image.height + 1).intdiv(2), AffineTransform.getScaleInstance(0.5, 0.5)) }
        drawn(image, width, height, new AffineTransform(acrossPx * 2**halvings / stepX, 0, 0, downPx * 2**halvings / stepY, (x0 - left) / stepX, (y0 - top) / stepY))
    }

    private static BufferedImage drawn(BufferedImage image, int width, int height, AffineTransform transform) {
        def canvas = new BufferedImage(width, height, BufferedImage.TYPE_INT_RGB)
        canvas.createGraphics().with {
            color = Color.WHITE
            fillRect(0, 0, width, height)
            setRenderingHint(RenderingHints.KEY_INTERPOLATION, RenderingHints.VALUE_INTERPOLATION_BILINEAR)
            if (image != null)
                drawImage(image, transform, null)
            dispose()
        }
        canvas
    }
}
