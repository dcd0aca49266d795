import javafx.event.EventTarget
import javafx.scene.input.KeyCode
import javafx.scene.input.KeyEvent

/** Tells a fresh press from the repeats of a held key, even as the focus passes from one window to another. */
class MitoKeys {
    private static final long LONGEST_REPEAT_MS = 2500  // after this, a release went to a window that we do not watch
    private static final Map<KeyCode, Long> DOWN = [:]

    static boolean isFresh(KeyEvent event) {
        if (event.eventType == KeyEvent.KEY_RELEASED)
            DOWN.remove(event.code)
        if (event.eventType != KeyEvent.KEY_PRESSED)
            return false
        long now = System.currentTimeMillis()
        now - (DOWN.put(event.code, now) ?: 0) > LONGEST_REPEAT_MS
    }

    /** So that an Enter that opened a dialog does not also answer it. */
    static void ignoreHeldEnter(EventTarget target) {
        target.addEventFilter(KeyEvent.ANY) { KeyEvent event ->
            if (event.code == KeyCode.ENTER && !isFresh(event))
                event.consume()
        }
    }
}
