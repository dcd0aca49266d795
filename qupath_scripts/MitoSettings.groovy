import com.google.gson.Gson
import java.nio.file.Files
import java.nio.file.Path
import java.nio.file.StandardCopyOption

/** Which server to use. With no address, it is the one that this user runs on this machine. */
class MitoSettings {
    String url = ''
    String token = ''
    boolean sendPaths = false
    String reviewer = System.getProperty('user.name')

    static Path home() {
        System.getenv('MITOCOUNT_HOME') ? Path.of(System.getenv('MITOCOUNT_HOME')) : Path.of(System.getProperty('user.home'), '.mitocount')
    }

    static MitoSettings load() {
        new MitoSettings(read('qupath.json').subMap(['url', 'token', 'sendPaths', 'reviewer']))
    }

    void save() {
        write(home().resolve('qupath.json'), new Gson().toJson([format_version: 1, url: url, token: token, sendPaths: sendPaths, reviewer: reviewer]))
    }

    Map access() {
        Map found = url ? [url: url, token: token] : read('server.json')
        if (!found.url)
            throw new MitoError('no server is set up', "Enter your laboratory's server under Mitocount > Settings, or run 'mitocount serve' on this computer")
        found
    }

    /** Whole or not at all. A temporary file is readable only by its owner, which a token needs. */
    static void write(Path path, String text) {
        Path draft = Files.createTempFile(Files.createDirectories(path.parent), '.', '.part')
        Files.writeString(draft, text)
        Files.move(draft, path, StandardCopyOption.ATOMIC_MOVE)
    }

    private static Map read(String name) {
        Path path = home().resolve(name)
        Map stored = Files.exists(path) ? new Gson().fromJson(Files.readString(path), Map) : [:]
        if (stored.format_version > 1)
            throw new MitoError("${path} is from a newer mitocount", 'Install the newer menu')
        stored
    }
}
