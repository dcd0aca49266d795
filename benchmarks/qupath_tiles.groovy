// Counts slides, and says the seconds on the clock, in QuPath and on the server. Arguments: the server's process, the reader, the slides.
def server = ProcessHandle.of(args[1] as long).get()
def cpu = { List processes -> processes.sum { it.info().totalCpuDuration().get().toMillis() } / 1000 }
def clocks = { [System.nanoTime() / 1e9, cpu([ProcessHandle.current()]), cpu([server, *server.descendants().toList()])] }
args.drop(3).each { String path ->
    def slide = qupath.lib.images.servers.ImageServers.buildServer(new File(path).toURI(), '--classname', args[2])
    def image = new MitoImage(client: new MitoClient(), imageData: new qupath.lib.images.ImageData(slide))
    def before = clocks()
    image.counted(null, [:])
    System.out.println("@${new File(path).name} ${[clocks(), before].transpose().collect { it[0] - it[1] }}")
}
