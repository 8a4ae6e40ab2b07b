using static Tandem.Native;

namespace Tandem;

/// <summary>A set of devices that run kernels together. Safe to call from many threads.</summary>
public sealed unsafe class Engine : Runner, IDisposable
{
    /// <param name="devices">
    /// A comma-separated list of indices, ids, kinds or name parts; "-" before a term excludes.
    /// Empty means TANDEM_DEVICES, or else every usable device.
    /// </param>
    public Engine(string devices = "", EngineOptions? options = null)
        : base(Open(devices, options ?? new()), new())
    {
        using var call = new Call();
        Native.Devices* list;
        call.Check(tandem_engine_devices(call.Hold(Handle), &list));
        Devices = Device.Take(list);
    }

    /// <summary>The devices in use, in the order of splits and reports.</summary>
    public IReadOnlyList<Device> Devices { get; }

    public Kernel Compile(string source, string name, string buildOptions = "")
    {
        using var call = new Call();
        nint kernel;
        call.Check(tandem_compile(
            call.Hold(Handle), call.Copy(source), call.Copy(name), call.Copy(buildOptions), &kernel));
        return new(new(kernel, tandem_kernel_free));
    }

    /// <summary>Runs in progress on other threads still finish.</summary>
    public void Dispose() => Handle.Dispose();

    private static Handle Open(string devices, EngineOptions given)
    {
        using var call = new Call();
        var options = new Native.EngineOptions
        {
            Devices = call.Copy(devices),
            DeviceMemoryBudget = given.DeviceMemoryBudget,
            MaxCpuThreads = given.MaxCpuThreads,
            SpareBattery = given.SpareBattery,
            NoDiskCache = !given.DiskCache,
        };
        nint engine;
        call.Check(tandem_engine_create(&options, &engine));
        return new(engine, tandem_engine_free);
    }
}

/// <summary>One kernel, for the engine that compiled it.</summary>
public sealed class Kernel : IDisposable
{
    internal Kernel(Handle handle) => Handle = handle;

    internal Handle Handle { get; }

    public void Dispose() => Handle.Dispose();
}
