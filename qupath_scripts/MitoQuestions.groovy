import java.util.concurrent.CancellationException
import javafx.application.Platform
import javafx.scene.control.ButtonBar
import javafx.scene.control.ButtonType
import javafx.scene.control.ComboBox
import javafx.scene.control.Label
import qupath.fx.dialogs.Dialogs

/** Runs work in the background, and asks the user where the server cannot go on without an answer. */
class MitoQuestions {
    private static final Map<String, String> ROLES = ['Tumour: count in it': 'tumor', 'Cut it out of the tumour': 'excluded', 'It does not matter': 'ignored']

    static answering(MitoImage image, Closure work) {
        Set<String> asked = []
        try {
            while (true) {
                try {
                    return work()
                } catch (MitoError e) {
                    if (!asked.add(e.code + e.labels) || !answer(image, e))
                        throw e
                }
            }
        } finally {
            image.amending = false
        }
    }

    /** For a run over many slides, which amends nothing. */
    static aboutClasses(MitoImage image, Closure work) {
        try {
            work()
        } catch (MitoError e) {
            if (e.code != 'unknown_class' || !answer(image, e))
                throw e
            work()
        }
    }

    static boolean answer(MitoImage image, MitoError e) {
        if (e.code == 'unknown_class')
            image.choices.keepClassRoles(MitoTask.onUiThread { askRoles(e.labels) })
        else if (e.code == 'unscanned')
            image.count(image.outline(image.selectedBefore()), [:])
        else if (e.code != 'signed')
            return false
        else if (MitoTask.onUiThread { mayAmend(e.reason + '.') })
            image.amending = true
        else
            restore(image)
        true
    }

    /** The classes go back to what was signed. An outline is the user's to put back. */
    static void restore(MitoImage image) {
        image.sync(restore: true)
        throw new CancellationException()
    }

    static boolean mayAmend(String reason) {
        def (amend, keep) = [new ButtonType('Amend', ButtonBar.ButtonData.OTHER), new ButtonType('Keep it as signed', ButtonBar.ButtonData.CANCEL_CLOSE)]
        def dialog = Dialogs.builder().title('Amend the signed result?').buttons(amend, keep)
                .contentText("${reason}\n\nAn amended result must be signed again. The signed version and its report are kept.").build()
        // Enter, which the reviewer presses all the time, must not amend.
        dialog.dialogPane.lookupButton(keep).defaultButton = true
        dialog.onShown = { Platform.runLater { dialog.dialogPane.lookupButton(keep).requestFocus() } }
        dialog.showAndWait().orElse(null) == amend
    }

    static Map askRoles(List<String> labels) {
        Map boxes = labels.collectEntries { [it, new ComboBox(promptText: 'Choose', prefWidth: 240).tap { items.addAll(ROLES.keySet()) }] }
        def why = new Label('These areas could change the count. The project remembers your answers.')
        if (!MitoForms.ask('What do these classes mean?', [['', why]] + boxes.collect { [it.key, it.value] }, 'OK', boxes.values()*.valueProperty()))
            throw new CancellationException()
        boxes.collectEntries { label, box -> [label, ROLES[box.value]] }
    }
}
