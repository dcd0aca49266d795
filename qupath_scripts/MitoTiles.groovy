import groovy.transform.CompileStatic
import java.awt.Rectangle
import java.awt.image.BufferedImage
import java.awt.image.DataBufferInt
import java.nio.ByteOrder
import org.bytedeco.javacpp.PointerScope
import org.bytedeco.opencv.opencv_core.Mat
import org.bytedeco.opencv.opencv_core.Scalar
import org.bytedeco.opencv.opencv_core.Size
import qupath.lib.images.servers.ImageServer

import static org.bytedeco.opencv.global.opencv_core.*
import static org.bytedeco.opencv.global.opencv_imgproc.*

/** Reads pixels through QuPath, and so in the very frame that its objects use. They are scaled as the server scales a file's. */
@CompileStatic
class MitoTiles {
    private static final double SLACK = 1.1d  // a level this much coarser than wanted still serves
    private static final int SOURCE_BLOCK_PX = 2048

    /** Blue, green and red of the box that starts at xUm, yUm, at mpp microns a pixel. */
    static byte[] read(ImageServer<BufferedImage> server, double xUm, double yUm, double mpp, int width, int height) {
        double acrossUm = server.pixelCalibration.pixelWidthMicrons, downUm = server.pixelCalibration.pixelHeightMicrons
        double level = 1
        for (double each : server.preferredDownsamples)
            level = each <= SLACK * mpp / Math.max(acrossUm, downUm) ? Math.max(level, each) : level
        double stepX = mpp / acrossUm / level, stepY = mpp / downUm / level
        // In blocks, so that the overview of a slide without a pyramid fits in memory.
        int side = Math.max(1, (int) (SOURCE_BLOCK_PX / Math.max(stepX, stepY)))
        byte[] pixels = new byte[3 * width * height]
        for (int top = 0; top < height; top += side) {
            for (int left = 0; left < width; left += side) {
                int across = Math.min(side, width - left), down = Math.min(side, height - top)
                byte[] block = scaled(server, level, (xUm / mpp + left) * stepX, (yUm / mpp + top) * stepY, stepX, stepY, across, down)
                for (int row = 0; row < down; row++)
                    System.arraycopy(block, 3 * row * across, pixels, 3 * ((top + row) * width + left), 3 * across)
            }
        }
        pixels
    }

    /** Shrinking by a whole factor first averages every pixel, where interpolation would skip some. */
    private static byte[] scaled(ImageServer<BufferedImage> server, double level, double x, double y, double stepX, double stepY, int width, int height) {
        int shrinkX = Math.max(1, (int) (stepX * SLACK)), shrinkY = Math.max(1, (int) (stepY * SLACK))
        int left = (int) Math.floor(x / shrinkX) - 1, top = (int) Math.floor(y / shrinkY) - 1
        int across = (int) Math.ceil((x + stepX * width) / shrinkX) + 1 - left, down = (int) Math.ceil((y + stepY * height) / shrinkY) + 1 - top
        BufferedImage image = box(server, level, new Rectangle(left * shrinkX, top * shrinkY, across * shrinkX, down * shrinkY))
        try (PointerScope ignored = new PointerScope()) {
            Mat source = new Mat(image.height, image.width, CV_8UC4), shrunk = new Mat(), wanted = new Mat(), toSource = new Mat(2, 3, CV_64F)
            source.data().capacity(4L * image.width * image.height).asByteBuffer().order(ByteOrder.LITTLE_ENDIAN)
                    .asIntBuffer().put(((DataBufferInt) image.raster.dataBuffer).data)
            resize(source, shrunk, new Size(across, down), 0, 0, INTER_AREA)
            toSource.data().capacity(48).asByteBuffer().order(ByteOrder.nativeOrder()).asDoubleBuffer().put(new double[]{
                    stepX / shrinkX, 0, (x + stepX / 2) / shrinkX - left - 0.5d, 0, stepY / shrinkY, (y + stepY / 2) / shrinkY - top - 0.5d})
            warpAffine(shrunk, wanted, toSource, new Size(width, height), INTER_LINEAR | WARP_INVERSE_MAP, BORDER_REPLICATE, new Scalar())
            Mat colours = new Mat()
            cvtColor(wanted, colours, COLOR_BGRA2BGR)
            byte[] pixels = new byte[3 * width * height]
            colours.data().get(pixels)
            return pixels
        }
    }

    /** A box in a level's own pixels, white beyond the image. */
    static BufferedImage box(ImageServer<BufferedImage> server, double level, Rectangle box) {
        int x0 = Math.max(0, (int) Math.round(box.minX * level)), x1 = Math.min(server.width, (int) Math.round(box.maxX * level))
        int y0 = Math.max(0, (int) Math.round(box.minY * level)), y1 = Math.min(server.height, (int) Math.round(box.maxY * level))
        BufferedImage image = x1 > x0 && y1 > y0 ? server.readRegion(level, x0, y0, x1 - x0, y1 - y0) : null
        int width = (int) box.getWidth(), height = (int) box.getHeight()
        if (image != null && image.type == BufferedImage.TYPE_INT_RGB && image.width == width && image.height == height)
            return image
        def canvas = new BufferedImage(width, height, BufferedImage.TYPE_INT_RGB)
        Arrays.fill(((DataBufferInt) canvas.raster.dataBuffer).data, -1)
        if (image != null) {
            def graphics = canvas.createGraphics()
            graphics.drawImage(server.isRGB() ? image : asRgb(image), Math.max(0, (int) -box.minX), Math.max(0, (int) -box.minY), null)
            graphics.dispose()
        }
        canvas
    }

    /** Some files hold red, green and blue as three grey planes. */
    private static BufferedImage asRgb(BufferedImage planes) {
        new BufferedImage(planes.width, planes.height, BufferedImage.TYPE_INT_RGB).tap { it.raster.setRect(planes.raster) }
    }
}
