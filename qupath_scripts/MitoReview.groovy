import java.nio.file.Path
import javafx.application.Platform
import javafx.beans.value.ChangeListener
import javafx.event.EventHandler
import javafx.scene.Cursor
import javafx.scene.input.KeyEvent
import javafx.scene.input.MouseEvent
import qupath.lib.gui.QuPathGUI
import qupath.lib.objects.hierarchy.events.PathObjectHierarchyListener

/** A review in progress. The server's view says what to show; this passes on what the reviewer does. */
class MitoReview {
    static MitoReview current

    QuPathGUI qupath
    MitoImage image
    MitoViewer slide
    MitoSteps steps
    MitoPage page
    MitoWindow window
    MitoLooking looking
    Map view
    MitoError fault
    String sentence
    Path report
    boolean isPage  // the pictures wait for Enter; else they have verdicts, and a change is sent at once
    boolean isBlind, isAmendment, goingOn, edited
    Deque<Closure> undoing = new ArrayDeque<>()

    static void open(QuPathGUI qupath, MitoImage image, Map reply) {
        current?.close()
        def viewer = qupath.allViewers.find { it.imageData.is(image.imageData) }
        if (viewer == null)
            throw new MitoError('the image was closed', 'Open it again')
        image.progress = { stage, done, total -> }
        current = new MitoReview(qupath: qupath, image: image, slide: new MitoViewer(viewer))
        current.start(reply)
    }

    void start(Map reply) {
        steps = new MitoSteps(image: image, onFault: this.&failed, onBusy: { window.stage.scene.cursor = it ? Cursor.WAIT : null })
        page = new MitoPage(server: image.imageData.server, onFlip: this.&flip, onFault: { failed(MitoTask.plain(it)) },
                onSelect: { slide.showFigure(it.xPx, it.yPx) })
        looking = new MitoLooking(review: this)
        window = new MitoWindow(this, qupath.stage)
        slide.window = window.stage
        def (viewer, hierarchy) = [slide.viewer, image.imageData.hierarchy]
        PathObjectHierarchyListener onEdit = { if (!it.changing && !image.applying) Platform.runLater { followEdit() } }
        ChangeListener onOtherImage = { property, before, after -> close() }
        EventHandler<MouseEvent> onClick = { looking.click(it) }
        EventHandler<KeyEvent> onKey = { window.press(it, true) }
        hierarchy.addListener(onEdit)
        viewer.imageDataProperty().addListener(onOtherImage)
        viewer.view.addEventFilter(MouseEvent.MOUSE_CLICKED, onClick)
        viewer.view.addEventFilter(KeyEvent.ANY, onKey)
        window.stage.onHidden = {
            hierarchy.removeListener(onEdit)
            viewer.imageDataProperty().removeListener(onOtherImage)
            viewer.view.removeEventFilter(MouseEvent.MOUSE_CLICKED, onClick)
            viewer.view.removeEventFilter(KeyEvent.ANY, onKey)
            MitoTask.guarded { closed() }
        }
        window.stage.show()
        take(reply)
    }

    void close() {
        window.stage.close()
    }

    void closed() {
        current = null
        page.reader.shutdownNow()
        slide.close()
        // When the image is being closed, QuPath has already asked whether to save it.
        if (!slide.viewer.imageData.is(image.imageData))
            return
        image.save()
        Map last = looking.record + (isBlind ? [second_reading: false] : [:])
        steps.onFault = { MitoTask.explain(it) }
        steps.run(false, { if (last) image.sync(last); image.save() }) { MitoWorklist.refreshIfOpen() }
    }

    /** Shows the server's reply. `again` is a page that was taken back, with the reviewer's marks. */
    void take(Map reply, List<Map> again = null) {
        if (!window.stage.showing)
            return
        view = reply.view
        fault = null
        if (reply.result)
            takeResult(reply)
        List<Map> next = again ?: view.page ?: (goingOn ? view.further_page : [])
        // Marks that wait for Enter outlast a change of the page, as by a new outline.
        Map<String, Map> waiting = isPage ? marked().collectEntries { [it.id, it] } : [:]
        next = next.collect { waiting[it.id] ?: it }
        boolean isSamePage = isPage && next*.id.toSet() == page.pictures*.figureId.toSet(), wasPage = isPage || !page.pictures
        isPage = next as boolean
        goingOn &= isPage
        if (looking.touring && (isPage && !wasPage || !looking.tour.covers(view)))
            looking.endTour()  // an added mitosis has moved the hotspot, or brought more to judge
        page.show(next ?: view.judged, isSamePage || (!isPage && (!wasPage || view.judged*.id.containsAll(page.pictures*.figureId))))
        if (isPage && !isSamePage && !looking.clicking)
            page.select(page.pictures[0])
        else if (!isPage && wasPage && !looking.clicking)
            showHotspot()
        window.redraw()
        if (window.density.selected)
            showDensity()
    }

