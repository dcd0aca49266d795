import javafx.application.Platform
import javafx.beans.value.ChangeListener
import javafx.scene.control.SeparatorMenuItem
import qupath.fx.dialogs.Dialogs
import qupath.lib.common.ColorTools
import qupath.lib.gui.QuPathGUI
import qupath.lib.images.ImageData
import qupath.lib.objects.classes.PathClass

/** The Mitocount menu and its commands. */
class MitoMenu {
    QuPathGUI qupath

    static void install(QuPathGUI qupath) {
        def (commands, counting) = [new MitoMenu(qupath: qupath), new MitoCounting(qupath: qupath)]
        qupath.allViewers.each { MitoRings.of(it) }
        qupath.projectProperty().addListener({ property, before, after -> Platform.runLater { commands.offerInSitu() } } as ChangeListener)
        def item = MitoForms.&item
        qupath.getMenu('Mitocount', true).items.setAll(
                item('Count mitoses') { counting.count(imageOf(qupath)) },
                item('Review...') { commands.review() },
                item('Open report', commands.&report),
                item('Worklist...') { MitoWorklist.open(qupath) },
                new SeparatorMenuItem(),
                item('Second reading...') { commands.review(second_reading: true) },
                item('Count in the selected areas') { counting.countSelection(imageOf(qupath)) },
                item('Count the whole project') { counting.countProject(imagesOf(qupath)) },
                item('Counting options...') { counting.options(imageOf(qupath)) },
                new SeparatorMenuItem(),
                item('Adapt the model to this laboratory', commands.&adapt),
                item('Settings...', MitoForms.&askSettings),
                item('Remove this menu', commands.&uninstall))
    }

    /** In a new project only, since a class that someone removed should stay away. */
    void offerInSitu() {
        if (qupath.project != null && !qupath.project.imageList && !qupath.availablePathClasses.any { it?.name == 'In situ' })
            qupath.availablePathClasses.add(PathClass.fromString('In situ', ColorTools.packRGB(255, 150, 200)))
    }

    void review(Map step = [:]) {
        MitoImage image = imageOf(qupath)
        MitoReview.current?.close()
        // A second reader must not glimpse the first one's rings and count meanwhile.
        MitoRings blank = step.second_reading ? MitoRings.of(qupath.viewer).tap { takeOver(true, true) } : null
        MitoTask.run('Review', { progress ->
            try {
                MitoSteps.finish()
                image.client.about()
                image.tap { it.progress = progress }.storedJob().close()
                MitoQuestions.answering(image) { image.sync(step) }
            } finally {
                Platform.runLater { blank?.takeOver(false) }
            }
        }) { MitoReview.open(qupath, image, it) }
    }

    void report() {
        MitoImage image = imageOf(qupath)
        MitoTask.run('Open report', { progress ->
            image.tap { it.progress = progress }.client.about()
            MitoQuestions.answering(image) { MitoReports.ofSlide(image) }
        }, MitoForms.&showReport)
    }

    void adapt() {
        String title = 'Adapt the model'
        MitoProject images = imagesOf(qupath)
        MitoTask.run(title, { images.progress = it; images.client.about(); images.adapt() }) { Map reply ->
            if (!reply.installed)
                Dialogs.showMessageDialog(title, reply.text)
            else if (Dialogs.showYesNoDialog(title, "${reply.text}\n\nCount this project's new slides with ${reply.model}?"))
                new MitoChoices(project: images.project).keepForNewSlides(model: reply.model)
        }
    }

    void uninstall() {
        if (Dialogs.showYesNoDialog('Mitocount', 'Remove the Mitocount menu? Counts and verdicts stay in your projects.')) {
            MitoInstaller.uninstall()
            qupath.menuBar.menus.remove(qupath.getMenu('Mitocount', false))
        }
    }

    static MitoImage imageOf(QuPathGUI qupath) {
        ImageData imageData = qupath.imageData
        MitoJob.checked(imageData)
        String name = qupath.project?.getEntry(imageData)?.imageName ?: qupath.getDisplayedImageName(imageData)
        new MitoImage(client: new MitoClient(), project: qupath.project, imageData: imageData, name: name)
    }

    static MitoProject imagesOf(QuPathGUI qupath) {
        if (qupath.project == null)
            throw new MitoError('no project is open', 'Open one under File > Project')
        new MitoProject(project: qupath.project, client: new MitoClient())
    }
}
