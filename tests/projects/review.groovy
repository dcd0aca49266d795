// Rejects three figures, confirms the rest and adds a missed one, as a reviewer would.
def figures = getDetectionObjects().sort { it.getROI().getCentroidX() }
assert getCurrentImageData().getProperty('mitocount.result').contains('"figures"')
assert getCurrentServer().getWidth() == 1200
figures.eachWithIndex { figure, index -> figure.setPathClass(getPathClass(index < 3 ? 'Not mitosis' : 'Mitosis')) }
addObject(PathObjects.createAnnotationObject(ROIs.createPointsROI(600d, 600d, ImagePlane.getDefaultPlane())))
fireHierarchyUpdate()
println "opened ${getProjectEntry().getImageName()} with ${figures.size()} figures"
