// A pathologist's clicks and keys, sent to QuPath's real windows. It knows only what they show.
import javafx.application.Platform
import javafx.event.Event
import javafx.scene.control.*
import javafx.scene.input.*
import javafx.stage.Window
import qupath.fx.utils.FXUtils

def gui = qupath.lib.gui.QuPathGUI.instance
def ui = { work -> FXUtils.callOnApplicationThread(work) }
def window = { String title -> Window.windows.find { it instanceof javafx.stage.Stage && it.title?.contains(title) } }
def inside = { String title, Class kind -> window(title)?.scene?.root?.lookupAll('*')?.findAll { kind.isInstance(it) }?.toList() ?: [] }
def texts = { String title -> ui { inside(title, Labeled)*.text.findAll() } }
def until = { String what, condition ->
    for (int tries = 0; !condition(); tries++) {
        assert tries < 600: "${what} never came: ${texts('Mitocount')}"
        sleep(100)
    }
}
def isCalm = { String title -> ui { window(title).scene.cursor == null && inside(title, javafx.scene.image.ImageView).every { it.image } } }
def shows = { String words, String title = 'Mitocount: ' ->
    until(words) { texts(title).any { it.contains(words) } && isCalm(title) }
    sleep(700)  // a glance
}
def say = { key, value -> System.out.println("@${key} ${new com.google.gson.Gson().toJson(value)}") }
def keyEvent = { type, KeyCode code -> ui { Event.fireEvent(window('Mitocount: ').scene, new KeyEvent(type, '', '', code, false, false, false, false)) } }
def press = { KeyCode code -> [KeyEvent.KEY_PRESSED, KeyEvent.KEY_RELEASED].each { keyEvent(it, code) } }
def hold = { KeyCode code -> 20.times { keyEvent(KeyEvent.KEY_PRESSED, code); sleep(60) }; keyEvent(KeyEvent.KEY_RELEASED, code) }
def click = { node, double x = 5, double y = 5 ->
    def at = node.localToScene(x, y)
    ui { Event.fireEvent(node, new MouseEvent(MouseEvent.MOUSE_CLICKED, at.x, at.y, 0, 0, MouseButton.PRIMARY, 1, *[false] * 9, true, null)) }
}
def button = { String title, String text ->
    until(text) { ui { inside(title, Button).any { it.text?.startsWith(text) } } }
    Platform.runLater { inside(title, Button).find { it.text?.startsWith(text) }.fire() }
}
def menu = { String text -> Platform.runLater { gui.getMenu('Mitocount', false).items.find { it.text == text }.fire() } }
def pictures = { ui { inside('Mitocount: ', javafx.scene.layout.StackPane).findAll { it.class.simpleName == 'MitoPicture' } } }
def marks = { pictures().collect { picture -> ui { picture.lookup('.label').text } } }
def line = { texts('Mitocount: ')[0] }
def sign = { String reader ->
    shows('Ready to sign')
    hold(KeyCode.ENTER)
    until('the form') { ui { inside('Sign the count', TextField) } }
    ui { inside('Sign the count', TextField)[0].text = reader }
    button('Sign the count', 'Sign')
    shows('Report:')
}

Thread.start {
    try {
        until('the menu') { ui { gui.getMenu('Mitocount', false) && gui.project } }
        ui { gui.openImageEntry(gui.project.imageList[0]) }
        menu('Count mitoses')
        button('Counting options', 'OK')
        until('the window') { pictures() }
        press(KeyCode.ENTER)
        shows('No piece of tumour')
        say('too-soon', line())
        say('size', pictures()*.width.min())
        say('marked', marks())

        hold(KeyCode.DIGIT2)
        say('held', marks())
        press(KeyCode.Z)
        click(pictures()[1])
        press(KeyCode.LEFT)
        press(KeyCode.DIGIT3)
        say('flipped', marks())
        press(KeyCode.ENTER)
        shows('Ready to sign')
        press(KeyCode.Z)
        shows('Accept page')
        say('undone', marks())
        press(KeyCode.ENTER)
        shows('Ready to sign')

        // A click in the slide adds a mitosis, and the keys go on working.
        press(KeyCode.L)
        shows('View 1 of')
        press(KeyCode.ENTER)
        String before = line()
        def spot = ui { gui.viewer.imagePointToComponentPoint(new java.awt.geom.Point2D.Double(700, 700), null, false) }
        click(gui.viewer.view, spot.x, spot.y)
        until('the added mitosis') { line() != before }
        press(KeyCode.ESCAPE)
        sign('first reader')
        press(KeyCode.C)
        say('sentence', ui { Clipboard.systemClipboard.string })

        List signed = marks()
        click(pictures()[0])
        press(KeyCode.DIGIT2)
        say('locked', marks() == signed)
        button('Mitocount: ', 'Amend')
        button('Amend the signed', 'Amend')
        shows('Ready to sign')
        click(pictures()[0])
        sign('first reader')

        menu('Second reading...')
        shows('Nothing judged', 'second reading')
        press(KeyCode.ENTER)
        sign('second reader')
        menu('Worklist...')
        shows('Signed by', 'worklist')
        say('worklist', texts('worklist'))
        Runtime.runtime.halt(0)
    } catch (Throwable e) {
        e.printStackTrace()
        Runtime.runtime.halt(1)
    }
}
