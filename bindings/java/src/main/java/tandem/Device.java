package tandem;

import java.util.List;

/**
 * An OpenCL device.
 *
 * @param index what a number in a selector means
 * @param id the same in every process, and distinct for identical cards
 * @param vendor "Intel", "NVIDIA", "AMD" or "other"
 * @param kind "iGPU", "dGPU", "CPU" or "other"
 * @param duplicateOf the id of the entry that stands for the same hardware, or ""
 */
public record Device(
    int index,
    String id,
    String name,
    String vendor,
    String kind,
    String platform,
    String driverVersion,
    String duplicateOf,
    long memoryBytes,
    int computeUnits,
    boolean hasDouble,
    boolean hasHalf) {

  /** Every device in the machine. Opens none of them. */
  public static List<Device> all() {
    return read(new Call().put(0).send(Call.Operation.DEVICES));
  }

  static List<Device> read(Reply in) {
    return in.list(
        () ->
            new Device(
                (int) in.integer(), in.text(), in.text(), in.text(), in.text(), in.text(),
                in.text(), in.text(), in.integer(), (int) in.integer(), in.flag(), in.flag()));
  }
}
