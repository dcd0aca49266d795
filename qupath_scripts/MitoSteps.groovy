import java.util.concurrent.CancellationException
import java.util.concurrent.ExecutorService
import java.util.concurrent.Executors
import javafx.application.Platform

/** A review's calls to the server, in the background and one after another. */
class MitoSteps {
    // One for all reviews, so that the last step of a closed window comes before the first of the next.
    private static final ExecutorService QUEUE = Executors.newSingleThreadExecutor { new Thread(it, 'mitocount-review').tap { daemon = true } }

    MitoImage image
    Closure onFault, onBusy
    int waiting

    boolean isBusy() {
        waiting > 0
    }

    /** `then` gets what `work` returns, on the UI thread. Only a step that the user has just asked for may put questions. */
    void run(boolean mayAsk, Closure work, Closure then) {
        count(1)
        QUEUE.execute {
            try {
                def value = mayAsk ? MitoQuestions.answering(image, work) : work()
                Platform.runLater { count(-1); MitoTask.guarded { then(value) } }
            } catch (Exception e) {
                Platform.runLater { count(-1); onFault(e instanceof CancellationException ? null : MitoTask.plain(e)) }
            }
        }
    }

    void count(int more) {
        waiting += more
        onBusy(busy)
    }

    /** Waits for all steps so far. Never on the UI thread. */
    static void finish() {
        QUEUE.submit({} as Runnable).get()
    }
}
