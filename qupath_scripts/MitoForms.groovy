import com.google.gson.JsonObject
import javafx.application.Platform
import javafx.scene.Node
import javafx.scene.control.*
import javafx.scene.layout.GridPane
import qupath.fx.dialogs.Dialogs
import qupath.lib.projects.Project

/** The dialogs that ask for something. */
class MitoForms {
    private static final List<String> OPTIONS = ['scheme', 'model', 'method']

    /** The scheme, model and method that are kept with a project. */
    static Map optionsOf(Project project) {
        OPTIONS.collectEntries { [it, project?.metadata?.get('mitocount.' + it)] }.findAll { it.value }
    }

    /** Null if the user cancels. */
    static Map askOptions(Project project, JsonObject about) {
        Map kept = optionsOf(project)
        JsonObject schemes = about.getAsJsonObject('schemes')
        Map offered = [scheme: schemes.keySet().toList(), model: about.get('models')*.asString, method: about.get('methods')*.asString]
        Map defaults = [scheme: 'nottingham', model: offered.model[0], method: offered.method[0]]
        Map boxes = offered.collectEntries { key, names ->
            [key, new ComboBox(prefWidth: 340).tap { items.addAll(names); value = kept[key] in names ? kept[key] : defaults[key] }]
        }
        def bands = new Label(wrapText: true, prefWidth: 340, minHeight: 54, text: schemes.get(boxes.scheme.value).asString)
        boxes.scheme.onAction = { bands.text = schemes.get(boxes.scheme.value).asString }
        if (!ask('Counting options', ['Scheme': boxes.scheme, '': bands, 'Model': boxes.model, 'Hotspot method': boxes.method]))
            return null
        Map chosen = boxes.collectEntries { key, box -> [key, box.value] }
        chosen.each { key, value -> project?.metadata?.put('mitocount.' + key, value) }
        project?.syncChanges()
        chosen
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
        if (ask('Mitocount settings', ['Server address': url, 'Token': token, ' ': paths, '  ': test, '': outcome]))
            typed().save()
    }

    static String connectionText(MitoSettings settings) {
        try {
            'Connected to mitocount ' + new MitoClient(settings).about().get('version').asString + '.'
        } catch (MitoError e) {
            e.message.replace('\n\n', ' ')
        }
    }

    /** Null if the user cancels. */
    static String askReviewer() {
        def settings = MitoSettings.load()
        String name = Dialogs.showInputDialog('Submit the review', 'Reviewed by', settings.reviewer)?.trim()
        if (name)
            settings.tap { reviewer = name }.save()
        name
    }

    private static boolean ask(String title, Map<String, Node> rows) {
        def grid = new GridPane(hgap: 12, vgap: 8)
        rows.eachWithIndex { label, control, row -> grid.addRow(row, new Label(label), control) }
        Dialogs.showConfirmDialog(title, grid)
    }
}
