package tandem;

/** Lets other threads watch and end the runs that were given it. */
public final class Control implements AutoCloseable {
  final Handle handle;

  public Control() {
    long address = new Call().send(Call.Operation.CREATE_CONTROL).integer();
    handle = new Handle(this, address, Call.Operation.FREE_CONTROL);
  }

  /** Ends its runs, and any later ones, with a {@link CancelledException}. */
  public void cancel() {
    try (Call call = new Call()) {
      call.put(this, handle).send(Call.Operation.CANCEL);
    }
  }

  /** The finished fraction of the latest run, from 0 to 1. */
  public double progress() {
    try (Call call = new Call()) {
      return call.put(this, handle).send(Call.Operation.PROGRESS).real();
    }
  }

  @Override
  public void close() {
    handle.close();
  }
}
