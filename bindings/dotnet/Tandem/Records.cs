using static Tandem.Native;

namespace Tandem;

/// <summary>The built-in ways to combine values.</summary>
public enum Reduction { Sum, Min, Max, Or, And, Xor }

/// <summary>Limits on an engine.</summary>
/// <param name="DeviceMemoryBudget">Most bytes on each device; 0 means nine tenths.</param>
/// <param name="MaxCpuThreads">0 means all.</param>
/// <param name="SpareBattery">Leaves discrete GPUs asleep while on battery.</param>
/// <param name="DiskCache">Keeps binaries and profiles between processes.</param>
/// <param name="InPlace">Lets devices that share the host's memory work on arrays where they lie.</param>
/// <param name="InferReaches">Works out from the source the reaches that a launch does not declare.</param>
/// <param name="Lenient">Runs a launch that fails a check whole on one device, as a driver would.</param>
/// <param name="Optimise">Fuses and specialises kernels, and tunes work-groups. No result changes.</param>
public sealed record EngineOptions(
    ulong DeviceMemoryBudget = 0, uint MaxCpuThreads = 0, bool SpareBattery = false,
    bool DiskCache = true, bool InPlace = true, bool InferReaches = true, bool Lenient = false,
    bool Optimise = true);

/// <summary>For <see cref="Runner.With"/>.</summary>
public sealed record RunOptions
{
    /// <summary>One fixed weight for each device, in place of measured shares.</summary>
    public IReadOnlyList<double>? Split { get; init; }
    /// <summary>Runs on this one of the engine's devices and no other. Not with a Split.</summary>
    public int? Device { get; init; }
    /// <summary>Does the kernel's work in .NET, in place of the CPU's OpenCL device.</summary>
    public HostFunction? Host { get; init; }
    /// <summary>Checks the declared reaches against an undeclared run first. Slow.</summary>
    public bool Verify { get; init; }
    /// <summary>Lets no device touch the caller's memory, so one that hangs can be left.</summary>
    public bool Isolate { get; init; }
    /// <summary>Told the finished fraction, on the calling thread if that waits. May throw, to end it.</summary>
    public Action<double>? Progress { get; init; }
    /// <summary>Given each report, including those of queries.</summary>
    public Action<Report>? OnReport { get; init; }
    /// <summary>Given each report's timeline.</summary>
    public RunTrace? Trace { get; init; }
    public CancellationToken Cancellation { get; init; }

    /// <summary>The one that was passed to RunAsync.</summary>
    internal CancellationToken SecondCancellation { get; init; }
    internal bool CanBeCancelled => Cancellation.CanBeCanceled || SecondCancellation.CanBeCanceled;
    /// <summary>Whether something wants the reports that the caller does not get.</summary>
    internal bool IsObserved => OnReport is not null || Trace is not null;

    /// <summary>Takes a native report, and hands it to those that want it.</summary>
    internal unsafe Report Deliver(Native.Report* made)
    {
        var report = Report.From(made);
        if (Trace is null) tandem_report_free(made);
        Trace?.Add(made);
        OnReport?.Invoke(report);
        return report;
    }
}

/// <summary>An OpenCL device. Its Id is the same in every process.</summary>
public sealed record Device(
    int Index, string Id, string Name, string Vendor, string Kind, string Platform,
    string DriverVersion, string DuplicateOf, long MemoryBytes, int ComputeUnits, bool HasDouble,
    bool HasHalf)
{
    /// <summary>Every device in the machine. Opens none of them.</summary>
    public static unsafe IReadOnlyList<Device> All()
    {
        using var call = Call.Begin();
        Devices* list;
        call.Check(tandem_list_devices(&list));
        return Take(list);
    }

    internal static unsafe Device[] Take(Devices* list)
    {
        var entries = new Span<Native.Device>(list->Items, (int)list->Count).ToArray();
        var devices = Array.ConvertAll(entries, d => new Device(
            (int)d.Index, Text(d.Id), Text(d.Name), Text(d.Vendor), Text(d.Kind), Text(d.Platform),
            Text(d.DriverVersion), Text(d.DuplicateOf), d.MemoryBytes, d.ComputeUnits, d.HasDouble,
            d.HasHalf));
        tandem_devices_free(list);
        return devices;
    }
}

/// <summary>What one device did. Error says why it failed or sat out, or is empty.</summary>
public sealed record DeviceReport(
    string Id, string Name, long Items, long BytesIn, long BytesOut, double BusySeconds,
    string Error);

/// <summary>Who did what in one run, and in one sentence why.</summary>
/// <param name="Limit">What took most of the time: "launch", "build", "transfer" or "compute".</param>
/// <param name="Advice">What would make it faster; empty if nothing is known to.</param>
public sealed record Report(
    double Seconds, string Reason, IReadOnlyList<DeviceReport> Devices, string Limit, string Advice)
{
    internal static unsafe Report From(Native.Report* report)
    {
        var entries = new Span<Native.DeviceReport>(report->Devices, (int)report->DeviceCount);
        return new(report->Seconds, Text(report->Reason), Array.ConvertAll(entries.ToArray(), d =>
            new DeviceReport(
                Text(d.Id), Text(d.Name), d.Items, d.BytesIn, d.BytesOut, d.BusySeconds,
                Text(d.Error))), Text(report->Limit), Text(report->Advice));
    }
}

/// <summary>The least and greatest element, and where each first occurs.</summary>
public sealed record Extremes<T>(T Min, T Max, long MinPosition, long MaxPosition);
