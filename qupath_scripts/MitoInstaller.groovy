import java.nio.file.Files
import java.nio.file.Path
import java.util.prefs.Preferences
import qupath.lib.gui.QuPathGUI
import qupath.lib.gui.prefs.PathPrefs

/** Makes our script QuPath's start-up script, which then runs the one that the user had. */
class MitoInstaller {
    private static final List<String> VERSIONS = ['0.6', '0.7']
    private static final String STARTUP = 'startupScriptPath', PREVIOUS = 'mitocountPreviousStartupScript'

    static Path folder() {
        MitoSettings.home().toAbsolutePath().resolve('qupath')
    }

    static void install() {
        VERSIONS.each { version ->
            String now = preferences(version).get(STARTUP, '')
            if (!isOurs(now))
                preferences(version).put(PREVIOUS, now)
            setStartup(version, folder().resolve('mitocount-startup.groovy').toString())
        }
    }

    static void uninstall() {
        VERSIONS.each { version ->
            if (isOurs(preferences(version).get(STARTUP, '')))
                setStartup(version, preferences(version).get(PREVIOUS, ''))
        }
    }

    /** The user's own start-up script for the running QuPath, if any. */
    static File previous() {
        preferences(running()).get(PREVIOUS, '').with { it && Files.exists(Path.of(it)) ? new File(it) : null }
    }

    private static void setStartup(String version, String path) {
        if (QuPathGUI.instance != null && version == running())
            PathPrefs.startupScriptProperty().set(path)
        preferences(version).with { put(STARTUP, path); flush() }
    }

    private static boolean isOurs(String path) {
        path.endsWith('mitocount-startup.groovy')
    }

    private static String running() {
        "${QuPathGUI.version.major}.${QuPathGUI.version.minor}"
    }

    private static Preferences preferences(String version) {
        Preferences.userRoot().node('io.github.qupath/' + version)
    }
}
