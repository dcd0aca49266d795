import com.google.gson.*
import java.nio.file.Files
import java.nio.file.Path
import qupath.lib.io.GsonTools
import qupath.lib.objects.PathObject

/** JSON as maps and lists. Whole numbers stay whole, so that a result passes through unchanged. */
class MitoJson {
    private static final Gson GSON = new GsonBuilder().serializeNulls().disableHtmlEscaping()
            .setObjectToNumberStrategy(ToNumberPolicy.LONG_OR_DOUBLE).create()

    static String text(Object value) {
        GSON.toJson(value)
    }

    static Map read(String text) {
        GSON.fromJson(text, Map)
    }

    /** One of our own files, which may not be there yet. */
    static Map stored(Path path) {
        Map stored
        try {
            stored = Files.exists(path) ? read(Files.readString(path)) ?: [:] : [:]
        } catch (JsonParseException ignored) {
            throw new MitoError("${path} is damaged", 'Restore it from a backup, or delete it')
        }
        if (stored.format_version > 1)
            throw new MitoError("${path} is from a newer mitocount", 'Install the newer menu')
        stored
    }

    static JsonElement features(Collection<PathObject> objects) {
        JsonParser.parseString(GsonTools.instance.toJson(objects.toList()))  // QuPath cannot write a tree
    }

    static List<PathObject> objects(List features) {
        GsonTools.instance.fromJson(text(features), PathObject[]).toList()
    }
}
