// Counts without a window:
//   QuPath script count.groovy --project study/project.qpproj --save [--args scheme=gist --args tissue=all]
// Other arguments are model=, method= and signed=amend. What is left out stays as each image has it.
// An image with no tumour outline fails, unless tissue=all, or tissue=tumor to say that all of it is tumour.
def loader = new GroovyClassLoader(getClass().classLoader)
loader.addClasspath(new File(System.getenv('MITOCOUNT_HOME') ?: System.getProperty('user.home') + '/.mitocount', 'qupath').path)
if (!args.every { it ==~ /(scheme|model|method)=.+|tissue=(all|tumou?r)|signed=amend/ })
    throw new IllegalArgumentException('The arguments are scheme=, model=, method=, tissue=all, tissue=tumor and signed=amend')
Map given = args.collectEntries { it.split('=', 2) as List }
def client = loader.loadClass('MitoClient').getConstructor().newInstance().tap { about() }
def image = loader.loadClass('MitoImage').getConstructor().newInstance()
image.client = client
image.project = getProject()
image.imageData = getCurrentImageData()
image.name = getProjectEntry()?.imageName ?: getCurrentImageName()
Map chosen = given.subMap(['scheme', 'model', 'method']) + (given.signed ? [on_signed: 'amend'] : [:])
println image.countUnattended(chosen, given.tissue?.replace('tumour', 'tumor'))
