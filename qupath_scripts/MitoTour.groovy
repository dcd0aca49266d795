import com.google.gson.JsonObject

/** Leads the reviewer across the hotspot at high power, to add what the detector missed. */
class MitoTour {
    private final List<List<Double>> centres
    private final List<Double> viewUm
    private final MitoViewer view
    private int place = 0

    MitoTour(JsonObject reply, MitoViewer view) {
        centres = reply.get('tour_px').collect { it*.asDouble }
        viewUm = reply.get('tour_view_um')*.asDouble
        this.view = view
    }

    /** False if there is no such view. */
    boolean step(int steps) {
        if (!(place + steps in 0..<centres.size()))
            return false
        place += steps
        view.show(*centres[place], *viewUm)
        true
    }

    boolean isLast() {
        place >= centres.size() - 1
    }

    String forwardText() {
        isLast() ? 'Submit (Enter)' : 'Next view (Enter)'
    }

    String advice() {
        "Hotspot view ${place + 1} of ${centres.size()}. Click on any mitosis that has no ring."
    }
}
