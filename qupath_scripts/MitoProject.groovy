import qupath.lib.gui.QuPathGUI
import qupath.lib.images.ImageData
import qupath.lib.projects.Project
import qupath.lib.projects.ProjectImageEntry

/** Counts every image of a project, saving each as it is done. One image's fault does not stop the rest. */
class MitoProject {
    QuPathGUI qupath
    Project project
    MitoClient client
    Map options
    boolean allTissue

    String countAll(Closure progress) {
        List<ProjectImageEntry> entries = project.imageList
        entries.indexed().collect { int index, entry ->
            def told = { String stage, int done, int total -> progress("Image ${index + 1} of ${entries.size()}: ${stage}".toString(), done, total) }
            told('Opening', 0, 0)
            try {
                "${entry.imageName}\n${count(entry, told)}"
            } catch (MitoError | IOException e) {
                if (e instanceof MitoError && e.code in ['down', 'token'])
                    throw e
                "${entry.imageName}\nNOT COUNTED. ${e instanceof MitoError ? e.message.replace('\n\n', ' ') : 'It cannot be read or saved.'}"
            }
        }.join('\n\n')
    }

    String count(ProjectImageEntry entry, Closure progress) {
        ImageData shown = shown(entry)
        def savedAt = { entry.entryPath.resolve('data.qpdata').toFile().lastModified() }
        long before = savedAt()
        ImageData imageData = shown ?: entry.readImageData()
        try {
            def image = new MitoImage(client: client, imageData: imageData, name: entry.imageName, progress: progress)
            def outline = image.outline(image.selectedBefore())
            if (outline == null && !allTissue)
                throw new MitoError('no tumour is outlined', 'Draw around it')
            String summary = image.count(outline, options).get('summary').asString
            // Saving over what someone has opened or saved meanwhile would lose their work, or ours.
            if (!this.shown(entry).is(shown) || (shown == null && savedAt() != before))
                throw new MitoError('it was opened, closed or saved while it was counted', 'Count it again')
            entry.saveImageData(imageData)
            summary
        } finally {
            if (shown == null)
                imageData.server.close()
        }
    }

    ImageData shown(ProjectImageEntry entry) {
        qupath?.allViewers*.imageData?.find { it != null && project.getEntry(it) == entry }
    }
}
