import javafx.scene.input.MouseButton
import javafx.scene.input.MouseEvent
import qupath.lib.gui.viewer.tools.PathTools

/** What the reviewer does in the slide itself: looking over the hotspot, adding a mitosis, placing the hotspot. */
class MitoLooking {
    MitoReview review
    MitoTour tour  // kept after leaving, to go on at the same view
    boolean touring
    String clicking  // what a click in the slide places: 'mitosis', 'field' or nothing

    void awaitClick(String what) {
        clicking = clicking == what && !touring ? null : what
        review.qupath.toolManager.selectedTool = PathTools.MOVE
        review.window.redraw()
    }

    void click(MouseEvent event) {
        List<Double> point = review.slide.pointAt(event.x, event.y)
        if (!point || !clicking || !event.stillSincePress || event.button != MouseButton.PRIMARY || event.clickCount > 1 || review.fault)
            return
        if (clicking == 'field') {
            leave()
            review.place(field_px: point)
            return
        }
        // Not through the review's step(), which would drop a click while another is on its way.
        review.steps.run(true, { review.image.sync(added_px: [point]) }) { Map reply ->
            String added = MitoJson.objects(reply.add + reply.change).find { MitoVerdicts.markOf(it) == 'figure' }?.getID()
            if (added)
                review.undoing.push { review.judge([(added): 'rejected']) }  // deleting a figure is no verdict
            review.take(reply)
        }
    }

    void startTour() {
        if (touring || !review.view.look_over.tour_px)
            return
        tour = tour?.covers(review.view) ? tour : new MitoTour(review.view)
        touring = true
        awaitClick('mitosis')
        showView()
    }

    void stepTour(boolean forward) {
        if (!forward)
            tour.back()
        !forward || tour.forward() ? showView() : leave()
    }

    void showView() {
        review.slide.showAround(tour.centres[tour.place], tour.sizeUm)
        review.window.redraw()
    }

    /** What the server has not yet been told of the tour. */
    Map getRecord() {
        touring && tour.seen && tour.covers(review.view) ? [looked_over: tour.share] : [:]
    }

    void endTour() {
        Map step = record
        touring = false
        clicking = null
        if (step)
            review.steps.run(true, { review.image.sync(step) }, review.&take)
    }

    /** Out of the tour, or of waiting for a click. */
    void leave() {
        if (touring) {
            endTour()
            review.isPage ? review.page.select(review.page.selected ?: review.page.pictures[0]) : review.showHotspot()
        }
        clicking = null
        review.window.redraw()
    }
}