    void takeResult(Map reply) {
        if (isBlind != reply.result.blind || view.is_signed) {
            undoing.clear()
            page.show([], false)
            isPage = goingOn = false
            looking = new MitoLooking(review: this)
        }
        isBlind = reply.result.blind
        isAmendment = !isBlind && reply.result.earlier_submissions
        sentence = reply.sentence
        report = null
    }

    /** A null fault is a question that the user declined. */
    void failed(MitoError error) {
        if (!window.stage.showing)
            return
        if (error == null && view.is_signed && image.key) {
            step([:])
        } else {
            fault = error ?: fault
            window.redraw()
        }
    }

    void step(Map step, Closure then = {}) {
        if (!steps.busy)
            steps.run(true, { image.sync(step) }) { take(it); then(it) }
    }

    /** QuPath's own tools give verdicts and outlines too. A question would interrupt the drawing, and so waits for Enter. */
    void followEdit() {
        image.key = null
        if (edited || !window.stage.showing)
            return
        edited = true
        steps.run(false, { MitoTask.onUiThread { edited = false }; image.sync() }, this.&take)
    }

    boolean mayJudge() {
        !steps.busy && !fault && !view.is_signed
    }

    List<Map> marked() {
        page.pictures.collect { [id: it.figureId, x_px: it.xPx, y_px: it.yPx, mark: it.mark] }
    }

    void flip() {
        mark(page.selected?.mark == 'rejected' || page.selected?.mark == 'unsure' ? 'confirmed' : 'rejected', false)
    }

    void mark(String mark, boolean moveOn) {
        MitoPicture picture = page.selected
        if (!mayJudge() || picture == null || !page.isSeen(picture))
            return
        def (id, was, isVerdict) = [picture.figureId, picture.mark, !isPage]
        undoing.push { setMark(id, was, isVerdict) }
        setMark(id, mark, isVerdict)
        if (moveOn)
            page.move(1, 0)
    }

    /** A mark on a page is no verdict until the page is accepted. */
    void setMark(String id, String mark, boolean isVerdict) {
        MitoPicture picture = isVerdict || isPage ? page.pictures.find { it.figureId == id } : null
        picture?.mark = mark
        page.select(picture)
        if (isVerdict)
            judge([(id): mark])
    }

    void accept() {
        if (!mayJudge() || !page.showUnseen())
            return
        List<Map> accepted = marked()
        judge(accepted.collectEntries { [it.id, it.mark] }, null) {
            undoing.push { judge(accepted.collectEntries { [it.id, null] }, accepted) }
        }
    }

    /** The next page is shown before the objects change, which takes QuPath longer. */
    void judge(Map verdicts, List<Map> again = null, Closure then = {}) {
        steps.run(true, { image.judge(verdicts) { Map reply -> MitoTask.onUiThread { take(reply, again) } } }, then)
    }

    void undo() {
        if (mayJudge())
            undoing.poll()?.call()
    }

    void goOn() {
        goingOn = true
        take([view: view])
    }

    void place(Map where) {
        steps.run(true, { image.sync(where) }) { Map reply ->
            if (!isPage)
                page.show([], false)
            take(reply)
            showHotspot()
        }
    }

    /** The area is part of the scheme, which belongs to the case. */
    void countIn(double areaMm2) {
        step(area_mm2: areaMm2) { image.choices.keepScheme(MitoChoices.caseOf(image.entry), it.result.scheme) }
    }

    void showHotspot() {
        page.highlight(null)
        slide.showBox(view.fields[0].box_px)
    }

    void showDensity() {
        if (!window.density.selected)
            slide.showDensity(null)
        else if (image.key)
            steps.run(false, { image.client.json('GET', "held/${image.key}/density") }) { Map density ->
                window.density.text = "Density (at most ${Math.round(density.peak_per_mm2 as double)} per mm\u00b2)"
                slide.showDensity(window.density.selected && window.stage.showing ? density : null)
            }
    }

    void sign() {
        if (!mayJudge() || !view.can_sign)
            return
        Map signature = MitoForms.askSignature(view.sign_text, isBlind, isAmendment)
        if (signature)
            steps.run(true, { Map reply = image.sync(signature); image.save(); reply }) { take(it); writeReport {}; MitoWorklist.refreshIfOpen() }
    }

    void amend() {
        if (MitoQuestions.mayAmend(view.line))
            step(amend: true)
    }

    void writeReport(Closure then) {
        steps.run(true, { report ?: MitoReports.ofSlide(image) }) { Path path ->
            report = path
            window.redraw()
            then(path)
        }
    }

    void openReport() {
        writeReport(MitoForms.&browse)
    }

    void copySentence() {
        MitoForms.copy(sentence)
        window.advice.text = 'The sentence is copied.'
    }
}
