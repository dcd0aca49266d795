/** Leads the reviewer across the hotspot at high power, to add what the detector missed. */
class MitoTour {
    final List<List> centres
    final List sizeUm
    int place = 0, seen = 0

    MitoTour(Map lookOver) {
        centres = lookOver.tour_px
        sizeUm = lookOver.view_um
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
