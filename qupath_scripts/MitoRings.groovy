import groovy.transform.CompileStatic
import java.awt.BasicStroke
import java.awt.Color
import java.awt.Graphics2D
import java.awt.geom.Ellipse2D
import java.awt.geom.Point2D
import java.awt.geom.Rectangle2D
import java.awt.image.BufferedImage
import qupath.lib.gui.viewer.QuPathViewer
import qupath.lib.gui.viewer.overlays.PathOverlay
import qupath.lib.images.ImageData
import qupath.lib.objects.PathObject
import qupath.lib.objects.hierarchy.PathObjectHierarchy
import qupath.lib.regions.ImageRegion

/** Rings each figure, since QuPath's own dot vanishes at low power and hides the cell at high power. It draws the density too. */
@CompileStatic
class MitoRings implements PathOverlay {
    private static final double RADIUS_UM = 13d
    private static final double LOW_POWER_UM = 2d  // a screen pixel; from here on, the thousands of false figures would hide the tissue

    QuPathViewer viewer
    Point2D selected
    boolean always  // even while QuPath hides detections
    BufferedImage density
    Rectangle2D densityBox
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
            figures = imageData.getProperty(MitoImage.RESULT) ? MitoVerdicts.figuresOf(imageData) : [] as List<PathObject>
        foundAt = now
        figures
    }

    @Override
    void paintOverlay(Graphics2D graphics, ImageRegion region, double downsample, ImageData imageData, boolean completely) {
        if (imageData == null || !(always || viewer.overlayOptions.showDetections))
            return
        if (density != null)
            graphics.drawImage(density, (int) densityBox.x, (int) densityBox.y, (int) densityBox.width, (int) densityBox.height, null)
        double umPerPx = imageData.serverMetadata.pixelCalibration.averagedPixelSizeMicrons
        double radius = Math.max(RADIUS_UM / umPerPx, 4 * downsample)
        boolean isLowPower = downsample * umPerPx > LOW_POWER_UM
        def clip = graphics.clipBounds, faint = MitoVerdicts.CLASSES.subMap(['candidate', 'rejected']).values()
        graphics.stroke = new BasicStroke((float) ((isLowPower ? 2 : 3) * downsample))
        for (PathObject figure : figuresIn(imageData)) {
            def ring = ring(figure.getROI().centroidX, figure.getROI().centroidY, radius)
            if ((clip == null || ring.intersects(clip)) && !(isLowPower && faint.contains(figure.pathClass))) {
                graphics.color = new Color(figure.pathClass == null ? 0 : (int) figure.pathClass.color)
                graphics.draw(ring)
            }
        }
        if (selected != null) {
            graphics.color = Color.BLACK
            graphics.stroke = new BasicStroke((float) (3 * downsample))
            graphics.draw(ring(selected.x, selected.y, radius + 5 * downsample))
        }
    }

    private static Ellipse2D ring(double x, double y, double radius) {
        new Ellipse2D.Double(x - radius, y - radius, 2 * radius, 2 * radius)
    }
}
