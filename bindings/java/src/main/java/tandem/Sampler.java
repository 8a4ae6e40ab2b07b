package tandem;

/**
 * An argument for a {@code sampler_t} parameter.
 *
 * @param edge what is read outside the image; the two that repeat need normalized coordinates
 * @param linear blends the pixels around a point, in place of taking the nearest
 */
public record Sampler(Edge edge, boolean normalizedCoordinates, boolean linear) {
  /** In the order of {@code tandem_edge}. */
  public enum Edge {
    CLAMP_TO_EDGE,
    CLAMP,
    REPEAT,
    MIRRORED_REPEAT,
    NONE
  }

  public static final Sampler NEAREST = new Sampler(Edge.CLAMP_TO_EDGE, false, false);
  public static final Sampler LINEAR = new Sampler(Edge.CLAMP_TO_EDGE, false, true);
}
