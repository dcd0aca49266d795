import java.nio.file.Files
import java.nio.file.Path
import java.nio.file.StandardCopyOption

/** Writes a file whole or not at all. */
class MitoFiles {
    /** It is as readable to others as the file `like`. Without one it is the user's alone, which a token needs. */
    static Path write(Path path, String text, Path like = null) {
        Path draft = Files.createTempFile(Files.createDirectories(path.parent), '.', '.part')
        try {
            Files.writeString(draft, text)
            if (like != null && 'posix' in path.fileSystem.supportedFileAttributeViews())
                share(draft, like)
            Files.move(draft, path, StandardCopyOption.ATOMIC_MOVE)
        } finally {
            Files.deleteIfExists(draft)
        }
    }

    private static void share(Path draft, Path like) {
        try {
            Files.setPosixFilePermissions(draft, Files.getPosixFilePermissions(like))
        } catch (IOException ignored) {
            // A Windows share sets the permissions of all its files itself.
        }
    }
}
