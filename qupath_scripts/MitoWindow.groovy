import javafx.geometry.Insets
import javafx.scene.Scene
import javafx.scene.control.Button
import javafx.scene.control.Label
import javafx.scene.control.ToggleButton
import javafx.scene.input.KeyCode
import javafx.scene.input.KeyEvent
import javafx.scene.layout.*
import javafx.stage.Stage

/** The review window's layout and keys. What they do is MitoReview's business. */
class MitoWindow {
    final Stage stage = new Stage(title: 'Mitocount review')
    final Label standing = new Label(style: '-fx-font-size: 17; -fx-font-weight: bold', wrapText: true, minHeight: Region.USE_PREF_SIZE)
    final Label advice = new Label(wrapText: true, minHeight: 36, prefWidth: 520)
    final ToggleButton adding = new ToggleButton(text: 'Add missed (A)', focusTraversable: false)
    final Button back, forward
    final MitoShelf mitoses, others

    MitoWindow(MitoReview review, MitoThumbnails thumbnails, Stage owner) {
        mitoses = new MitoShelf('Mitoses', thumbnails, { review.judge(MitoVerdicts.CONFIRMED) })
        others = new MitoShelf('Candidates and rejected', thumbnails, { review.judge(MitoVerdicts.REJECTED) })
        [mitoses, others].each { it.onSelect = review.&select }
        thumbnails.onLoaded = { mitoses.redraw(); others.redraw() }
        back = button('Back', review.&stepBack)
        forward = button('Check hotspot and submit', review.&stepForward).tap { style = '-fx-font-weight: bold' }
        def judging = new HBox(6, button('Mitosis (1)', { review.judge(MitoVerdicts.CONFIRMED) }),
                button('Not mitosis (2)', { review.judge(MitoVerdicts.REJECTED) }), button('Undo (Z)', review.&undo), adding)
        def shelves = new HBox(8, mitoses, others)
        VBox.setVgrow(shelves, Priority.ALWAYS)
        def ending = new HBox(6, back, forward).tap { alignment = javafx.geometry.Pos.CENTER_RIGHT }
        stage.scene = new Scene(new VBox(8, standing, advice, judging, shelves, ending).tap { padding = new Insets(10) })
        stage.scene.addEventFilter(KeyEvent.KEY_PRESSED) { KeyEvent event -> press(review, event) }
        stage.initOwner(owner)
        def place = {
            stage.x = owner.x
            stage.y = owner.y + 90
        }
        place()
        stage.onShown = { javafx.application.Platform.runLater(place) }  // some window managers ignore the first wish
        stage.height = Math.max(480, owner.height - 100)
    }

    /** Also given the viewer's keys, since a click there takes the focus. */
    void press(MitoReview review, KeyEvent event) {
        switch (event.code) {
            case [KeyCode.DIGIT1, KeyCode.NUMPAD1] -> review.judge(MitoVerdicts.CONFIRMED)
            case [KeyCode.DIGIT2, KeyCode.NUMPAD2] -> review.judge(MitoVerdicts.REJECTED)
            case KeyCode.Z -> review.undo()
            case KeyCode.A -> adding.fire()
            case KeyCode.ENTER -> forward.fire()
            case KeyCode.LEFT -> review.move(-1)
            case KeyCode.RIGHT -> review.move(1)
            case KeyCode.UP -> review.move(-MitoShelf.COLUMNS)
            case KeyCode.DOWN -> review.move(MitoShelf.COLUMNS)
        }
        if (isOurs(event))
            event.consume()
    }

    static boolean isOurs(KeyEvent event) {
        event.code.arrowKey || event.code.name() in ['DIGIT1', 'NUMPAD1', 'DIGIT2', 'NUMPAD2', 'Z', 'A', 'ENTER']
    }

    static Button button(String text, Closure action) {
        new Button(text: text, focusTraversable: false).tap { onAction = { MitoTask.guarded(action) } }
    }
}
