import javafx.application.Platform
import javafx.scene.input.KeyCode
import javafx.scene.input.KeyEvent

/** Tells a fresh press from the repeats of a held key. */
class MitoKeys {
    private static final long LONGEST_REPEAT_MS = 2500  // after this, the release went to another window

    final Map<KeyCode, Long> down = [:]
    KeyCode pressing
    Map<KeyCode, Closure> onRelease = [:]

    /** Runs the action for a fresh press, and for nothing else. */
    void hear(KeyEvent event, Closure action) {
        if (event.eventType == KeyEvent.KEY_RELEASED) {
            down.remove(event.code)
            if (onRelease[event.code])
                Platform.runLater(onRelease.remove(event.code))
        } else if (event.eventType == KeyEvent.KEY_PRESSED) {
            long now = System.currentTimeMillis()
            if (now - (down.put(event.code, now) ?: 0) > LONGEST_REPEAT_MS && action) {
                pressing = event.code
                MitoTask.guarded(action)
                pressing = null
            }
        }
    }

    /** So that the key that opens a dialog does not also answer it. */
    void afterRelease(Closure work) {
        if (pressing)
            onRelease[pressing] = { MitoTask.guarded(work) }
        else
            work()
    }
}
