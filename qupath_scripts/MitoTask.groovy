import java.util.concurrent.CancellationException
import javafx.application.Platform
import javafx.geometry.Insets
import javafx.scene.Scene
import javafx.scene.control.Button
import javafx.scene.control.Label
import javafx.scene.control.ProgressBar
import javafx.scene.layout.VBox
import javafx.stage.Stage
import org.slf4j.LoggerFactory
import qupath.fx.dialogs.Dialogs
import qupath.lib.gui.QuPathGUI

/** Long work off the UI thread, in a small window with progress and Cancel. QuPath stays usable. */
class MitoTask {
    private final Label label = new Label('Contacting the server')
    private final ProgressBar bar = new ProgressBar(prefWidth: 340)
    private volatile boolean cancelled

    /** `work` gets a progress closure, and `then` gets what it returns, on the UI thread. */
    static void run(String title, Closure work, Closure then) {
        new MitoTask().start(title, work, then)
    }

    void start(String title, Closure work, Closure then) {
        def stage = new Stage(title: title, resizable: false)
        def cancel = new Button(text: 'Cancel', cancelButton: true)
        cancel.onAction = { stop(stage) }
        stage.onCloseRequest = { stop(stage) }
        stage.scene = new Scene(new VBox(10, label, bar, cancel).tap { padding = new Insets(14) })
        stage.initOwner(QuPathGUI.instance.stage)
        stage.show()
        Thread.startDaemon('mitocount') {
            try {
                def value = work(this.&show)
                Platform.runLater { stage.close(); guarded { then(value) } }
            } catch (Throwable e) {
                Platform.runLater { stage.close(); explain(e) }
            }
        }
    }

    void stop(Stage stage) {
        cancelled = true
        stage.close()
    }

    void show(String stage, int done, int total) {
        if (cancelled)
            throw new CancellationException()
        Platform.runLater {
            label.text = stage
            bar.progress = total ? done / (double) total : -1
        }
    }

    static void guarded(Closure work) {
        try {
            work()
        } catch (Exception e) {
            explain(e)
        }
    }

    static void explain(Throwable e) {
        if (e instanceof CancellationException)
            return
        if (!(e instanceof MitoError))
            LoggerFactory.getLogger('mitocount').error('Unexpected fault', e)
        Dialogs.showErrorMessage('Mitocount', e instanceof MitoError ? e.message : "Something went wrong (${e.getClass().simpleName}). View > Show log has the details.")
    }
}
