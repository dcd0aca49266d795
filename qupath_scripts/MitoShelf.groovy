import javafx.geometry.Pos
import javafx.scene.control.Label
import javafx.scene.control.ListCell
import javafx.scene.control.ListView
import javafx.scene.image.ImageView
import javafx.scene.input.ClipboardContent
import javafx.scene.input.TransferMode
import javafx.scene.layout.HBox
import javafx.scene.layout.Priority
import javafx.scene.layout.StackPane
import javafx.scene.layout.VBox
import qupath.lib.objects.PathObject

/** One side of the gallery. Only the rows in sight have pictures, so thousands of figures cost nothing. */
class MitoShelf extends VBox {
    static final int COLUMNS = 3, SIDE = 80

    final MitoThumbnails thumbnails
    Closure onSelect
    List<PathObject> figures = []
    PathObject selected
    Set<String> pressing = [] as Set
    private final String title
    private final Label heading = new Label(style: '-fx-font-weight: bold')
    private final ListView<Integer> rows = new ListView<>(fixedCellSize: SIDE + 10, focusTraversable: false, prefWidth: COLUMNS * (SIDE + 8) + 24)
    private final List<MitoShelfRow> cells = []

    MitoShelf(String title, MitoThumbnails thumbnails, Closure onDrop) {
        super(4)
        this.title = title
        this.thumbnails = thumbnails
        rows.cellFactory = { new MitoShelfRow(this).tap { cell -> keep(cell) } }
        rows.onDragOver = { if (it.gestureSource != null) it.acceptTransferModes(TransferMode.MOVE) }
        rows.onDragDropped = { onDrop(); it.dropCompleted = true }
        children.addAll(heading, rows)
        VBox.setVgrow(rows, Priority.ALWAYS)
    }

    void keep(MitoShelfRow cell) {
        cells << cell
    }

    void show(List<PathObject> figures, PathObject selected, Set<String> pressing) {
        this.figures = figures
        this.selected = selected
        this.pressing = pressing
        heading.text = "${title} (${figures.size()})"
        int count = (figures.size() + COLUMNS - 1).intdiv(COLUMNS)
        if (count < rows.items.size())
            rows.items.remove(count, rows.items.size())
        else
            rows.items.addAll((rows.items.size()..<count).toList())
        redraw()
        int row = Math.floorDiv(figures.indexOf(selected), COLUMNS)
        def flow = rows.lookup('.virtual-flow')
        if (row >= 0 && flow?.firstVisibleCell && (row < flow.firstVisibleCell.index || row >= flow.lastVisibleCell.index))
            rows.scrollTo(Math.max(0, row - 2))
    }

    void redraw() {
        cells.each { it.redraw() }
    }
}

class MitoShelfRow extends ListCell<Integer> {
    final MitoShelf shelf
    final List<StackPane> tiles

    MitoShelfRow(MitoShelf shelf) {
        this.shelf = shelf
        tiles = (0..<MitoShelf.COLUMNS).collect { newTile() }
        style = '-fx-padding: 2; -fx-background-color: transparent'
        graphic = new HBox(2, *tiles)
    }

    StackPane newTile() {
        def tile = new StackPane(new ImageView(fitWidth: MitoShelf.SIDE, fitHeight: MitoShelf.SIDE), new Label())
        tile.alignment = Pos.BOTTOM_LEFT
        tile.onMousePressed = { shelf.onSelect(tile.userData) }
        tile.onDragDetected = {
            def board = tile.startDragAndDrop(TransferMode.MOVE)
            board.dragView = tile.children[0].image
            board.setContent(new ClipboardContent().tap { putString('figure') })
        }
        tile
    }

    @Override
    protected void updateItem(Integer row, boolean empty) {
        super.updateItem(row, empty)
        redraw()
    }

    void redraw() {
        Integer row = getItem()
        tiles.eachWithIndex { StackPane tile, int column ->
            PathObject figure = row == null ? null : shelf.figures[row * MitoShelf.COLUMNS + column]
            tile.userData = figure
            tile.visible = figure != null
            if (figure != null) {
                String verdict = MitoVerdicts.of(figure)
                boolean presses = !verdict && figure.getID().toString() in shelf.pressing
                String colour = [confirmed: '#0a8f3c', rejected: '#555'][verdict] ?: (presses ? '#c76a00' : '#0008')
                tile.children[0].image = shelf.thumbnails.of(figure)
                tile.children[1].text = [confirmed: '\u2713', rejected: '\u2717'][verdict] ?: String.format('%.2f', figure.measurementList.get('score'))
                tile.children[1].style = "-fx-text-fill: white; -fx-padding: 0 3; -fx-font-size: 11; -fx-background-color: ${colour}"
                tile.style = "-fx-padding: 3; -fx-background-color: ${figure.is(shelf.selected) ? '#1565ff' : 'transparent'}"
            }
        }
    }
}
