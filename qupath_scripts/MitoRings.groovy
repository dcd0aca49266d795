import groovy.transform.CompileStatic
import java.awt.BasicStroke
import java.awt.Color
import java.awt.Graphics2D
import java.awt.geom.Ellipse2D
import qupath.lib.gui.viewer.QuPathViewer
import qupath.lib.gui.viewer.overlays.PathOverlay
import qupath.lib.images.ImageData
import qupath.lib.objects.PathObject
import qupath.lib.objects.hierarchy.PathObjectHierarchy
import qupath.lib.regions.ImageRegion

/** Rings each figure, since QuPath's own dot vanishes at low power and hides the cell at high power. */
@CompileStatic
class MitoRings implements PathOverlay {
    private static final double RADIUS_UM = 13

    QuPathViewer viewer
    PathObject selected
    boolean always  // even while QuPath hides detections
    private List<PathObject> figures = []
    private List<Number> foundAt

    static MitoRings of(QuPathViewer viewer) {
        MitoRings rings = (MitoRings) viewer.customOverlayLayers.find { it instanceof MitoRings }
        if (rings == null)
            viewer.customOverlayLayers.add(rings = new MitoRings(viewer: viewer))
        rings
    }

    List<PathObject> figuresIn(ImageData imageData) {
        PathObjectHierarchy hierarchy = imageData.hierarchy
        List<Number> now = [System.identityHashCode(hierarchy), hierarchy.eventCount] as List<Number>
        if (now != foundAt)
            figures = imageData.getProperty(MitoImage.RESULT) ? MitoImage.figuresOf(imageData) : [] as List<PathObject>
        foundAt = now
        figures
    }

    @Override
    void paintOverlay(Graphics2D graphics, ImageRegion region, double downsample, ImageData imageData, boolean completely) {
        if (imageData == null || !(always || viewer.overlayOptions.showDetections))
            return
        double radius = Math.max(RADIUS_UM / imageData.serverMetadata.pixelCalibration.averagedPixelSizeMicrons, 3 * downsample)
        def clip = graphics.clipBounds
        for (PathObject figure : figuresIn(imageData)) {
            def ring = new Ellipse2D.Double(figure.getROI().centroidX - radius, figure.getROI().centroidY - radius, 2 * radius, 2 * radius)
            if (clip == null || ring.intersects(clip)) {
                graphics.color = new Color(figure.pathClass == null ? 0 : (int) figure.pathClass.color)
                graphics.stroke = new BasicStroke((float) (downsample * (figure.is(selected) ? 5 : 2)))
                graphics.draw(ring)
            }
        }
    }
}
