// Installs the Mitocount menu for this user: drag this file onto QuPath 0.6 or 0.7, and press Run.
// It writes the scripts below to .mitocount/qupath in your home folder, and needs nothing else.
Map<String, String> scripts = [:]
/* scripts */
def folder = new File(System.getenv('MITOCOUNT_HOME') ?: System.getProperty('user.home') + '/.mitocount', 'qupath')
folder.mkdirs()
scripts.each { name, text -> new File(folder, name).setText(text, 'UTF-8') }
def loader = new GroovyClassLoader(getClass().classLoader)
loader.addClasspath(folder.path)
if (binding.hasVariable('undo'))
    return loader.loadClass('MitoInstaller').uninstall()
loader.loadClass('MitoInstaller').install()
def gui = qupath.lib.gui.QuPathGUI.instance
if (gui) {
    def menu = loader.loadClass('MitoMenu')
    javafx.application.Platform.runLater { menu.install(gui) }
}
println 'The Mitocount menu is installed.'
