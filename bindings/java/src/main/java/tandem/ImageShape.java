package tandem;

/**
 * How an array is read as an image: {@code ImageShape.of(w, h, 3).bgra().normalized()}. A kernel
 * always sees red as x, and blue as z. Immutable.
 */
public final class ImageShape {
  /** In the order of {@code tandem_image}. */
  private enum Field {
    WIDTH, HEIGHT, DEPTH, CHANNELS, NORMALIZED, BGRA, PACKED, ROW_PITCH, TYPE, OBJECT_TYPE, CHANNEL_ORDER, CHANNEL_TYPE
  }

  private static final ImageShape EMPTY = new ImageShape(new int[Field.values().length]);

  private final int[] fields;

  private ImageShape(int[] fields) {
    this.fields = fields;
  }

  /** There are 1 to 4 channels. With 3, a kernel reads an alpha of 1. */
  public static ImageShape of(int width, int height, int channels) {
    return EMPTY.with(Field.WIDTH, width).with(Field.HEIGHT, height).with(Field.CHANNELS, channels);
  }

  /** Makes it a 3-D image. */
  public ImageShape depth(int slices) {
    return with(Field.DEPTH, slices);
  }

  /** read_imagef sees 8- and 16-bit integers as 0 to 1, or as -1 to 1 if they are signed. */
  public ImageShape normalized() {
    return with(Field.NORMALIZED, 1);
  }

  /** The array has blue first: BGR or BGRA. */
  public ImageShape bgra() {
    return with(Field.BGRA, 1);
  }

  /** Each int is four 8-bit channels, the first in its lowest byte. For 0xAARRGGBB, add {@link #bgra}. */
  public ImageShape packed() {
    return with(Field.PACKED, 1);
  }

  /** Rows start this many bytes apart. What lies between them is left alone. */
  public ImageShape rowPitch(int bytes) {
    return with(Field.ROW_PITCH, bytes);
  }

  /** Reads the array's bytes as this type. Without it, bytes are unsigned and the rest are as in Java. */
  public ImageShape as(Type channel) {
    return with(Field.TYPE, channel.ordinal());
  }

  /** OpenCL's own constants, for other types and formats. A zero leaves that to the rest of the shape. */
  public ImageShape openCl(int objectType, int channelOrder, int channelType) {
    return with(Field.OBJECT_TYPE, objectType)
        .with(Field.CHANNEL_ORDER, channelOrder)
        .with(Field.CHANNEL_TYPE, channelType);
  }

  void writeTo(Type elements, Call call) {
    boolean unsigned = fields[Field.TYPE.ordinal()] == 0 && elements.size == 1;
    for (int field : (unsigned ? as(Type.UCHAR) : this).fields) {
      call.put(field);
    }
  }

  private ImageShape with(Field field, int value) {
    int[] changed = fields.clone();
    changed[field.ordinal()] = (int) Data.notNegative(value);
    return new ImageShape(changed);
  }
}
