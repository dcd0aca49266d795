// Opens the review of result.json, accepts its pages, and says the seconds until each was drawn.
def gui = qupath.lib.gui.QuPathGUI.instance
while (gui.imageData == null)
    sleep(100)
MitoTask.onUiThread { gui.stage.width = 1920; gui.stage.height = 1080 }
def image = MitoMenu.imageOf(gui)
image.imageData.setProperty(MitoImage.RESULT, new File('result.json').getText('UTF-8'))
image.sync()

def timed = { work ->
    def previous = MitoReview.current?.page?.pictures
    long start = System.currentTimeMillis()
    work()
    while (MitoReview.current.page.pictures.with { it == previous || it.any { !it.seenSince } })
        sleep(50)
    (MitoReview.current.page.pictures*.seenSince.max() - start) / 1000
}
def times = [timed { Map reply = image.sync(); MitoTask.onUiThread { MitoReview.open(gui, image, reply) } }]
while (times.size() < 9 && MitoReview.current.view.pages_left > 1) {
    sleep(3000)
    times << timed { MitoTask.onUiThread { MitoReview.current.accept() } }
}
System.out.println("@seconds ${times}")
