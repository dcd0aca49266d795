import java.util.concurrent.Callable
import java.util.concurrent.CancellationException
import java.util.concurrent.ExecutionException
import java.util.concurrent.FutureTask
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

    /** Waits for the work, and passes on its fault. */
    static onUiThread(Closure work) {
        if (QuPathGUI.instance == null || Platform.isFxApplicationThread())
            return work()
        def task = new FutureTask(work as Callable)
        Platform.runLater(task)
        try {
            task.get()
        } catch (ExecutionException e) {
            throw e.cause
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
        if (!(e instanceof CancellationException))
            Dialogs.showErrorMessage('Mitocount', plain(e).message)
    }

    static MitoError plain(Throwable e) {
        if (e instanceof MitoError)
            return e
        LoggerFactory.getLogger('mitocount').error('Unexpected fault', e)
        e instanceof IOException ? new MitoError('a file cannot be read or written', 'Check its drive and permissions; View > Show log names it')
                : new MitoError("something went wrong (${e.getClass().simpleName})", 'View > Show log has the details')
    }
}
