import java.nio.file.Path
import javafx.application.Platform
import javafx.beans.binding.Bindings
import javafx.beans.value.ObservableValue
import javafx.scene.control.*
import javafx.scene.input.Clipboard
import javafx.scene.input.ClipboardContent
import javafx.scene.layout.GridPane
import javafx.stage.Modality
import qupath.fx.dialogs.Dialogs
import qupath.lib.gui.QuPathGUI

/** The dialogs. Those that ask give null if the user cancels. */
class MitoForms {
    /** `shown` has the values to start with, and a key `case` if that is to be asked too. */
    static Map askOptions(String title, Map shown, Map about) {
        Map offered = [scheme: about.schemes.keySet().toList(), model: about.models, method: about.methods]
        Map values = [scheme: 'nottingham', model: about.models[0], method: about.methods[0]] + shown.findAll { it.value }
        Map boxes = offered.collectEntries { key, names -> [key, new ComboBox(prefWidth: 380).tap { items.addAll(names); value = values[key] }] }
        def bands = new Label(wrapText: true, prefWidth: 380, minHeight: 72, text: about.schemes[values.scheme])
        boxes.scheme.onAction = { bands.text = about.schemes[boxes.scheme.value] }
        def caseName = new TextField(text: shown['case'] ?: '', promptText: 'empty: this slide is a case by itself')
        List rows = [['Scheme', boxes.scheme], ['', bands], ['Model', boxes.model], ['Hotspot method', boxes.method]]
        if (!ask(title, (shown.containsKey('case') ? [['Case', caseName]] : []) + rows))
            return null
        boxes.collectEntries { key, box -> [key, box.value] } + ['case': caseName.text.trim()]
    }

    static void askSettings() {
        def settings = MitoSettings.load()
        def url = new TextField(text: settings.url, promptText: 'empty: the server on this computer', prefWidth: 340)
        def token = new PasswordField(text: settings.token)
        def paths = new CheckBox(text: 'The server can read my slide folders', selected: settings.sendPaths)
        def outcome = new Label(wrapText: true, prefWidth: 340, minHeight: 80)
        def typed = { new MitoSettings(url: url.text.trim(), token: token.text.trim(), sendPaths: paths.selected, reviewer: settings.reviewer) }
        def test = new Button('Test connection')
        test.onAction = {
            MitoSettings tried = typed()
            outcome.text = 'Connecting...'
            Thread.startDaemon {
                String text = connectionText(tried)
                Platform.runLater { outcome.text = text }
            }
        }
        if (ask('Mitocount settings', [['Server address', url], ['Token', token], ['', paths], ['', test], ['', outcome]]))
            typed().save()
    }

    static String connectionText(MitoSettings settings) {
        try {
            "Connected to mitocount ${new MitoClient(settings).about().version}."
        } catch (MitoError e) {
            e.line
        }
    }

    /** A second reader may sit at the first one's computer, and so types a name. */
    static Map askSignature(String what, boolean isSecondReading, boolean isAmendment) {
        def settings = MitoSettings.load()
        def name = new TextField(text: isSecondReading ? '' : settings.reviewer, prefWidth: 380)
        def comment = new TextField(promptText: isAmendment ? 'why it was amended' : 'optional; it goes on the report')
        def signs = new Label(text: what.capitalize(), wrapText: true, prefWidth: 380, minHeight: 44, style: '-fx-font-weight: bold')
        if (!ask('Sign the count', [['', signs], ['Reader', name], ['Comment', comment]], 'Sign', [name.textProperty()]))
            return null
        if (!isSecondReading)
            settings.tap { reviewer = name.text.trim() }.save()
        [submit_as: name.text.trim(), comment: comment.text]
    }

    /** Nothing tells us whether a browser opened, so the path is always shown. */
    static void showReport(Path path) {
        def where = new TextField(text: path.toString(), editable: false, prefWidth: 560)
        Dialogs.builder().title('Report').headerText('If no browser opens, open this file').content(where)
                .buttons(ButtonType.CLOSE).modality(Modality.NONE).build().show()
        browse(path)
    }

    static void browse(Path path) {
        Thread.startDaemon('mitocount') { QuPathGUI.openInBrowser(path.toUri().toString()) }
    }

    static void copy(String text) {
        Clipboard.systemClipboard.setContent(new ClipboardContent().tap { putString(text) })
    }

    static Button button(String text, Closure action) {
        new Button(text: text, focusTraversable: false, minWidth: Control.USE_PREF_SIZE).tap { onAction = { MitoTask.guarded(action) } }
    }

    static MenuItem item(String text, Closure action) {
        new MenuItem(text).tap { onAction = { MitoTask.guarded(action) } }
    }

    /** Rows of a label and a control. The user can agree only once all of `needed` are filled. */
    static boolean ask(String title, List<List> rows, String agree = 'OK', List<ObservableValue> needed = []) {
        def grid = new GridPane(hgap: 12, vgap: 8)
        rows.eachWithIndex { row, int index -> grid.addRow(index, new Label(text: row[0], mnemonicParsing: false), row[1]) }
        def yes = new ButtonType(agree, ButtonBar.ButtonData.OK_DONE)
        def dialog = Dialogs.builder().title(title).content(grid).buttons(yes, ButtonType.CANCEL).build()
        dialog.dialogPane.lookupButton(yes).disableProperty().bind(Bindings.createBooleanBinding({ needed.any { !it.value?.trim() } }, needed as ObservableValue[]))
        Platform.runLater { rows*.getAt(1).find { it.focusTraversable }?.requestFocus() }
        dialog.showAndWait().orElse(null) == yes
    }
}
