import qupath.lib.images.ImageData
import qupath.lib.objects.PathObject
import qupath.lib.projects.Project
import qupath.lib.projects.ProjectImageEntry

/** An image's result and objects. The server decides what they should be; this only applies its answer. */
class MitoImage {
    static final String RESULT = 'mitocount.result'

    MitoClient client
    ImageData imageData
    Project project
    String name = 'slide'  // as QuPath shows it, so masked if names are masked
    Closure progress = { String stage, int done, int total -> }
    boolean amending  // the user has agreed to change a signed result
    volatile String key  // under which the server holds the result, while no object has been edited
    boolean applying  // so that listeners can tell our own changes from the user's

    ProjectImageEntry getEntry() {
        project?.getEntry(imageData)
    }

    MitoChoices getChoices() {
        new MitoChoices(project: project)
    }

    String getStored() {
        imageData.getProperty(RESULT)
    }

    /** As last stored. The objects' classes may hold later verdicts, which `sync` adds. */
    Map getResult() {
        stored ? MitoJson.read(stored) : null
    }

    List<PathObject> figures() {
        MitoVerdicts.figuresOf(imageData)
    }

    List<PathObject> objects() {
        MitoTask.onUiThread { imageData.hierarchy.annotationObjects.toList() + figures() }
    }

    /** The selected areas, else every tumour; null if the annotations mark none. */
    Map outline(Collection<PathObject> selected = []) {
        def objects = MitoJson.features(MitoTask.onUiThread { imageData.hierarchy.annotationObjects.toList() })
        Map roles = (result?.region?.outline?.class_roles ?: [:]) + choices.classRoles
        client.json('POST', 'outline', [objects: objects, selected: selected.collect { it.getID().toString() }, class_roles: roles]).outline
    }

    /** The areas that the last count was told to use, which an unattended count keeps to. */
    List<PathObject> selectedBefore() {
        Map outline = result?.region?.outline
        outline?.selected ? imageData.hierarchy.annotationObjects.findAll { it.getID().toString() in outline.object_ids }.toList() : []
    }

    /** Counts in the outline, or in all tissue, and stores the result. */
    Map count(Map outline, Map chosen) {
        sync([:], counted(outline, chosen))
    }

    /** As in a run over many slides, where a signed result stays. `tissue` is null, 'all' or 'tumor', for an image with no outline. */
    String countUnattended(Map chosen, String tissue, Closure<Map> counter = this.&count) {
        Map earlier = result, outline = outline(selectedBefore())
        if (outline == null && !tissue && (earlier == null || earlier.region.outline))
            throw new MitoError('no tumour is outlined', 'Draw around it and class the area as Tumor, or ask for all tissue')
        Map reply = counter(outline, [on_signed: 'keep'] + (outline == null && tissue == 'tumor' ? [all_tumor: true] : [:]) + chosen)
        if (reply.result.submission)
            return 'Signed, and left as it is.\n' + reply.summary
        if (chosen.scheme)
            choices.keepScheme(MitoChoices.caseOf(entry), chosen.scheme)
        reply.summary
    }

    /** `chosen` may hold scheme, model, method, all_tumor and on_signed. The server keeps the rest as it was. */
    Map counted(Map outline, Map chosen) {
        Map earlier = result
        // Verdicts that only the classes hold so far must not pass to another slide either.
        if (earlier && !earlier.submission)
            earlier = client.json('POST', 'sync', [result: earlier, outline: earlier.region.outline, objects: MitoJson.features(MitoTask.onUiThread { figures() })]).result
        String caseName = MitoChoices.caseOf(entry)
        def caseScheme = choices.schemeOf(caseName)
        chosen = (earlier ? [:] : choices.forNewSlides) + (caseScheme ? [scheme: caseScheme] : [:]) + chosen
        Map request = chosen.subMap(['scheme', 'model', 'all_tumor', 'on_signed']) + newCase(earlier) + (amending ? [on_signed: 'amend'] : [:]) +
                [name: client.local ? name : 'slide', outline: outline, whole_tissue: outline == null, search: chosen.subMap(['method']), earlier: earlier]
        job(request).withCloseable { client.json('GET', "jobs/${it.id}/result") }
    }

    /** A job that detects nothing, and fails unless these are the pixels that were counted. */
    MitoJob storedJob(Map more = [:]) {
        job([earlier: resultOrFail(), as_stored: true] + more)
    }

    /** Reads the verdicts from the objects' classes, takes one more step of the review, and redraws what follows. */
    Map sync(Map step = [:], Map counted = null) {
        Map base = counted ?: resultOrFail()
        List<PathObject> objects = objects()
        Map classes = objects.collectEntries { [it, it.pathClass] }
        Map request = [result: base, objects: MitoJson.features(objects), class_roles: choices.classRoles, amend: amending]
        Map reply = client.json('POST', 'sync', request + newCase(base) + step)
        // A verdict given while the server was thinking outranks its answer.
        apply(reply, MitoJson.text(reply.result)) { it.pathClass == classes[it] && classes.containsKey(it) }
        reply
    }

    /** A page's verdicts, by the route on which nothing else travels. `early` gets the reply before the objects change. */
    Map judge(Map verdicts, Closure early = {}) {
        Map reply = key && !amending ? judgedAsHeld(verdicts) : null
        boolean wasHeld = reply != null
        reply = reply ?: sync(verdicts: verdicts)
        try {
            early(reply)
        } finally {
            if (wasHeld)
                apply(reply, null) { true }
        }
        reply
    }

    Map judgedAsHeld(Map verdicts) {
        try {
            client.json('POST', "held/${key}/verdicts", [verdicts: verdicts])
        } catch (MitoError e) {
            if (e.code != 'not_held')
                throw e
            null
        }
    }

    void apply(Map reply, String newResult, Closure<Boolean> isUntouched) {
        def (added, changed) = [reply.add, reply.change].collect { MitoJson.objects(it) }
        MitoTask.onUiThread {
            applying = true
            try {
                MitoVerdicts.redraw(imageData.hierarchy, reply.remove, added, changed, isUntouched)
            } finally {
                applying = false
            }
            key = reply.key
            if (newResult != null)
                imageData.setProperty(RESULT, newResult)
        }
    }

    /** In a project. QuPath's own File > Save does it for any other image. */
    void save() {
        MitoTask.onUiThread {
            if (imageData.isChanged())
                entry?.saveImageData(imageData)
        }
    }

    Map resultOrFail() {
        result ?: { throw new MitoError('this image has not been counted', 'Choose Mitocount > Count mitoses') }()
    }

    Map newCase(Map result) {
        String caseName = MitoChoices.caseOf(entry)
        caseName && !MitoChoices.sameCase(caseName, result?.get('case')) ? ['case': caseName] : [:]
    }

    MitoJob job(Map request) {
        new MitoJob(client: client, imageData: imageData, progress: progress).run(request)
    }
}
