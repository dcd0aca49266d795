// Adds the Mitocount menu at QuPath's start, and runs the start-up script that was set before.
def gui = qupath.lib.gui.QuPathGUI.instance
def loader = new GroovyClassLoader(getClass().classLoader)
loader.addClasspath(new File(System.getenv('MITOCOUNT_HOME') ?: System.getProperty('user.home') + '/.mitocount', 'qupath').path)
def previous = loader.loadClass('MitoInstaller').previous()
Thread.startDaemon('mitocount') {  // compiling takes seconds, which QuPath need not wait for
    def menu = loader.loadClass('MitoMenu')
    javafx.application.Platform.runLater { menu.install(gui) }
}
if (previous)
    gui.runScript(previous, null)
