package tandem;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;

/** Loads the JNI library: the jar's own for this system, or else one on java.library.path. */
final class NativeLibrary {
  private static final String NAME = "tandem_jni";
  private static final String FILE = System.mapLibraryName(NAME);
  private static final String FOLDER_PREFIX = "tandem-jni-";

  private NativeLibrary() {}

  static void load() {
    String system = System.getProperty("os.name").split(" ")[0].toLowerCase(Locale.ROOT);
    String platform = system + "-" + System.getProperty("os.arch");
    try (InputStream bundled = NativeLibrary.class.getResourceAsStream("native/" + platform + "/" + FILE)) {
      if (bundled == null) {
        loadInstalled(platform);
      } else {
        loadCopy(bundled);
      }
    } catch (IOException cause) {
      throw copyFailed(cause);
    }
  }

  private static void loadInstalled(String platform) {
    try {
      System.loadLibrary(NAME);
    } catch (UnsatisfiedLinkError cause) {
      throw failure(cause,
          "This jar holds no library for " + platform + ". Build " + FILE
              + " from Tandem's bindings/java, and put its folder on java.library.path.");
    }
  }

  /** The system loads only files. The folder is new, so no other user can have prepared it. */
  private static void loadCopy(InputStream bundled) throws IOException {
    Path folder = Files.createTempDirectory(FOLDER_PREFIX).toAbsolutePath();
    try {
      Files.copy(bundled, folder.resolve(FILE));
      System.load(folder.resolve(FILE).toString());
    } catch (UnsatisfiedLinkError cause) {
      throw copyFailed(cause);
    } finally {
      if (!delete(folder.toFile())) deleteEarlierCopies(folder.getParent().toFile());
    }
  }

  /** Windows keeps a loaded library's file, so each process deletes those of earlier ones. */
  private static void deleteEarlierCopies(File temporary) {
    long loadedByNow = System.currentTimeMillis() - Duration.ofMinutes(1).toMillis();
    File[] copies = temporary.listFiles(
        folder -> folder.getName().startsWith(FOLDER_PREFIX) && folder.lastModified() < loadedByNow);
    if (copies == null) return;
    for (File folder : copies) delete(folder);
  }

  private static boolean delete(File folder) {
    new File(folder, FILE).delete();
    return folder.delete();
  }

  private static LinkageError copyFailed(Throwable cause) {
    return failure(cause,
        "Tandem copies its library to " + System.getProperty("java.io.tmpdir") + " and loads it there."
            + " Set java.io.tmpdir to a folder where you may write and run programs.");
  }

  private static LinkageError failure(Throwable cause, String remedy) {
    LinkageError error = new UnsatisfiedLinkError(cause + ". " + remedy);
    error.initCause(cause);
    return error;
  }
}
