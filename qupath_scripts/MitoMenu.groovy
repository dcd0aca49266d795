import com.google.gson.JsonObject
import java.nio.file.Files
import java.nio.file.Path
import javafx.scene.control.MenuItem
import javafx.scene.control.SeparatorMenuItem
import qupath.fx.dialogs.Dialogs
import qupath.lib.gui.QuPathGUI
import qupath.lib.gui.tools.GuiTools
import qupath.lib.images.ImageData

/** The Mitocount menu and its commands. */
class MitoMenu {
    QuPathGUI qupath

    static void install(QuPathGUI qupath) {
        def commands = new MitoMenu(qupath: qupath)
        qupath.allViewers.each { MitoRings.of(it) }
        def item = { String text, Closure command -> new MenuItem(text).tap { onAction = { MitoTask.guarded(command) } } }
        qupath.getMenu('Mitocount', true).items.setAll(
                item('Count mitoses', commands.&count),
                item('Review...', commands.&review),
                item('Open report', commands.&report),
                new SeparatorMenuItem(),
                item('Count the whole project', commands.&countProject),
                item('Counting options...', commands.&options),
                item('Settings...', MitoForms.&askSettings),
                item('Remove this menu', commands.&uninstall))
    }

    void count() {
        MitoImage image = current()
        def selected = image.imageData.hierarchy.selectionModel.selectedObjects.findAll { it.isAnnotation() }
        MitoTask.run('Count mitoses', { [image.client.about(), image.outline(selected)] }) { answers ->
            def (about, outline) = answers
            if (outline == null && !Dialogs.showYesNoDialog('Count mitoses', 'No tumour is outlined. Count in all tissue?'))
                return
            Map chosen = MitoForms.optionsOf(qupath.project) ?: MitoForms.askOptions(qupath.project, about)
            if (chosen)
                MitoTask.run('Count mitoses', { progress -> image.tap { it.progress = progress }.count(outline, chosen) }) { showCount(image, it) }
        }
    }

    void showCount(MitoImage image, JsonObject reply) {
        if (!isOpen(image.imageData))
            throw new MitoError('the image was closed while it was counted', 'Open it and count again')
        MitoViewer.showHotspot(qupath, image.imageData)
        if (Dialogs.showYesNoDialog('Mitotic count', reply.get('summary').asString + '\n\nReview it now?'))
            MitoReview.open(qupath, image, reply)
    }

    void review() {
        MitoImage image = current()
        MitoTask.run('Review', { image.client.about(); image.sync() }) { MitoReview.open(qupath, image, it) }
    }

    void report() {
        MitoImage image = current()
        MitoTask.run('Open report', { progress -> image.client.about(); image.tap { it.progress = progress }.report() }) { byte[] page ->
            def entry = qupath.project?.getEntry(image.imageData)
            Path path = entry ? entry.entryPath.resolve('mitocount-report.html') : Files.createTempFile('mitocount', '.html').tap { toFile().deleteOnExit() }
            MitoSettings.write(path, new String(page, 'UTF-8'))
            GuiTools.browseURI(path.toUri())
        }
    }

    void countProject() {
        def project = qupath.project
        if (project == null)
            throw new MitoError('no project is open', 'Open one under File > Project')
        def client = new MitoClient()
        MitoTask.run('Count the whole project', { client.about() }) { about ->
            Map chosen = MitoForms.optionsOf(project) ?: MitoForms.askOptions(project, about)
            String rule = chosen ? Dialogs.showChoiceDialog('Count the whole project', 'Where no tumour is outlined', ['Skip the image', 'Count all tissue'], 'Skip the image') : null
            if (rule) {
                def counter = new MitoProject(qupath: qupath, project: project, client: client, options: chosen, allTissue: rule == 'Count all tissue')
                MitoTask.run('Count the whole project', counter.&countAll) { Dialogs.showTextWindow(qupath.stage, 'Mitotic counts', it, javafx.stage.Modality.NONE, false) }
            }
        }
    }

    void options() {
        MitoTask.run('Counting options', { new MitoClient().about() }) { MitoForms.askOptions(qupath.project, it) }
    }

    void uninstall() {
        if (Dialogs.showYesNoDialog('Mitocount', 'Remove the Mitocount menu? Counts and verdicts stay in your projects.')) {
            MitoInstaller.uninstall()
            qupath.menuBar.menus.remove(qupath.getMenu('Mitocount', false))
        }
    }

    MitoImage current() {
        ImageData imageData = qupath.imageData
        MitoJob.checked(imageData)
        String name = qupath.project?.getEntry(imageData)?.imageName ?: qupath.getDisplayedImageName(imageData)
        new MitoImage(client: new MitoClient(), imageData: imageData, name: name)
    }

    boolean isOpen(ImageData imageData) {
        qupath.allViewers.any { it.imageData.is(imageData) }
    }
}
