import groovy.transform.CompileStatic
import qupath.lib.common.ColorTools
import qupath.lib.objects.PathObject
import qupath.lib.objects.PathObjects
import qupath.lib.objects.classes.PathClass
import qupath.lib.objects.hierarchy.PathObjectHierarchy
import qupath.lib.regions.ImagePlane
import qupath.lib.roi.ROIs

/** Giving verdicts and taking them back. A verdict is an object's class, and so is saved with the image. */
class MitoVerdicts {
    static final PathClass CONFIRMED = PathClass.fromString('Mitosis', ColorTools.packRGB(0, 200, 70))
    static final PathClass REJECTED = PathClass.fromString('Not mitosis', ColorTools.packRGB(130, 130, 130))
    private static final String UNREVIEWED = 'Mitosis (unreviewed)', CANDIDATE = 'Mitosis candidate'

    PathObjectHierarchy hierarchy
    private final Deque<List> history = new ArrayDeque<>()

    @CompileStatic
    static String of(PathObject figure) {
        String name = figure.pathClass?.toString()
        name in [null, UNREVIEWED, CANDIDATE] ? null : (figure.pathClass == CONFIRMED ? 'confirmed' : 'rejected')
    }

    /** The counted figures, and the others. */
    @CompileStatic
    static List<List<PathObject>> sides(List<PathObject> figures) {
        List<PathObject> counted = [], others = []
        for (PathObject figure : figures)
            (isCounted(figure) ? counted : others).add(figure)
        [counted, others]
    }

    @CompileStatic
    static boolean isCounted(PathObject figure) {
        CONFIRMED.equals(figure.pathClass) || UNREVIEWED.equals(figure.pathClass?.name)
    }

    void judge(PathObject figure, PathClass verdict) {
        history.push([figure, figure.pathClass])
        classify(figure, verdict)
    }

    PathObject add(double x, double y) {
        def figure = PathObjects.createDetectionObject(ROIs.createPointsROI(x, y, ImagePlane.defaultPlane), CONFIRMED)
        figure.metadata.putAll(['mitocount': 'figure', 'mitocount.format': '1'])
        history.push([figure, REJECTED])  // deleting a figure is no verdict, so undoing rejects it
        hierarchy.addObject(figure)
        figure
    }

    /** The figure whose verdict was taken back, if any. */
    PathObject undo() {
        history.poll()?.with { step ->
            classify(step[0], step[1])
            step[0]
        }
    }

    void classify(PathObject figure, PathClass pathClass) {
        figure.pathClass = pathClass
        hierarchy.fireObjectClassificationsChangedEvent(this, [figure])
    }
}
