namespace Tandem;

/// <summary>
/// A failure of a build or a device. The caller's own mistakes are ArgumentExceptions, and a
/// cancelled run throws OperationCanceledException.
/// </summary>
public class TandemException(string message) : Exception(message);

/// <summary>No device could build the source. The message holds each compiler's log.</summary>
public sealed class BuildException(string message) : TandemException(message);

/// <summary>There is no device, or every device failed.</summary>
public sealed class DeviceException(string message) : TandemException(message);

/// <summary>The kernel does not keep a declared reach.</summary>
public sealed class VerifyException(string message) : TandemException(message);
