import java.awt.geom.Point2D
import java.awt.geom.Rectangle2D
import javafx.stage.Window
import javax.imageio.ImageIO
import qupath.lib.gui.viewer.QuPathViewer

/** Steers the viewer in a review. */
class MitoViewer {
    private static final double HIGH_POWER_UM = 0.25, TOO_FAR_UM = 0.6  // a screen pixel

    final QuPathViewer viewer
    final MitoRings rings
    Window window
    private final double umPerPx
    private double usersZoom, ourZoom  // downsamples: for figures, and as we last set it to show an area

    MitoViewer(QuPathViewer viewer) {
        this.viewer = viewer
        umPerPx = viewer.imageData.server.pixelCalibration.averagedPixelSizeMicrons
        ourZoom = viewer.downsampleFactor
        usersZoom = ourZoom * umPerPx < TOO_FAR_UM ? ourZoom : HIGH_POWER_UM / umPerPx
        rings = MitoRings.of(viewer).tap { takeOver(true) }
    }

    void close() {
        rings.takeOver(false)
        rings.selected = null
        showDensity(null)
    }

    void showFigure(double x, double y) {
        rings.selected = new Point2D.Double(x, y)
        if (viewer.downsampleFactor == ourZoom)
            viewer.downsampleFactor = usersZoom
        ourZoom = Double.NaN
        centre(x, y)
    }

    /** `box` is x, y, width and height in pixels. */
    void showBox(List box, double margin = 1.15) {
        rings.selected = null
        if (viewer.downsampleFactor != ourZoom)
            usersZoom = viewer.downsampleFactor
        viewer.downsampleFactor = margin * Math.max(box[2] / (viewer.view.width - hiddenWidth()), box[3] / viewer.view.height)
        ourZoom = viewer.downsampleFactor
        centre(box[0] + box[2] / 2, box[1] + box[3] / 2)
    }

    void showAround(List centrePx, List sizeUm) {
        def (width, height) = sizeUm.collect { it / umPerPx }
        showBox([centrePx[0] - width / 2, centrePx[1] - height / 2, width, height], 1.03)
    }

    void showDensity(Map density) {
        rings.densityBox = density ? new Rectangle2D.Double(*density.box_px*.doubleValue()) : null
        rings.density = density ? ImageIO.read(new ByteArrayInputStream(density.png.decodeBase64())) : null
        viewer.repaint()
    }

    /** Null if it is off the slide. */
    List<Double> pointAt(double screenX, double screenY) {
        def point = viewer.componentPointToImagePoint(screenX, screenY, null, false)
        new Rectangle2D.Double(0, 0, viewer.serverWidth, viewer.serverHeight).contains(point) ? [point.x, point.y] : null
    }

    void centre(double x, double y) {
        viewer.setCenterPixelLocation(x - hiddenWidth() * viewer.downsampleFactor / 2, y)
        viewer.repaint()
    }

    /** Of the viewer's left side, under our window. Nothing that the reviewer must see may lie there. */
    double hiddenWidth() {
        double left = viewer.view.localToScreen(0, 0).x, hidden = window.x + window.width - left
        window.x < left + 100 && hidden > 0 && hidden < viewer.view.width - 200 ? hidden : 0
    }
}
