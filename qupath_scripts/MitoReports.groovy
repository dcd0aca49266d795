import java.nio.file.Files
import java.nio.file.Path
import java.time.LocalDateTime
import java.time.format.DateTimeFormatter
import qupath.lib.projects.Project

/** Reports, kept with the project. That of a signed version is never written again. */
class MitoReports {
    /** Writes the report as things stand, and that of each signed version that has none yet. */
    static Path ofSlide(MitoImage image) {
        Map result = image.sync().result
        Path folder = image.entry?.entryPath ?: Files.createTempDirectory('mitocount'), like = image.entry ? image.project.path : null
        int versions = result.earlier_submissions.size() + (result.submission ? 1 : 0)
        if (versions)
            image.save()  // or a discarded version's report would stand for the next one
        image.storedJob(name: image.name).withCloseable { MitoJob job ->
            def page = { String query -> new String(image.client.send('GET', "jobs/${job.id}/report${query}"), 'UTF-8') }
            for (int version in 1..<versions + 1) {
                Path path = folder.resolve("report-signed-${version}.html")
                if (!Files.exists(path))
                    MitoFiles.write(path, page("?version=${version}"), like)
            }
            MitoFiles.write(folder.resolve('report.html'), page(''), like)
        }
    }

    /** Each one has the time in its name, and so replaces no other. */
    static Path ofCase(MitoCases cases, Map row) {
        if (!row.highest_slide)
            throw new MitoError("this case has no count to report (${row.status_text})", 'Open it, and count or sign its slides')
        Project project = cases.images.project
        String name = "${row['case'].replaceAll(/[^\p{L}\p{N}-]+/, '_').take(60)} ${LocalDateTime.now().format(DateTimeFormatter.ofPattern('yyyy-MM-dd HH.mm.ss'))}.html"
        byte[] page = cases.images.withImage(cases.entries[row.highest_slide]) { MitoImage image ->
            image.sync()
            image.storedJob(name: row.highest_slide).withCloseable { MitoJob job ->
                byte[] slides = MitoJson.text([slides: cases.slides.findAll { it.name in row.slides }]).getBytes('UTF-8')
                image.client.send('POST', "jobs/${job.id}/case-report", slides)
            }
        }
        MitoFiles.write(project.path.resolveSibling('reports').resolve(name), new String(page, 'UTF-8'), project.path)
    }
}
