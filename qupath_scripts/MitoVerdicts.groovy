import groovy.transform.CompileStatic
import qupath.lib.common.ColorTools
import qupath.lib.images.ImageData
import qupath.lib.objects.PathObject
import qupath.lib.objects.classes.PathClass
import qupath.lib.objects.hierarchy.PathObjectHierarchy

/** Our objects. A figure's class is its verdict, and so is saved with the image. */
@CompileStatic
class MitoVerdicts {
    static final Map<String, PathClass> CLASSES = [
            confirmed: classOf('Mitosis', 0, 200, 70),
            atypical : classOf('Mitosis: Atypical', 220, 0, 220),
            unsure   : classOf('Unsure', 255, 130, 0),
            rejected : classOf('Not mitosis', 130, 130, 130),
            mitosis  : classOf('Mitosis (unreviewed)', 255, 214, 0),
            candidate: classOf('Mitosis candidate', 0, 190, 255),
    ]

    static List<PathObject> figuresOf(ImageData imageData) {
        imageData.hierarchy.detectionObjects.findAll { markOf(it) == 'figure' && it.getROI().isPoint() }.toList()
    }

    static String markOf(PathObject object) {
        object.hasMetadata() ? object.metadata.get('mitocount') : null
    }

    /** A change sets a figure's class and measurements, and never moves it. */
    static void redraw(PathObjectHierarchy hierarchy, List<String> removed, List<PathObject> added, List<PathObject> changed, Closure<Boolean> mayTouch) {
        Set<UUID> ids = (removed.collect { UUID.fromString(it) } + changed*.getID()).toSet()
        Map<UUID, PathObject> shown = [:]
        for (PathObject each : hierarchy.getAllObjects(false)) {
            if (ids.contains(each.getID()) && mayTouch(each))
                shown[each.getID()] = each
        }
        List<PathObject> gone = removed.collect { shown[UUID.fromString(it)] }.findAll()
        if (gone)
            hierarchy.removeObjects(gone, true)
        if (added)
            hierarchy.addObjects(added)
        List<PathObject> judged = changed.findAll { shown.containsKey(it.getID()) }.collect { PathObject model ->
            PathObject figure = shown[model.getID()]
            figure.pathClass = model.pathClass
            figure.measurementList.putAll(model.measurementList)
            figure
        }
        if (judged)
            hierarchy.fireObjectClassificationsChangedEvent(MitoVerdicts, judged)
    }

    private static PathClass classOf(String name, int red, int green, int blue) {
        PathClass.fromString(name, ColorTools.packRGB(red, green, blue))
    }
}
