import com.google.gson.JsonObject
import javafx.application.Platform
import javafx.beans.value.ChangeListener
import javafx.event.EventHandler
import javafx.scene.input.KeyEvent
import javafx.scene.input.MouseButton
import javafx.scene.input.MouseEvent
import qupath.fx.dialogs.Dialogs
import qupath.lib.gui.QuPathGUI
import qupath.lib.objects.PathObject
import qupath.lib.objects.classes.PathClass
import qupath.lib.objects.hierarchy.events.PathObjectHierarchyListener

/** A review in progress. Keys act at once; the server's bounds and order follow in the background. */
class MitoReview {
    static MitoReview current

    QuPathGUI qupath
    MitoImage image
    MitoWindow window
    MitoViewer view
    MitoVerdicts verdicts
    MitoTour tour
    JsonObject reply
    List<PathObject> order = []
    Set<String> pressing = [] as Set
    PathObject selected
    boolean syncing, stale

    static void open(QuPathGUI qupath, MitoImage image, JsonObject reply) {
        current?.window?.stage?.close()
        def viewer = qupath.allViewers.find { it.imageData.is(image.imageData) }
        if (viewer == null)
            throw new MitoError('the image was closed', 'Open it again')
        current = new MitoReview(qupath: qupath, image: image, view: new MitoViewer(viewer), verdicts: new MitoVerdicts(hierarchy: image.imageData.hierarchy))
        current.start(reply)
    }

    void start(JsonObject first) {
        def (viewer, hierarchy, thumbnails) = [view.viewer, image.imageData.hierarchy, new MitoThumbnails(image.imageData.server)]
        window = new MitoWindow(this, thumbnails, qupath.stage)
        view.gallery = window.stage
        // QuPath's own tools give verdicts too.
        PathObjectHierarchyListener onEdit = { if (!it.changing && !image.applying) Platform.runLater { sync() } }
        ChangeListener onOtherImage = { property, before, after -> window.stage.close() }
        EventHandler<MouseEvent> onClick = { click(it) }
        EventHandler<KeyEvent> onKey = { if (!it.shortcutDown && !it.code.arrowKey) window.press(this, it) }
        hierarchy.addListener(onEdit)
        viewer.imageDataProperty().addListener(onOtherImage)
        viewer.view.addEventFilter(MouseEvent.MOUSE_CLICKED, onClick)
        viewer.view.addEventFilter(KeyEvent.KEY_PRESSED, onKey)
        window.stage.onHidden = {
            hierarchy.removeListener(onEdit)
            viewer.imageDataProperty().removeListener(onOtherImage)
            viewer.view.removeEventFilter(MouseEvent.MOUSE_CLICKED, onClick)
            viewer.view.removeEventFilter(KeyEvent.KEY_PRESSED, onKey)
            thumbnails.closed = true
            view.close()
            // When the image is being closed, QuPath has already asked whether to save it.
            if (viewer.imageData.is(image.imageData))
                MitoTask.guarded { qupath.project?.getEntry(image.imageData)?.saveImageData(image.imageData) }
        }
        take(first)
        window.stage.show()
        select(next())
    }

    void select(PathObject figure) {
        selected = figure
        if (figure != null)
            view.show(figure)
        redraw()
    }

    void move(int steps) {
        List<PathObject> shelf = (selected in window.others.figures ? window.others : window.mitoses).figures
        if (shelf)
            select(shelf[Math.max(0, Math.min(shelf.size() - 1, shelf.indexOf(selected) + steps))])
    }

    void judge(PathClass verdict) {
        if (selected == null)
            return
        verdicts.judge(selected, verdict)
        tour ? redraw() : select(next())
    }

    void undo() {
        verdicts.undo()?.with { select(it) }
    }

    void click(MouseEvent event) {
        if (!event.stillSincePress || event.button != MouseButton.PRIMARY || event.clickCount > 1)
            return
        def point = view.viewer.componentPointToImagePoint(event.x, event.y, null, false)
        PathObject listed = view.figureAt(point.x, point.y)
        boolean isOnSlide = new java.awt.Rectangle(image.imageData.server.width, image.imageData.server.height).contains(point)
        if (listed == null && window.adding.selected && isOnSlide) {
            listed = verdicts.add(point.x, point.y)
            order = [listed] + order
        }
        view.mark(selected = listed ?: selected)
        redraw()
    }

    PathObject next() {
        order.find { !MitoVerdicts.of(it) }
    }

    void sync() {
        stale = syncing
        if (syncing || !window.stage.showing)
            return
        syncing = true
        Thread.startDaemon('mitocount') {
            def answer
            try {
                answer = image.sync()
            } catch (Exception e) {
                answer = e
            }
            Platform.runLater { synced(answer) }
        }
    }

    void synced(answer) {
        syncing = false
        if (answer instanceof JsonObject) {
            take(answer)
        } else {
            window.standing.text = 'Not up to date'
            window.advice.text = "${answer.message?.replace('\n\n', ' ')} Your verdicts are kept."
        }
        if (stale)
            sync()
    }

    void take(JsonObject answer) {
        reply = answer
        Map<String, PathObject> figures = image.figures().collectEntries { [it.getID().toString(), it] }
        order = answer.getAsJsonArray('order').collect { figures.remove(it.asString) }.findAll() + figures.values()
        pressing = bounds().get('next_figures')*.asString as Set
        window.standing.text = answer.get('standing').asString.capitalize()
        redraw()
    }

    JsonObject bounds() {
        reply.getAsJsonObject('result').getAsJsonObject('bounds')
    }

    void redraw() {
        def (counted, others) = MitoVerdicts.sides(order)
        window.mitoses.show(counted, selected, pressing)
        window.others.show(others, selected, pressing)
        boolean isSettled = bounds().get('score_settled').asBoolean
        window.back.visible = tour != null
        window.forward.disable = !isSettled && !tour
        window.forward.text = tour ? tour.forwardText() : 'Check hotspot and submit (Enter)'
        window.advice.text = tour ? tour.advice() : !isSettled ? 'Judge the selected figure with 1 or 2, or drag it across. Orange ones decide the count, and come first.'
                : bounds().get('count_settled').asBoolean ? 'Nothing is left to decide. Check the hotspot for missed figures, and submit.'
                : 'You can submit now, with the count as a range, or go on for the exact count.'
    }

    void stepForward() {
        if (tour?.isLast()) {
            submit()
            return
        }
        if (tour)
            tour.step(1)
        else
            tour = new MitoTour(reply, view).tap { step(0) }
        selected = null
        window.adding.selected = true
        redraw()
    }

    void stepBack() {
        if (!tour.step(-1)) {
            tour = null
            window.adding.selected = false
        }
        select(tour ? null : next())
    }

    void submit() {
        String reviewer = MitoForms.askReviewer()
        if (reviewer) {
            MitoTask.run('Submit', { image.sync(reviewer) }) { JsonObject answer ->
                window.stage.close()
                MitoViewer.showHotspot(qupath, image.imageData)
                Dialogs.showMessageDialog('Submitted', answer.get('summary').asString)
            }
        }
    }
}
