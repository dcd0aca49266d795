import com.google.gson.Gson
import com.google.gson.GsonBuilder
import com.google.gson.JsonObject
import com.google.gson.JsonParser
import java.net.http.HttpClient
import java.net.http.HttpRequest
import java.net.http.HttpResponse
import java.time.Duration

/** The server's client. Replies stay Gson trees, so that a result's numbers pass through unchanged. */
class MitoClient {
    static final int API_VERSION = 1
    private static final Gson GSON = new GsonBuilder().serializeNulls().create()
    private static final HttpClient HTTP = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1).connectTimeout(Duration.ofSeconds(10)).build()

    final String url
    final boolean local
    final boolean sendsPaths
    private final String token

    MitoClient(MitoSettings settings = MitoSettings.load()) {
        Map access = settings.access()
        url = access.url.trim().replaceAll('/+$', '')
        token = access.token.trim()
        if (!(url ==~ /https?:\/\/[\w.\[\]:-]+(\/[\w\/.-]*)?/))
            throw new MitoError("'${url}' is no server address", 'Enter one such as https://host:8765 under Mitocount > Settings')
        if (!(token ==~ /[!-~]+/))
            throw wrongToken()
        local = URI.create(url).host in ['localhost', '127.0.0.1', '[::1]']
        sendsPaths = local || settings.sendPaths
    }

    /** Checks the address, the version and the token, and says what the server offers. */
    JsonObject about() {
        if (json('GET', 'health').get('api_version')?.asInt != API_VERSION)
            throw new MitoError('the server is of another version of mitocount than this menu', 'Install the menu that came with the server')
        json('GET', 'about')
    }

    JsonObject json(String method, String path, Map body = null) {
        byte[] reply = send(method, path, body == null ? null : GSON.toJson(body).getBytes('UTF-8'))
        parsed(reply) ?: { throw notOurs() }()
    }

    byte[] send(String method, String path, byte[] body = null) {
        def request = HttpRequest.newBuilder(URI.create("${url}/v${API_VERSION}/${path}"))
                .header('Authorization', 'Bearer ' + token).timeout(Duration.ofMinutes(5))
                .method(method, body == null ? HttpRequest.BodyPublishers.noBody() : HttpRequest.BodyPublishers.ofByteArray(body))
        HttpResponse<byte[]> response
        try {
            response = HTTP.send(request.build(), HttpResponse.BodyHandlers.ofByteArray())
        } catch (IOException e) {
            throw new MitoError("the server at ${url} cannot be reached (${e.message ?: 'no connection'})",
                    "Start it with 'mitocount serve', or check Mitocount > Settings", 'down')
        }
        if (response.statusCode() < 300)
            return response.body()
        JsonObject error = parsed(response.body())?.get('error')?.with { it.jsonObject ? it.asJsonObject : null }
        throw error?.has('remedy') ? fault(error) : notOurs()
    }

    static MitoError fault(JsonObject error) {
        String code = error.get('code').asString
        code == 'token' ? wrongToken() : new MitoError(error.get('cause').asString, error.get('remedy').asString, code)
    }

    private static JsonObject parsed(byte[] bytes) {
        try {
            JsonParser.parseString(new String(bytes, 'UTF-8')).asJsonObject
        } catch (RuntimeException ignored) {
            null
        }
    }

    private static MitoError wrongToken() {
        new MitoError('the token is missing or wrong', "Ask whoever runs the server for it, and enter it under Mitocount > Settings", 'token')
    }

    private MitoError notOurs() {
        new MitoError("${url} does not answer as this version of mitocount does", 'Check the address, and that menu and server are of one version')
    }
}
