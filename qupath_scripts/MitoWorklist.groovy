import javafx.beans.property.SimpleStringProperty
import javafx.beans.value.ChangeListener
import javafx.geometry.Insets
import javafx.geometry.Pos
import javafx.scene.Scene
import javafx.scene.control.*
import javafx.scene.layout.HBox
import javafx.scene.layout.Priority
import javafx.scene.layout.VBox
import javafx.stage.Stage
import qupath.fx.dialogs.Dialogs
import qupath.lib.gui.QuPathGUI
import qupath.lib.projects.ProjectImageEntry

/** The window that lists a project's cases, and opens the next slide. */
class MitoWorklist {
    static MitoWorklist current

    QuPathGUI qupath
    MitoCases cases
    final Stage stage = new Stage(title: 'Mitocount worklist')
    final TableView<Map> table = new TableView<>(placeholder: new Label('This project has no images'))
    final CheckBox blind = new CheckBox('Second reader: hide the counts')
    final Label status = new Label(wrapText: true)

    static void open(QuPathGUI qupath) {
        withCases(qupath) { MitoCases cases ->
            current = current ?: new MitoWorklist(qupath: qupath).tap { build() }
            current.show(cases)
            current.stage.show()
            current.stage.toFront()
        }
    }

    /** With no window of its own, which would take the keys from a review. */
    static void refreshIfOpen() {
        MitoWorklist list = current
        if (list == null)
            return
        def cases = new MitoCases(images: MitoMenu.imagesOf(list.qupath))
        Thread.startDaemon('mitocount') {
            try {
                cases.read()
                MitoTask.onUiThread { list.show(cases) }
            } catch (Exception e) {
                MitoTask.onUiThread { list.status.text = 'Not up to date. ' + MitoTask.plain(e).line }
            }
        }
    }

    static void withCases(QuPathGUI qupath, Closure then) {
        MitoProject images = MitoMenu.imagesOf(qupath)
        MitoTask.run('Reading the cases', { images.progress = it; new MitoCases(images: images).read() }, then)
    }

    static void openNext(QuPathGUI qupath) {
        withCases(qupath) { MitoCases cases ->
            current?.show(cases)
            ProjectImageEntry next = cases.next(qupath.imageData ? qupath.project.getEntry(qupath.imageData) : null)
            next ? openSlide(qupath, next) : Dialogs.showMessageDialog('Mitocount', 'Every case of this project is signed.')
        }
    }

    static void openSlide(QuPathGUI qupath, ProjectImageEntry entry, Map step = [:]) {
        MitoReview.current?.close()
        qupath.openImageEntry(entry)
        if (qupath.imageData == null || qupath.project.getEntry(qupath.imageData) != entry)
            return
        current?.stage?.close()  // it would hide the slide
        MitoImage image = MitoMenu.imageOf(qupath)
        if (image.stored)
            new MitoMenu(qupath: qupath).review(step)
        else if (image.imageData.hierarchy.annotationObjects)
            new MitoCounting(qupath: qupath).count(image)
        else
            Dialogs.showInfoNotification(entry.imageName, 'Outline the tumour, and choose Mitocount > Count mitoses.')
    }

    void build() {
        [['Case', 'case', 110], ['Slides', 'slides', 190], ['Count', 'count_text', 170], ['Score', 'score_text', 250], ['Status', 'status_text', 350]].each { title, key, width ->
            def column = new TableColumn<Map, String>(text: title, prefWidth: width)
            column.cellValueFactory = { new SimpleStringProperty([it.value[key]].flatten().join(', ')) }
            column.cellFactory = { wholeTextCell() }
            if (key in ['count_text', 'score_text'])
                column.visibleProperty().bind(blind.selectedProperty().not())
            table.columns << column
        }
        table.rowFactory = { new TableRow<Map>().tap { row -> row.onMouseClicked = { if (it.clickCount == 2 && row.item) MitoTask.guarded { openCase() } } } }
        List<Button> forFirstReader = [
                MitoForms.button('Open next') { openNext(qupath) }.tap { defaultButton = true },
                MitoForms.button('Case report') { report() },
                MitoForms.button('Copy sentence') { copySentence() }]
        forFirstReader*.disableProperty()*.bind(blind.selectedProperty())
        def buttons = new HBox(6, forFirstReader[0], MitoForms.button('Open case') { openCase() }, *forFirstReader.drop(1),
                MitoForms.button('Refresh') { open(qupath) }, blind).tap { alignment = Pos.CENTER_LEFT }
        VBox.setVgrow(table, Priority.ALWAYS)
        stage.scene = new Scene(new VBox(8, table, buttons, status).tap { padding = new Insets(10) }, 1100, 360)
        stage.initOwner(qupath.stage)
        ChangeListener onOtherProject = { property, before, after -> stage.close() }
        qupath.projectProperty().addListener(onOtherProject)
        stage.onHidden = { current = null; qupath.projectProperty().removeListener(onOtherProject) }
    }

    static TableCell<Map, String> wholeTextCell() {
        def cell = new TableCell<Map, String>(tooltip: new Tooltip())
        [cell, cell.tooltip]*.textProperty()*.bind(cell.itemProperty())
        cell
    }

    void show(MitoCases newCases) {
        String selected = table.selectionModel.selectedItem?.get('case')
        cases = newCases
        table.items.setAll(cases.rows)
        table.sort()
        table.selectionModel.select(Math.max(0, table.items.findIndexOf { it['case'] == selected }))
        status.text = cases.faults.join(' ')
    }

    Map selected() {
        table.selectionModel.selectedItem ?: { throw new MitoError('no case is selected', 'Click one') }()
    }

    void openCase() {
        Map row = selected()
        String slide = blind.selected && row.slides.size() > 1 ? Dialogs.showChoiceDialog('Second reading', 'Slide', row.slides, row.slides[0])
                : row.next_slide ?: row.highest_slide
        if (slide)
            openSlide(qupath, cases.entries[slide], blind.selected ? [second_reading: true] : [:])
    }

    /** From the cases as they are now, since a slide may have been amended while this window stood open. */
    void withSelected(Closure then) {
        String name = selected()['case']
        withCases(qupath) { show(it); then(it.rows.find { row -> row['case'] == name } ?: selected()) }
    }

    void report() {
        withSelected { Map row -> MitoTask.run('Case report', { cases.images.progress = it; MitoReports.ofCase(cases, row) }, MitoForms.&showReport) }
    }

    void copySentence() {
        withSelected { Map row ->
            if (!row.sentence)
                throw new MitoError('not every slide of this case is signed', 'Open the case, and sign the rest')
            MitoForms.copy(row.sentence)
            status.text = 'Copied: ' + row.sentence
        }
    }
}
