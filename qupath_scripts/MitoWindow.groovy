import javafx.application.Platform
import javafx.geometry.Insets
import javafx.geometry.Pos
import javafx.scene.Scene
import javafx.scene.control.*
import javafx.scene.input.KeyEvent
import javafx.scene.layout.*
import javafx.scene.paint.Color
import javafx.scene.shape.Circle
import javafx.scene.shape.Rectangle
import javafx.stage.Screen
import javafx.stage.Stage

/** The review window's layout and keys. What they do is MitoReview's business. */
class MitoWindow {
    private static final Map<String, String> MARKS = ['1': 'confirmed', '2': 'rejected', '3': 'atypical', '4': 'unsure']
    private static final Map<String, List<Integer>> ARROWS = [LEFT: [-1, 0], RIGHT: [1, 0], UP: [0, -1], DOWN: [0, 1]]
    private static final Map<String, String> LEGEND = MitoPicture.WORDS + [mitosis: 'Not judged: likely', candidate: 'Not judged: unlikely']

    final MitoReview review
    final Stage stage = new Stage()
    final Label line = text('-fx-font-size: 17; -fx-font-weight: bold'), notes = text(''), advice = text('')
    final TextField written = new TextField(editable: false, prefWidth: 620, focusTraversable: false)
    final FlowPane tools = new FlowPane(6, 4)
    final HBox offers = row(), ending = row().tap { alignment = Pos.CENTER_RIGHT }
    final CheckBox density = new CheckBox(text: 'Density', focusTraversable: false)
    final MenuButton fields = new MenuButton(text: 'Hotspot', focusTraversable: false)
    final MitoKeys keyboard = new MitoKeys()
    Map<String, Closure> keys = [:]

    MitoWindow(MitoReview review, Stage owner) {
        this.review = review
        density.onAction = { review.showDensity() }
        def legend = new FlowPane(12, 2)
        LEGEND.each { kind, words -> legend.children << new Label(words, new Circle(radius: 5, fill: null, stroke: MitoPicture.colourOf(kind), strokeWidth: 2)) }
        legend.children.addAll(new Label('Hotspot', new Rectangle(width: 12, height: 9, fill: null, stroke: Color.rgb(20, 50, 230), strokeWidth: 2)), density)
        offers.managedProperty().bind(offers.visibleProperty())
        VBox.setVgrow(review.page.node, Priority.ALWAYS)
        HBox.setHgrow(advice, Priority.ALWAYS)
        advice.maxWidth = Double.MAX_VALUE
        def last = row().tap { children.addAll(advice, ending) }
        stage.scene = new Scene(new VBox(6, line, notes, offers, tools, review.page.node, legend, last).tap { padding = new Insets(8) })
        stage.scene.addEventFilter(KeyEvent.ANY) { KeyEvent event -> press(event) }
        stage.initOwner(owner)
        def screen = (Screen.getScreensForRectangle(owner.x, owner.y, owner.width, owner.height)[0] ?: Screen.primary).visualBounds
        // Room for six pictures by four, and for the slide beside them.
        stage.width = Math.max(730, Math.min(1060, 0.6 * screen.width))
        stage.height = Math.min(940, screen.height - 60)
        def place = {
            stage.x = Math.max(screen.minX, owner.x)
            stage.y = Math.max(screen.minY, Math.min(owner.y + 90, screen.maxY - stage.height))
        }
        place()
        stage.onShown = { Platform.runLater(place) }  // some window managers ignore the first wish
    }

