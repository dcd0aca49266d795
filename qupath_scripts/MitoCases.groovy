import java.nio.file.Path
import qupath.lib.projects.ProjectImageEntry

/** A project's cases, as the server sums them up. */
class MitoCases {
    MitoProject images
    Map<String, ProjectImageEntry> entries = [:]
    List<Map> slides
    List<Map> rows
    List<String> faults = []

    MitoCases read() {
        List<String> names = images.project.imageList*.imageName
        String terms = MitoJson.text([images.client.about().version, new MitoChoices(project: images.project).classRoles])
        slides = images.eachEntry { ProjectImageEntry entry ->
            // Two images of one name may be two patients'.
            String name = names.count(entry.imageName) > 1 ? "${entry.imageName} (image ${entry.getID()})" : entry.imageName
            entries[name] = entry
            [name: name, 'case': MitoChoices.caseOf(entry), brief: briefOrNull(name, entry, terms)]
        }
        rows = images.client.json('POST', 'cases', [slides: slides]).cases
        this
    }

    /** The slide to work on next: in the case of `after` while that has one, and then in the cases that follow. */
    ProjectImageEntry next(ProjectImageEntry after) {
        int from = Math.max(0, rows.findIndexOf { row -> row.slides.any { entries[it] == after } })
        entries[(rows.drop(from) + rows.take(from)).find { it.next_slide }?.next_slide]
    }

    Map briefOrNull(String name, ProjectImageEntry entry, String terms) {
        try {
            brief(entry, terms)
        } catch (MitoError | IOException e) {
            if (e instanceof MitoError && e.failsEveryImage())
                throw e
            faults << "${name} cannot be read, and is listed as not counted.".toString()
            null
        }
    }

    /** It is kept beside the image's data, so that only images that were saved since are read again. */
    Map brief(ProjectImageEntry entry, String terms) {
        boolean isUnsaved = images.shown(entry)?.isChanged()
        if (!isUnsaved && !entry.hasImageData())
            return null
        Path file = entry.entryPath.resolve('mitocount-brief.json')
        String stamp = "${MitoProject.stampOf(entry)} ${terms}"
        Map kept = isUnsaved ? [:] : MitoJson.stored(file)
        if (kept.stamp == stamp)
            return kept.brief
        Map brief = images.withImage(entry) { MitoImage image ->
            image.result?.with { Map result ->
                image.client.json('POST', 'brief', [result: result, objects: MitoJson.features(image.objects()), class_roles: image.choices.classRoles])
            }
        }
        if (!isUnsaved && entry.entryPath.toFile().canWrite())
            MitoFiles.write(file, MitoJson.text([format_version: 1, stamp: stamp, brief: brief]), images.project.path)
        brief
    }
}
