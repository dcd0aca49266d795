import java.util.concurrent.ConcurrentHashMap
import javafx.stage.Modality
import javafx.stage.Stage
import javafx.stage.Window
import qupath.fx.dialogs.Dialogs
import qupath.lib.gui.QuPathGUI
import qupath.lib.objects.PathObject

/** The menu's commands that count. Each sends only what the user chose just now. */
class MitoCounting {
    private static final String TITLE = 'Count mitoses'
    private static final Map<String, String> TISSUES = ['Skip the image': null, 'Count all tissue': 'all', 'Count all tissue, which is all tumour': 'tumor']
    private static final Set UNDER_WAY = ConcurrentHashMap.newKeySet()

    QuPathGUI qupath

    void count(MitoImage image, Collection<PathObject> selected = [], Map chosen = [:]) {
        image.save()  // so that the next slide opens with no question
        MitoTask.run(TITLE, { [image.client.about(), MitoQuestions.answering(image) { image.outline(selected) }] }) { answers ->
            def (about, outline) = answers
            if (outline == null && !Dialogs.showYesNoDialog(TITLE, 'No tumour is outlined. Count in all tissue, normal tissue included?'))
                return
            boolean needsScheme = !image.stored && !image.choices.schemeOf(MitoChoices.caseOf(image.entry))
            Map options = needsScheme && !chosen ? askOptions(image, about) : chosen
            if (options != null)
                start(image, outline, options)
        }
    }

    void countSelection(MitoImage image) {
        def selected = image.imageData.hierarchy.selectionModel.selectedObjects.findAll { it.isAnnotation() && it.getROI().isArea() && !MitoVerdicts.markOf(it) }
        if (!selected)
            throw new MitoError('no area of yours is selected', 'Select the areas to count in, or choose Count mitoses for all of the tumour')
        count(image, selected)
    }

    void options(MitoImage image) {
        MitoTask.run('Counting options', { image.client.about() }) { Map about ->
            Map chosen = askOptions(image, about)
            if (chosen != null && image.stored)
                count(image, image.selectedBefore(), chosen)
        }
    }

    /** Gives all of the options for a new slide, and only those that the user changed for a counted one. */
    Map askOptions(MitoImage image, Map about) {
        def (choices, result, caseName) = [image.choices, image.result, MitoChoices.caseOf(image.entry)]
        def scheme = result?.scheme ?: choices.schemeOf(caseName)
        // With its area, which may have been changed, so that the plain scheme can be chosen again.
        scheme = scheme instanceof Map ? "${scheme.name}, in ${scheme.area_mm2} mm\u00b2 as now".toString() : scheme
        Map shown = [scheme: 'nottingham'] + choices.forNewSlides + (scheme ? [scheme: scheme] : [:]) +
                (result ? [model: result.model.name, method: result.search.method ?: about.methods[0]] : [:]) + (image.entry ? ['case': caseName] : [:])
        Map chosen = MitoForms.askOptions('Counting options', shown, about)
        if (chosen == null)
            return null
        String newCase = chosen.remove('case')
        Map changed = chosen.findAll { key, value -> value != shown[key] }
        if (image.entry && newCase != (caseName ?: ''))
            choices.keepCase(image.entry, newCase)
        if (!changed.scheme && (choices.schemeOf(newCase) || !about.schemes[chosen.scheme]))
            chosen.remove('scheme')  // a slide that joins a case takes its scheme
        choices.keepForNewSlides(result ? changed : chosen)
        if (!result && chosen.scheme)
            choices.keepScheme(newCase, chosen.scheme)
        result ? changed : chosen
    }

    void start(MitoImage image, Map outline, Map chosen) {
        def subject = image.entry ?: image.imageData
        if (subject in UNDER_WAY)
            throw new MitoError('this image is being counted', 'Wait for that count, or cancel it')
        if (MitoReview.current?.image?.imageData?.is(image.imageData))
            MitoReview.current.close()
        UNDER_WAY << subject
        MitoTask.run("Counting ${image.name}", { progress ->
            try {
                MitoSteps.finish()
                image.progress = progress
                MitoQuestions.answering(image) { new MitoProject(project: image.project, client: image.client, progress: progress).count(image, outline, chosen) }
            } finally {
                UNDER_WAY.remove(subject)
            }
        }) { Map reply -> counted(image, chosen, reply) }
    }

    void counted(MitoImage image, Map chosen, Map reply) {
        if (chosen.scheme)
            image.choices.keepScheme(MitoChoices.caseOf(image.entry), chosen.scheme)
        MitoWorklist.refreshIfOpen()
        def open = qupath.imageData
        boolean isInSight = image.imageData.is(open) || (open && image.entry && image.project.getEntry(open) == image.entry)
        boolean isBusy = MitoReview.current || Window.windows.any { it instanceof Stage && it.modality != Modality.NONE }
        if (isInSight && !isBusy)
            MitoReview.open(qupath, MitoMenu.imageOf(qupath).tap { key = reply.key }, reply)
        else if (image.entry || qupath.allViewers.any { it.imageData.is(image.imageData) })
            Dialogs.showInfoNotification("${image.name} is counted", reply.view.line)
        else
            throw new MitoError('the image was closed while it was counted', 'Count it again. In a project, counting goes on while you open other images')
    }

    void countProject(MitoProject images) {
        String title = 'Count the whole project'
        MitoTask.run(title, { images.client.about() }) { Map about ->
            def choices = new MitoChoices(project: images.project)
            Map chosen = MitoForms.askOptions('Options for slides that are not counted yet', choices.forNewSlides, about)
            String rule = chosen ? Dialogs.showChoiceDialog(title, 'Where no tumour is outlined', TISSUES.keySet(), TISSUES.keySet()[0]) : null
            if (!rule)
                return
            choices.keepForNewSlides(chosen)
            MitoReview.current?.close()
            MitoTask.run(title, { images.progress = it; images.countAll(TISSUES[rule], MitoQuestions.&aboutClasses) }) { String text ->
                MitoWorklist.refreshIfOpen()
                Dialogs.showTextWindow(qupath.stage, 'Mitotic counts', text, Modality.NONE, false)
            }
        }
    }
}
