import java.nio.file.Files
import qupath.lib.images.ImageData
import qupath.lib.images.servers.*
import qupath.lib.objects.PathObjects
import qupath.lib.objects.classes.PathClass
import qupath.lib.regions.ImageRegion
import qupath.lib.roi.ROIs

def slides = MitoSettings.home().resolve('slides')
def say = { key, value -> System.out.println("@${key} ${MitoJson.text(value)}") }
def fault = { work ->
    try {
        work()
        null
    } catch (MitoError e) {
        [code: e.code, line: e.line, labels: e.labels]
    }
}
def opened = { String name, String... arguments -> ImageServers.buildServer(slides.resolve(name).toUri(), arguments) }
def imageOf = { server -> new MitoImage(client: new MitoClient(), imageData: new ImageData(server, ImageData.ImageType.BRIGHTFIELD_H_E)) }
def draw = { image, String label, int ... box ->
    PathObjects.createAnnotationObject(ROIs.createRectangleROI(*box, null), PathClass.fromString(label)).tap { image.imageData.hierarchy.addObject(it) }
}
