using static Tandem.Native;

namespace Tandem;

/// <summary>A source, built once for all its kernels. They stay usable after it is disposed.</summary>
public sealed unsafe class KernelProgram : IDisposable
{
    private readonly Handle handle;

    internal KernelProgram(nint address)
    {
        List<string> names = [];
        while (tandem_program_kernel_name(address, names.Count) is not 0 and var name) names.Add(Text(name));
        (handle, KernelNames) = (new(address, tandem_program_free), names);
    }

    public IReadOnlyList<string> KernelNames { get; }

    public Kernel GetKernel(string name)
    {
        using var call = Call.Begin();
        nint kernel;
        call.Check(tandem_program_kernel(call.Hold(handle), call.Copy(name), &kernel));
        return new(kernel, name);
    }

    public void Dispose() => handle.Dispose();
}

/// <summary>One kernel, for the engine that compiled it.</summary>
public sealed unsafe class Kernel : IDisposable
{
    internal Kernel(nint address, string name)
    {
        List<KernelParameter> parameters = [];
        for (Parameter* p; (p = tandem_kernel_parameter(address, parameters.Count)) is not null;)
        {
            parameters.Add(new(Text(p->Name), Text(p->Kind), Text(p->TypeName), p->Lanes, p->Size, p->ReadOnly));
        }
        (Handle, Name, Parameters) = (new(address, tandem_kernel_free), name, parameters);
    }

    public string Name { get; }
    public IReadOnlyList<KernelParameter> Parameters { get; }

    internal Handle Handle { get; }

    /// <summary>Wakes every device and waits for its build. Runs need not: devices join them when ready.</summary>
    public void WaitUntilBuilt()
    {
        using var call = Call.Begin();
        call.Check(tandem_kernel_wait_until_built(call.Hold(Handle)));
    }

    public void Dispose() => Handle.Dispose();
}

/// <summary>One of a kernel's parameters. Its type is that of the value, or of what the pointer points to.</summary>
/// <param name="Kind">
/// "value", "global", "constant", "local", "image2d", "image3d", "other_image", "sampler" or "unsupported".
/// </param>
/// <param name="Size">In bytes, or 0 if that is not known.</param>
public sealed record KernelParameter(string Name, string Kind, string TypeName, int Lanes, long Size, bool ReadOnly);
