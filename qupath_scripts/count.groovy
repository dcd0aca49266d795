// Counts without a window:
//   QuPath script count.groovy --project project.qpproj --save [--args scheme=gist --args tissue=all]
// Other arguments are model= and method=. An image with no tumour outline fails unless tissue=all.
def loader = new GroovyClassLoader(getClass().classLoader)
loader.addClasspath(new File(System.getenv('MITOCOUNT_HOME') ?: System.getProperty('user.home') + '/.mitocount', 'qupath').path)
Map given = args.collectEntries { it.split('=', 2) as List }
if (!['scheme', 'model', 'method', 'tissue'].containsAll(given.keySet()))
    throw new IllegalArgumentException('The arguments are scheme=, model=, method= and tissue=all')
def client = loader.loadClass('MitoClient').getConstructor().newInstance().tap { about() }
def image = loader.loadClass('MitoImage').getConstructor().newInstance()
image.client = client
image.imageData = getCurrentImageData()
image.name = getProjectEntry()?.imageName ?: getCurrentImageName()
loader.loadClass('MitoJob').checked(image.imageData)
def outline = image.outline(image.selectedBefore())
if (outline == null && given.tissue != 'all')
    throw new IllegalArgumentException('No tumour is outlined. Draw around it, or add --args tissue=all')
println image.count(outline, loader.loadClass('MitoForms').optionsOf(getProject()) + given).get('summary').asString
