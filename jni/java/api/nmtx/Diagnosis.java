package nmtx;

import java.util.List;
import java.util.Optional;

/** What grew, who did it, and what to do. Immutable. */
public final class Diagnosis {
  private final String headline;
  private final List<Finding> findings;
  private final List<Finding> peakFindings;
  private final List<String> notes;

  Diagnosis(Json report) {
    headline = report.text("headline");
    findings = report.objects("findings", Finding::new);
    notes = report.texts("notes");
    peakFindings = report.object("peak").objects("findings", Finding::new);
  }

  /**
   * Sums the diagnosis up.
   *
   * @return a sentence or two
   */
  public String headline() {
    return headline;
  }

  /**
   * Lists what grew.
   *
   * @return the findings, the most pressing first; none for a healthy process
   */
  public List<Finding> findings() {
    return findings;
  }

  /**
   * Lists what grew in a burst, and has shrunk since.
   *
   * @return the findings at the highest point, largest first; none if there was no burst
   */
  public List<Finding> peakFindings() {
    return peakFindings;
  }

  /**
   * Lists what else the reader should know.
   *
   * @return remarks, such as that the Java heap cannot fit in the container
   */
  public List<String> notes() {
    return notes;
  }

  @Override
  public String toString() {
    return "Diagnosis[" + headline + " " + findings + "]";
  }

  /** The growth of one kind of memory, by one owner, from one function of the application. Immutable. */
  public static final class Finding {
    private final Kind kind;
    private final long bytes;
    private final String owner;
    private final String applicationFrame;
    private final String entryPoint;
    private final List<String> frames;
    private final String summary;
    private final String advice;

    private Finding(Json finding) {
      kind = Kind.of(finding);
      bytes = finding.number("bytes");
      owner = finding.text("owner");
      applicationFrame = finding.text("application_frame");
      entryPoint = finding.text("entry_point");
      frames = finding.texts("frames");
      summary = finding.text("summary");
      advice = finding.text("advice");
    }

    /**
     * Returns the kind.
     *
     * @return what the memory is used for
     */
    public Kind kind() {
      return kind;
    }

    /**
     * Returns the size.
     *
     * @return the resident bytes gained
     */
    public long bytes() {
      return bytes;
    }

    /**
     * Returns the owner.
     *
     * @return the library that asked for the memory, if one did
     */
    public Optional<String> owner() {
      return owner.isEmpty() ? Optional.empty() : Optional.of(owner);
    }

    /**
     * Returns the code to look at.
     *
     * @return the application's function that asked for the memory, if one stands for the finding
     */
    public Optional<String> applicationFrame() {
      return applicationFrame.isEmpty() ? Optional.empty() : Optional.of(applicationFrame);
    }

    /**
     * Returns what that code called.
     *
     * @return the function of a library or of the JDK, if there is one
     */
    public Optional<String> entryPoint() {
      return entryPoint.isEmpty() ? Optional.empty() : Optional.of(entryPoint);
    }

    /**
     * Returns the stack that holds the most.
     *
     * @return native and Java frames, innermost first; none if no stack stands for the finding
     */
    public List<String> frames() {
      return frames;
    }

    /**
     * Says what happened.
     *
     * @return a few sentences
     */
    public String summary() {
      return summary;
    }

    /**
     * Says what to do.
     *
     * @return a few sentences
     */
    public String advice() {
      return advice;
    }

    @Override
    public String toString() {
      return "Finding[" + kind + ", " + bytes + " bytes, " + summary + "]";
    }
  }
}
