def project = qupath.lib.projects.Projects.createProject(MitoSettings.home().resolve('project').toFile().tap { mkdirs() }, java.awt.image.BufferedImage)
project.syncChanges()
def images = new MitoProject(project: project, client: new MitoClient())
def choices = new MitoChoices(project: project)
def edit = { entry, work -> images.withImage(entry) { image -> def value = work(image); image.save(); value } }
def added = { String name, String caseName ->
    project.addImage(opened('a.tif').builder).tap { entry ->
        entry.imageName = name
        entry.metadata['Case ID'] = caseName
        edit(entry) { draw(it, 'Tumor', 200, 150, 1600, 1200) }
    }
}
def count = { image, Map chosen = [:] -> image.count(image.outline(), chosen) }
def reviewed = { image ->
    Map view = image.sync().view
    while (view.page)
        view = image.judge(view.page.collectEntries { [it.id, it.mark == 'rejected' ? 'rejected' : 'confirmed'] }).view
    view
}
def signed = { image, Map signature = [submit_as: 'first'] -> reviewed(image); image.sync(signature).result }
def classify = { figure, String label -> figure.pathClass = PathClass.fromString(label) }
def mitoses = { image -> image.figures().findAll { it.pathClass.toString() == 'Mitosis' } }
def stored = { entry -> images.withImage(entry) { it.result } }
def rows = { new MitoCases(images: images).read() }
def (amended, moved, kept, plain) = [added('amended', 'P1'), added('moved', 'P2'), added('kept', 'P3'), added('plain', 'p 3')]

// Verdicts by QuPath's own tools, a signature, and its amendment.
edit(amended) { image ->
    count(image)
    reviewed(image)
    def (atypical, unsure) = mitoses(image)
    say('confirmed', mitoses(image).size())
    classify(atypical, 'Mitosis: Atypical')
    classify(unsure, 'Unsure')
    image.sync(added_px: [[700, 700]])
    count(image)
    say('first', signed(image))
    say('classes', [atypical, unsure]*.pathClass*.toString())
    say('report', MitoReports.ofSlide(image).toString())
    say('first-report', image.entry.entryPath.resolve('report-signed-1.html').toFile().getText('UTF-8').md5())
    classify(atypical, 'Not mitosis')
    say('locked', [fault { image.sync() }, fault { MitoReports.ofSlide(image) }, fault { count(image) }]*.code)
    say('restored', [image.sync(restore: true).result, atypical.pathClass.toString()])
    image.sync(amend: true)
    image.judge([(atypical.getID().toString()): 'rejected'])
    image.key = 'forgotten'  // as after the server's restart
    image.judge([(unsure.getID().toString()): 'rejected'])
    signed(image, [submit_as: 'second', comment: 'Apoptotic'])
    image.sync(second_reading: true)
    say('blind', image.figures()*.pathClass*.toString().unique())
    say('last', signed(image, [submit_as: 'third']))
    MitoReports.ofSlide(image)
}

// The outline is redrawn after signing.
edit(moved) { image ->
    count(image)
    signed(image)
    image.imageData.hierarchy.removeObjects(image.imageData.hierarchy.annotationObjects.findAll { it.pathClass.name == 'Tumor' }, true)
    draw(image, 'Tumor', 200, 150, 500, 1200)
    say('moved', [fault { MitoReports.ofSlide(image) }, fault { image.sync(restore: true) }, fault { count(image) }]*.code)
}

// Other defaults, and then a count of the whole project.
say('kept', edit(kept) { count(it); signed(it) })
edit(plain) { image -> count(image, [method: 'window']); image.sync(pool: true) }
say('worklist', rows().rows)
say('case-report', rows().with { MitoReports.ofCase(it, it.rows[0]).toString() })
choices.keepForNewSlides(scheme: 'canine-mast-cell')
def fresh = added('fresh', 'P4'), ofCase = added('of-case', 'P5')
choices.keepScheme('p5', 'gist')
say('all', images.countAll(null))
say('after', [kept, plain, fresh, ofCase].collect(stored))

// Every tumour counts whatever is selected, and an unknown class is answered once.
edit(fresh) { image ->
    def other = draw(image, 'Tumor B', 1850, 150, 100, 100), necrosis = draw(image, 'Necrosis', 300, 300, 100, 100)
    image.imageData.hierarchy.selectionModel.selectedObject = necrosis
    say('unknown', fault { image.outline() })
    choices.keepClassRoles('Tumor B': 'tumor')
    say('outlines', [image.outline(), image.outline([other])])
}

// While it is counted, someone opens the image, signs it and saves it.
images.withImage(plain) { image ->
    edit(plain) { signed(it) }
    images.count(image, image.outline(), [on_signed: 'keep'])
}
say('meanwhile', stored(plain).submission?.reviewer)
say('adapted', images.adapt())

// One verdict, which only a class holds, and then the file shows another slide.
def begun = imageOf(opened('a.tif')).tap { it.count(null, [:]) }
classify(begun.figures()[0], 'Mitosis')
def swapped = imageOf(opened('b.tif')).tap { it.imageData.setProperty(MitoImage.RESULT, begun.stored) }
swapped.imageData.hierarchy.addObjects(begun.figures())
say('swapped-unsigned', fault { swapped.count(null, [:]) }?.code)

// Another slide of the same size takes the file's place.
images.withImage(kept) { image ->
    def other = imageOf(opened('b.tif')).tap { it.imageData.setProperty(MitoImage.RESULT, image.stored) }
    say('swapped', [fault { other.count(null, [:]) }, fault { other.storedJob() }]*.code)
}
project.syncChanges()
