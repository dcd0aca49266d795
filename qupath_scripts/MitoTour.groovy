/** Leads the reviewer across the hotspot at high power, to add what the detector missed. */
class MitoTour {
    private static final double NUDGE = 0.08

    final List<List> centres
    final List sizeUm, box
    int place = 0, seen = 0

    MitoTour(Map view) {
        centres = view.look_over.tour_px
        sizeUm = view.look_over.view_um
        box = view.fields[0].box_px
    }

    /** An added mitosis can nudge the hotspot, which is no reason to start again. */
    boolean covers(Map view) {
        (0..3).every { Math.abs(view.fields[0].box_px[it] - box[it]) <= NUDGE * Math.max(box[2], box[3]) }
    }

    /** False at the end. Only a view that the reviewer has passed counts as seen. */
    boolean forward() {
        seen = Math.max(seen, place + 1)
        place = (place + 1) % centres.size()
        place > 0
    }

    void back() {
        place = Math.max(0, place - 1)
    }

    double getShare() {
        seen / centres.size()
    }

    String getAdvice() {
        "View ${place + 1} of ${centres.size()}. In the slide, click any mitosis that has no green ring. Esc leaves."
    }
}
