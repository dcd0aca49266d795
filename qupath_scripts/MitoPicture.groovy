import java.awt.Rectangle
import javafx.geometry.Pos
import javafx.scene.control.Label
import javafx.scene.image.Image
import javafx.scene.image.ImageView
import javafx.scene.image.PixelFormat
import javafx.scene.image.WritableImage
import javafx.scene.layout.Region
import javafx.scene.layout.StackPane
import javafx.scene.paint.Color
import javafx.scene.shape.Circle
import javafx.scene.shape.StrokeType
import qupath.lib.images.servers.ImageServer

/** One figure on a page: its pixels, in a frame whose colour is its mark. */
@groovy.transform.CompileStatic
class MitoPicture extends StackPane {
    static final int LEAST_PX = 160, FRAME_PX = 4
    static final Map<String, String> WORDS = [confirmed: 'Mitosis', rejected: 'Not mitosis', atypical: 'Atypical', unsure: 'Unsure']

    final String figureId
    final double xPx, yPx
    String mark
    boolean isOutside  // the hotspot has moved away from it
    long seenSince  // 0 until it has been drawn and in sight
    final ImageView pixels = new ImageView()
    private final Label tag = new Label()
    private final Circle ring = new Circle(0, Color.TRANSPARENT)
    private final javafx.scene.shape.Rectangle frame = new javafx.scene.shape.Rectangle(0, 0, Color.TRANSPARENT)

    MitoPicture(Map picture) {
        figureId = picture['id']
        xPx = picture['x_px'] as double
        yPx = picture['y_px'] as double
        mark = picture['mark']
        ring.stroke = Color.rgb(255, 255, 255, 0.6d)  // says which cell is meant
        frame.strokeType = StrokeType.INSIDE
        setAlignment(tag, Pos.BOTTOM_LEFT)
        children.addAll(pixels, ring, frame, tag)
        setMaxSize(Region.USE_PREF_SIZE, Region.USE_PREF_SIZE)
    }

    void resizeTo(double side) {
        pixels.fitWidth = pixels.fitHeight = side
        frame.width = frame.height = side + 2 * FRAME_PX
        ring.radius = 0.36d * side
    }

    void redraw(boolean isSelected) {
        Color colour = mark == 'rejected' ? Color.gray(0.8d) : colourOf(mark)
        frame.stroke = isSelected ? Color.BLACK : colour
        frame.strokeWidth = FRAME_PX
        tag.text = WORDS[mark] + (isOutside ? ', outside' : '')
        pixels.opacity = isOutside ? 0.4d : 1d
        tag.textFill = mark == 'atypical' ? Color.WHITE : Color.BLACK
        tag.background = javafx.scene.layout.Background.fill(colour)
        tag.padding = new javafx.geometry.Insets(1, 6, 1, 6)
    }

    static Color colourOf(String kind) {
        int rgb = MitoVerdicts.CLASSES[kind].color
        Color.rgb(rgb >> 16 & 255, rgb >> 8 & 255, rgb & 255)
    }

    /** The scan's own pixels: 32 to 40 microns, so that at 40x none is lost in a picture of the least size. */
    Image read(ImageServer server) {
        double umPerPx = server.pixelCalibration.averagedPixelSizeMicrons
        int side = (int) Math.round(Math.min(40 / umPerPx, Math.max((double) LEAST_PX, 32 / umPerPx)))
        def image = MitoTiles.box(server, 1, new Rectangle((int) Math.round(xPx - side / 2d), (int) Math.round(yPx - side / 2d), side, side))
        int[] argb = image.getRGB(0, 0, side, side, null, 0, side)
        new WritableImage(side, side).tap { it.pixelWriter.setPixels(0, 0, side, side, PixelFormat.intArgbInstance, argb, 0, side) }
    }
}
