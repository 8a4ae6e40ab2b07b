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
        using var call = Call.Begin();
        Native.Devices* list;
        call.Check(tandem_engine_devices(call.Hold(Handle), &list));
        Devices = Device.Take(list);
    }

    /// <summary>The devices in use, in the order of splits and reports.</summary>
    public IReadOnlyList<Device> Devices { get; }

    public Kernel Compile(string source, string name, string buildOptions = "")
    {
        using var program = Build(source, buildOptions);
        return program.GetKernel(name);
    }

    /// <summary>Builds a source once for all its kernels, and returns when the first device has succeeded.</summary>
    public KernelProgram Build(string source, string buildOptions = "") => Build(source, _ => buildOptions);

    /// <summary>Gives each device its own build options.</summary>
    public KernelProgram Build(string source, Func<Device, string> buildOptions)
    {
        using var call = Call.Begin();
        var each = call.Copy<nint>([.. Devices.Select(device => (nint)call.Copy(buildOptions(device)))]);
        nint program;
        call.Check(tandem_build_per_device(call.Hold(Handle), call.Copy(source), each, Devices.Count, &program));
        return new(program);
    }

    /// <summary>Checks a launch, runs nothing, and says how it would be cut and what a piece touches.</summary>
    public string Explain(Kernel kernel, Grid grid, params ReadOnlySpan<QueuedArgument> arguments)
    {
        using var call = Call.Begin();
        var lent = QueuedArgument.LendAll(call, kernel, arguments);
        nint text;
        call.Check(tandem_explain(
            call.Hold(Handle), call.Hold(kernel.Handle), &grid.Value, lent, arguments.Length, &text));
        return TakeText(text);
    }

    /// <summary>Waits for the commands so far, and throws the first error that nothing else has thrown.</summary>
    public void Finish()
    {
        using var call = Call.Begin();
        call.Check(tandem_finish(call.Hold(Handle)));
    }

    /// <summary>Finish, on a thread of the pool.</summary>
    public Task FinishAsync() => Task.Run(Finish);

    /// <summary>Waits for the queued commands, unless another thread is in a run, which then does that.</summary>
    public void Dispose() => Handle.Dispose();

    private static Handle Open(string devices, EngineOptions given)
    {
        using var call = Call.Begin();
        var options = new Native.EngineOptions
        {
            Devices = call.Copy(devices),
            DeviceMemoryBudget = given.DeviceMemoryBudget,
            MaxCpuThreads = given.MaxCpuThreads,
            SpareBattery = given.SpareBattery,
            NoDiskCache = !given.DiskCache,
            NoInPlace = !given.InPlace,
            NoInferredReaches = !given.InferReaches,
            Lenient = given.Lenient,
            NoOptimise = !given.Optimise,
        };
        nint engine;
        call.Check(tandem_engine_create(&options, &engine));
        return new(engine, tandem_engine_free);
    }
}
