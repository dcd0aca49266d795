import java.nio.file.Path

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
        new MitoSettings(MitoJson.stored(home().resolve('qupath.json')).subMap(['url', 'token', 'sendPaths', 'reviewer']))
    }

    void save() {
        MitoFiles.write(home().resolve('qupath.json'), MitoJson.text([format_version: 1, url: url, token: token, sendPaths: sendPaths, reviewer: reviewer]))
    }

    Map access() {
        Map found = url ? [url: url, token: token] : MitoJson.stored(home().resolve('server.json'))
        if (!found.url)
            throw new MitoError('no server is set up', "Enter your laboratory's server under Mitocount > Settings, or run 'mitocount serve' on this computer")
        found
    }
}
