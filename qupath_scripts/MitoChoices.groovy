import java.nio.file.Path
import java.text.Normalizer
import qupath.lib.projects.Project
import qupath.lib.projects.ProjectImageEntry

/** What a project remembers of the user's choices. Python reads the same places. */
class MitoChoices {
    private static final List<String> OPTIONS = ['scheme', 'model', 'method']
    private static final Map WITHOUT_PROJECT = [:]

    Project project

    /** What a slide starts with. It never changes one that has been counted. */
    Map getForNewSlides() {
        OPTIONS.collectEntries { [it, project?.metadata?.get('mitocount.' + it)] }.findAll { it.value }
    }

    void keepForNewSlides(Map options) {
        options.subMap(OPTIONS).each { key, value -> project?.metadata?.put('mitocount.' + key, value) }
        project?.syncChanges()
    }

    Map getClassRoles() {
        stored().class_roles ?: [:]
    }

    void keepClassRoles(Map roles) {
        change('class_roles') { Map was -> was + roles }
    }

    /** A scheme's name, or a whole scheme if its area was changed. */
    def schemeOf(String caseName) {
        caseName ? stored().schemes?.find { sameCase(it.key, caseName) }?.value : null
    }

    void keepScheme(String caseName, scheme) {
        if (caseName)
            change('schemes') { Map was -> was.findAll { !sameCase(it.key, caseName) } + [(caseName): scheme] }
    }

    static String caseOf(ProjectImageEntry entry) {
        entry ? entry.metadata[caseColumn(entry)]?.trim() ?: null : null
    }

    void keepCase(ProjectImageEntry entry, String caseName) {
        entry.metadata.put(caseColumn(entry), caseName)
        project.syncChanges()
    }

    static boolean sameCase(String one, String other) {
        def key = { Normalizer.normalize(it ?: '', Normalizer.Form.NFC).toLowerCase(Locale.ROOT).replaceAll(/(?U)\s/, '') }
        key(one) == key(other)
    }

    private static String caseColumn(ProjectImageEntry entry) {
        entry.metadata.keySet().find { it.trim() ==~ /(?i)case([ _-]?id)?/ && entry.metadata[it]?.trim() } ?: 'case'
    }

    private Path file() {
        project.path.resolveSibling('mitocount.json')
    }

    private Map stored() {
        project ? MitoJson.stored(file()) : WITHOUT_PROJECT
    }

    /** The file is read afresh, since a colleague or Python may have changed it. */
    private void change(String key, Closure<Map> changed) {
        synchronized (WITHOUT_PROJECT) {
            Map all = stored()
            all[key] = changed(all[key] ?: [:])
            if (project)
                MitoFiles.write(file(), MitoJson.text([format_version: 1] + all), project.path)
        }
    }
}
