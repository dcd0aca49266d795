import qupath.lib.gui.QuPathGUI
import qupath.lib.images.ImageData
import qupath.lib.projects.Project
import qupath.lib.projects.ProjectImageEntry

/** Work on a project's images, whether or not they are open. */
class MitoProject {
    Project project
    MitoClient client
    Closure progress = { String stage, int done, int total -> }

    /** Gives `work` the image as its viewer has it, or else as it was saved. */
    def withImage(ProjectImageEntry entry, Closure work) {
        ImageData open = shown(entry), imageData = open ?: entry.readImageData()
        try {
            work(new MitoImage(client: client, project: project, imageData: imageData, name: entry.imageName, progress: progress))
        } finally {
            if (open == null)
                imageData.close()
        }
    }

    /**
     * Counts and saves. The user may open, close or save the image meanwhile, so the result goes to the image as it is by then.
     * Gives the server's reply.
     */
    Map count(MitoImage image, Map outline, Map chosen) {
        ProjectImageEntry entry = image.entry
        if (entry == null)
            return image.count(outline, chosen)
        String startedFrom = image.stored
        Map counted = image.counted(outline, chosen), reply = null
        while (reply == null) {
            String savedAt = stampOf(entry)
            reply = withImage(entry) { MitoImage now ->
                now.amending = image.amending
                // A signature given meanwhile must not be lost.
                Map answer = now.stored == startedFrom ? now.sync([:], counted) : now.count(outline, chosen)
                MitoTask.onUiThread {
                    ImageData open = shown(entry)
                    if (open == null ? stampOf(entry) != savedAt : !open.is(now.imageData))
                        return null
                    now.save()
                    answer
                }
            }
        }
        reply
    }

    /** One image's fault does not stop the rest. `asking` runs the work on each image, and may put questions. */
    String countAll(String tissue, Closure asking = { image, work -> work() }) {
        eachEntry { ProjectImageEntry entry ->
            try {
                "${entry.imageName}\n" + withImage(entry) { MitoImage image -> asking(image) { image.countUnattended([:], tissue, this.&count.curry(image)) } }
            } catch (MitoError | IOException e) {
                if (e instanceof MitoError && e.failsEveryImage())
                    throw e
                "${entry.imageName}\nNOT COUNTED. ${e instanceof MitoError ? e.line : 'It cannot be read or saved.'}"
            }
        }.join('\n\n')
    }

    /** Has the server adapt the model to the signed reviews. Gives its reply, whose text names the slides that were left out. */
    Map adapt() {
        List<MitoJob> jobs = []
        List<String> leftOut = []
        try {
            eachEntry { ProjectImageEntry entry ->
                try {
                    withImage(entry) { MitoImage image ->
                        if (image.result?.submission)
                            jobs << image.storedJob(for_adapting: true, name: entry.imageName, earlier: image.result + image.newCase(image.result))
                    }
                } catch (MitoError | IOException e) {
                    if (e instanceof MitoError && e.failsEveryImage())
                        throw e
                    leftOut << "Left out: ${entry.imageName}. ${e instanceof MitoError ? e.reason : 'It cannot be read'}.".toString()
                }
            }
            if (!jobs)
                throw new MitoError(['this project has no signed review to learn from', *leftOut].join('\n'), 'Review and sign some slides first')
            progress('Adapting, for up to two minutes', 0, 0)
            Map reply = client.json('POST', 'adapt', [jobs: jobs*.id, model: new MitoChoices(project: project).forNewSlides.model])
            reply + [text: [reply.text, *leftOut].join('\n')]
        } finally {
            jobs*.close()
        }
    }

    List eachEntry(Closure work) {
        List<ProjectImageEntry> entries = project.imageList
        Closure whole = progress
        try {
            entries.indexed().collect { int index, entry ->
                progress = { String stage, int done, int total -> whole("Image ${index + 1} of ${entries.size()}: ${stage}".toString(), done, total) }
                progress('Opening', 0, 0)
                work(entry)
            }
        } finally {
            progress = whole
        }
    }

    ImageData shown(ProjectImageEntry entry) {
        QuPathGUI.instance?.allViewers*.imageData?.find { it != null && project.getEntry(it) == entry }
    }

    static String stampOf(ProjectImageEntry entry) {
        entry.entryPath.resolve('data.qpdata').toFile().with { "${lastModified()} ${length()}" }
    }
}