    void redraw() {
        Map view = review.view, lookOver = view.look_over
        keys = [SPACE: review.&flip, ESCAPE: review.looking.&leave]
        stage.title = "Mitocount: ${review.isBlind ? 'second reading' : 'review'} of ${review.image.name}"
        line.text = view.line
        line.opacity = review.fault ? 0.4 : 1
        List<String> lines = view.small_pieces && !view.is_signed ? [view.small_pieces.text, *view.notes] : view.notes
        notes.text = [lines[0] ?: ' ', lines.drop(1).join(' ') ?: ' '].join('\n')  // always two, so that the pictures do not jump
        offers.children.setAll(view.is_signed || review.isBlind ? [] : offersFor(view.small_pieces))
        offers.visible = !offers.children.isEmpty()
        tools.children.setAll(view.is_signed ? signedTools() : judgingTools())
        advice.style = review.fault ? '-fx-text-fill: #c00000; -fx-font-weight: bold' : ''
        Closure sign = { keyboard.afterRelease(review.&sign) }
        List<Button> buttons
        if (review.fault) {
            advice.text = review.fault.code in ['signed', 'unknown_class', 'unscanned'] ? review.fault.reason + '.' : review.fault.line
            buttons = [keyed('Go on', 'ENTER') { keyboard.afterRelease { review.step([:]) } }]
        } else if (review.looking.touring) {
            advice.text = review.looking.tour.advice
            buttons = [keyed('Back', 'BACK_SPACE') { review.looking.stepTour(false) }, keyed('Next view', 'ENTER') { review.looking.stepTour(true) }]
        } else if (view.is_signed) {
            advice.text = 'Signed and locked.'
            buttons = review.image.entry ? [keyed('Next slide', 'N') { MitoWorklist.openNext(review.qupath) }] : []
            buttons += [keyed('Copy sentence', 'C', review.&copySentence), keyed('Open report', 'ENTER', review.&openReport)]
        } else if (review.isPage) {
            advice.text = 'Click the pictures that are marked wrongly, and accept the page.'
            buttons = (view.can_sign ? [keyed('Sign now', 'S', sign)] : []) + keyed('Accept page', 'ENTER', review.&accept)
        } else {
            advice.text = lookOver.offered ? lookOver.text : 'These are the figures in the hotspot. A click changes one.'
            buttons = (view.further_page ? [keyed('Review more', 'M', review.&goOn)] : []) + keyed('Sign', 'ENTER', sign)
            keys.S = sign
        }
        if (review.looking.clicking && !review.looking.touring && !review.fault)
            advice.text = "In the slide, click ${review.looking.clicking == 'field' ? 'the middle of the area to count' : 'each missed mitosis'}. Esc leaves."
        buttons.last().style = '-fx-font-weight: bold'
        ending.children.setAll(buttons)
    }

    List<Button> offersFor(Map small) {
        (small?.can_pool ? [MitoForms.button('Pool the pieces') { review.step(pool: true) }] : []) +
                (small?.area_mm2 ? [MitoForms.button("Count in ${small.area_mm2} mm\u00b2") { review.countIn(small.area_mm2) }] : [])
    }

    List judgingTools() {
        Map view = review.view
        def item = MitoForms.&item
        fields.items.setAll(view.fields.indexed().collect { int rank, Map field ->
            rank ? item("Count in ${field.label.uncapitalize()} (${field.count})") { review.place(field_px: field.centre_px) } : item('Show it', review.&showHotspot)
        })
        fields.items << item('Place it by a click') { review.looking.awaitClick('field') }
        if (view.is_placed)
            fields.items << item('Let mitocount choose') { review.place(free_field: true) }
        MARKS.collect { key, mark -> keyed(MitoPicture.WORDS[mark], key) { review.mark(mark, true) } } + [
                keyed('Undo', 'Z', review.&undo),
                keyed('Add missed', 'A') { review.looking.awaitClick('mitosis') },
                keyed('Look over', 'L', review.looking.&startTour).tap { style = view.look_over.offered ? '-fx-font-weight: bold' : '' },
                fields]
    }

    List signedTools() {
        [MitoForms.button('Amend...', review.&amend), MitoForms.button('Second reading') { review.step(second_reading: true) }] +
                (review.report ? [new Label('Report:'), written.tap { text = review.report.toString() }] : [])
    }

    Button keyed(String text, String key, Closure action) {
        keys[key] = action
        MitoForms.button("${text} (${key == 'BACK_SPACE' ? 'Backspace' : key.toLowerCase().capitalize()})", action)
    }

    /** Also given the viewer's keys, since a click there takes the focus. */
    void press(KeyEvent event, boolean inViewer = false) {
        String key = event.code.name().replaceFirst('DIGIT|NUMPAD', '')
        boolean isOurs = !event.shortcutDown && !event.altDown && !(inViewer && (ARROWS[key] || key == 'SPACE'))  // QuPath pans with those
        if (isOurs && (ARROWS[key] || keys[key]))
            event.consume()
        if (isOurs && ARROWS[key] && event.eventType == KeyEvent.KEY_PRESSED)
            review.page.move(*ARROWS[key])
        keyboard.hear(event, isOurs ? keys[key] : null)
    }

    static Label text(String style) {
        new Label(style: style, wrapText: true, minHeight: Region.USE_PREF_SIZE)
    }

    static HBox row() {
        new HBox(spacing: 6, alignment: Pos.CENTER_LEFT)
    }
}
