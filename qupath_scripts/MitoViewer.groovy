import javafx.stage.Window
import qupath.lib.gui.QuPathGUI
import qupath.lib.gui.viewer.QuPathViewer
import qupath.lib.images.ImageData
import qupath.lib.objects.PathObject

/** Steers the viewer in a review. */
class MitoViewer {
    private static final double CLICK_UM = 7.5

    final QuPathViewer viewer
    final MitoRings rings
    Window gallery
    private final double umPerPx
    private final boolean showedDetections

    MitoViewer(QuPathViewer viewer) {
        this.viewer = viewer
        umPerPx = viewer.imageData.server.pixelCalibration.averagedPixelSizeMicrons
        rings = MitoRings.of(viewer).tap { always = true }
        showedDetections = viewer.overlayOptions.showDetections
        viewer.overlayOptions.showDetections = false
    }

    void close() {
        rings.always = false
        rings.selected = null
        viewer.overlayOptions.showDetections = showedDetections
    }

    static void showHotspot(QuPathGUI qupath, ImageData imageData) {
        QuPathViewer viewer = qupath.allViewers.find { it.imageData.is(imageData) }
        def roi = imageData.hierarchy.annotationObjects.find { it.metadata.mitocount == 'hotspot' }?.getROI()
        if (viewer && roi) {
            MitoRings.of(viewer)
            viewer.setDownsampleFactor(1.15 * Math.max(roi.boundsWidth / viewer.view.width, roi.boundsHeight / viewer.view.height))
            viewer.setCenterPixelLocation(roi.boundsX + roi.boundsWidth / 2, roi.boundsY + roi.boundsHeight / 2)
        }
    }

    void mark(PathObject figure) {
        rings.selected = figure
        viewer.repaint()
    }

    void show(PathObject figure) {
        mark(figure)
        centre(figure.getROI().centroidX, figure.getROI().centroidY, 1)
    }

    void show(double x, double y, double widthUm, double heightUm) {
        mark(null)
        centre(x, y, 1.05 / umPerPx * Math.max(widthUm / (viewer.view.width - hiddenWidth()), heightUm / viewer.view.height))
    }

    /** The figure in whose ring's middle a click fell. */
    PathObject figureAt(double x, double y) {
        def distance = { Math.hypot(it.getROI().centroidX - x, it.getROI().centroidY - y) * umPerPx }
        rings.figuresIn(viewer.imageData).findAll { distance(it) <= CLICK_UM }.min(distance)
    }

    private void centre(double x, double y, double downsample) {
        viewer.setDownsampleFactor(downsample)
        viewer.setCenterPixelLocation(x - hiddenWidth() * downsample / 2, y)
    }

    /** Of the viewer's left side, under the gallery. Nothing that the reviewer must see may lie there. */
    private double hiddenWidth() {
        double hidden = gallery.x + gallery.width - viewer.view.localToScreen(0, 0).x
        hidden > 0 && hidden < 0.6 * viewer.view.width ? hidden : 0
    }
}
