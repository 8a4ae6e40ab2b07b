package tandem;

import java.util.List;

/**
 * Who did what in one run.
 *
 * @param reason one sentence: why these devices
 * @param limit what took most of the time: "launch", "build", "transfer" or "compute"
 * @param advice what would make it faster, or "" if nothing is known to
 * @param devices one for each of the engine's, in that order
 */
public record Report(double seconds, String reason, String limit, String advice, List<Share> devices) {
  /**
   * What one device did.
   *
   * @param error why it failed or could not take part, or ""
   */
  public record Share(
      String id,
      String name,
      long items,
      long bytesIn,
      long bytesOut,
      double busySeconds,
      String error) {}

  static Report read(Reply in) {
    return new Report(in.real(), in.text(), in.text(), in.text(), in.list(() -> readShare(in)));
  }

  private static Share readShare(Reply in) {
    return new Share(
        in.text(), in.text(), in.integer(), in.integer(), in.integer(), in.real(), in.text());
  }
}
