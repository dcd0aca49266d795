import groovy.transform.CompileStatic
import java.awt.BasicStroke
import java.awt.Color
import java.awt.Graphics2D
import java.awt.geom.Ellipse2D
import java.awt.geom.Point2D
import java.awt.geom.Rectangle2D
import java.awt.image.BufferedImage
import java.util.function.Predicate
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
    BufferedImage density
    Rectangle2D densityBox
    private boolean inReview, isBlank
    private Predicate<PathObject> usersFilter
    private List<PathObject> figures = []
    private List<Number> foundAt

    static MitoRings of(QuPathViewer viewer) {
        MitoRings rings = (MitoRings) viewer.customOverlayLayers.find { it instanceof MitoRings }
        if (rings == null)
            viewer.customOverlayLayers.add(rings = new MitoRings(viewer: viewer))
        rings
    }

    /**
     * In a review only we draw our objects, since the hotspot's name would be a second count beside the window's.
     * While blank, nobody does. QuPath's own switches would outlast a crash, and so are left alone.
     */
    void takeOver(boolean inReview, boolean isBlank = false) {
        def options = viewer.overlayOptions
        if (!this.inReview)
            usersFilter = options.showObjectPredicate
        Predicate<PathObject> notOurs = (PathObject object) -> MitoVerdicts.markOf(object) == null
        options.showObjectPredicate = inReview ? usersFilter?.and(notOurs) ?: notOurs : usersFilter
        this.inReview = inReview
        this.isBlank = isBlank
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
        if (imageData == null || isBlank || !(inReview || viewer.overlayOptions.showDetections))
            return
        if (density != null)
            graphics.drawImage(density, (int) densityBox.x, (int) densityBox.y, (int) densityBox.width, (int) densityBox.height, null)
        double umPerPx = imageData.serverMetadata.pixelCalibration.averagedPixelSizeMicrons
        double radius = Math.max(RADIUS_UM / umPerPx, 4 * downsample)
        boolean isLowPower = downsample * umPerPx > LOW_POWER_UM
        def clip = graphics.clipBounds, faint = MitoVerdicts.CLASSES.subMap(['candidate', 'rejected']).values()
        graphics.stroke = new BasicStroke((float) ((isLowPower ? 2 : 3) * downsample))
        for (PathObject area : inReview ? imageData.hierarchy.annotationObjects : List.<PathObject> of()) {
            if (MitoVerdicts.markOf(area) != null && area.pathClass != null) {
                graphics.color = new Color((int) area.pathClass.color)
                graphics.draw(area.getROI().shape)
            }
        }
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
