import java.lang.reflect.UndeclaredThrowableException
import java.util.concurrent.ExecutorService
import java.util.concurrent.Executors
import javafx.application.Platform
import javafx.beans.InvalidationListener
import javafx.scene.control.ScrollPane
import javafx.scene.input.MouseButton
import javafx.scene.layout.TilePane
import qupath.lib.images.servers.ImageServer

/** A page of pictures, which grow with the window. It knows which of them the reviewer can have seen. */
class MitoPage {
    private static final int FULL_PAGE = 24, GAP_PX = 2
    private static final long GLANCE_MS = 350  // a key that comes sooner was meant for the page before

    final TilePane grid = new TilePane(GAP_PX, GAP_PX)
    final ScrollPane node = new ScrollPane(content: grid, fitToWidth: true, focusTraversable: false, hbarPolicy: ScrollPane.ScrollBarPolicy.NEVER)
    final ExecutorService reader = Executors.newSingleThreadExecutor { new Thread(it, 'mitocount-pictures').tap { daemon = true } }
    ImageServer server
    Closure onSelect, onFlip, onFault
    List<MitoPicture> pictures = []
    MitoPicture selected
    int columns = 6

    MitoPage() {
        node.viewportBoundsProperty().addListener({ fit() } as InvalidationListener)
        node.sceneProperty().addListener({ node.scene?.addPostLayoutPulseListener { noteSeen() } } as InvalidationListener)
    }

    /** With `keepPlaces` no picture moves, and those that are no longer wanted are only dimmed. */
    void show(List<Map> wanted, boolean keepPlaces) {
        Map<String, Map> byId = wanted.collectEntries { [it.id, it] }
        List<MitoPicture> kept = keepPlaces ? pictures : []
        kept.each { MitoPicture picture ->
            Map figure = byId.remove(picture.figureId)
            picture.mark = figure?.mark ?: picture.mark
            picture.isOutside = figure == null
        }
        pictures = kept + byId.values().collect { newPicture(it) }
        pictures.findAll { it.pixels.image == null }.collate(FULL_PAGE).each { load(it) }
        grid.children.setAll(pictures)
        if (!kept)
            node.vvalue = 0
        fit()
        highlight(selected in pictures ? selected : null)
    }

    MitoPicture newPicture(Map figure) {
        def picture = new MitoPicture(figure)
        picture.onMouseClicked = { event ->
            select(picture)
            if (event.button == MouseButton.PRIMARY)
                onFlip()
        }
        picture
    }

    /** Read side by side and drawn at once. The slide follows the selected one only then, since it would slow both. */
    void load(List<MitoPicture> some) {
        reader.execute {
            try {
                List images = some.parallelStream().map { it in pictures ? it.read(server) : null }.toList()
                Platform.runLater {
                    some.eachWithIndex { picture, int index -> picture.pixels.image = images[index] ?: picture.pixels.image }
                    grid.requestLayout()
                }
            } catch (IOException | UndeclaredThrowableException e) {
                Platform.runLater { onFault(e instanceof IOException ? e : e.cause) }
            }
        }
    }

    void fit() {
        def room = node.viewportBounds
        int margin = 2 * MitoPicture.FRAME_PX + GAP_PX
        int largest = (1..FULL_PAGE).collect { Math.min(room.width / it, room.height / Math.ceil(FULL_PAGE / it)) as int }.max()
        int side = Math.max(MitoPicture.LEAST_PX, largest - margin)
        columns = Math.max(1, (room.width + GAP_PX) / (side + margin) as int)
        pictures*.resizeTo(side)
    }

    void highlight(MitoPicture picture) {
        selected = picture
        pictures.each { it.redraw(it.is(picture)) }
    }

    void select(MitoPicture picture) {
        highlight(picture)
        if (picture != null) {
            scrollTo(picture)
            if (picture.seenSince)
                onSelect(picture)
        }
    }

    void move(int across, int down) {
        int index = selected ? pictures.indexOf(selected) + across + down * columns : 0
        if (index in 0..<pictures.size())
            select(pictures[index])
    }

    void noteSeen() {
        for (MitoPicture each : pictures) {
            if (!each.seenSince && each.pixels.image != null && isInSight(each)) {
                each.seenSince = System.currentTimeMillis()
                if (each.is(selected))
                    Platform.runLater { if (selected) onSelect(selected) }
            }
        }
    }

    boolean isSeen(MitoPicture picture) {
        picture.seenSince && System.currentTimeMillis() - picture.seenSince >= GLANCE_MS
    }

    /** Whether all have been seen. If the window is too small for that, it scrolls on. */
    boolean showUnseen() {
        MitoPicture unseen = pictures.find { !isSeen(it) }
        if (unseen?.pixels?.image != null && !isInSight(unseen))
            scrollTo(unseen.boundsInParent.minY)
        unseen == null
    }

    boolean isInSight(MitoPicture picture) {
        double top = node.vvalue * hiddenHeight(), slack = 0.15 * picture.height
        picture.height > 0 && picture.boundsInParent.minY >= top - slack && picture.boundsInParent.maxY <= top + node.viewportBounds.height + slack
    }

    void scrollTo(MitoPicture picture) {
        if (picture.height > 0 && !isInSight(picture))
            scrollTo(picture.boundsInParent.centerY - node.viewportBounds.height / 2)
    }

    void scrollTo(double top) {
        node.vvalue = Math.max(0, Math.min(1, top / Math.max(1, hiddenHeight())))
    }

    double hiddenHeight() {
        Math.max(0, grid.height - node.viewportBounds.height)
    }
}
