using System.Buffers;
using System.Runtime.InteropServices;
using System.Text;

namespace Tandem;

/// <summary>One call into the C API. It holds all that the call points to, until disposed.</summary>
internal sealed unsafe class Call : IDisposable
{
    private const int ScratchBytes = 8192;

    /// <summary>A thread reuses one, so that a small call allocates nothing.</summary>
    [ThreadStatic] private static Call? spare;

    private readonly byte[] scratch = GC.AllocateUninitializedArray<byte>(ScratchBytes, pinned: true);
    private readonly List<Handle> handles = [];
    private readonly List<MemoryHandle> pins = [];
    private int scratchUsed;
    private RunOptions? options;
    private Native.Report** report;
    private Loans? loans;

    private Call() { }

    /// <summary>What <see cref="Start"/> makes.</summary>
    public nint Engine { get; private set; }
    public Native.RunOptions* Options { get; private set; }

    /// <summary>They end with the call, unless they are taken.</summary>
    public Loans Loans => loans ??= new();

    public static Call Begin()
    {
        var call = spare ?? new();
        spare = null;
        return call;
    }

    /// <summary>Prepares a call that runs something.</summary>
    public void Start(Handle engine, RunOptions given, bool wantsReport = true)
    {
        options = given;
        Engine = Hold(engine);
        report = (Native.Report**)Copy<nint>([0]);
        Options = Copy([new Native.RunOptions
        {
            Report = wantsReport ? report : null, Verify = given.Verify, Isolate = given.Isolate,
        }]);
        if (given.Split is { } split)
        {
            Options->Split = Allocate<double>(split.Count);
            for (; Options->SplitCount < split.Count; Options->SplitCount++)
            {
                Options->Split[Options->SplitCount] = split[(int)Options->SplitCount];
            }
        }
        if (given.Device is { } device) Options->Device = Copy([(nint)Scalars.NotNegative(device)]);
        if (given.Progress is not null || given.Host is not null || given.CanBeCancelled)
        {
            Loans.Connect(given, Options);
        }
    }

    /// <summary>Ends a call that was started with a wish for its report.</summary>
    public Report Finish(Native.Status status) => FinishQuietly(status)!;

    /// <summary>The same for any call that was started. Null if it wanted no report.</summary>
    public Report? FinishQuietly(Native.Status status)
    {
        Check(status);
        var made = *report;
        *report = null;
        return made is null ? null : options!.Deliver(made);
    }

    /// <param name="isQueued">If the call succeeded, its event tells what the caller's functions throw.</param>
    public void Check(Native.Status status, bool isQueued = false)
    {
        if (status != Native.Status.Ok || !isQueued) loans?.ThrowIfFailed();
        Native.Check(status, options);
    }

    /// <summary>Leaves it to the caller to end the loans. Null if there are none.</summary>
    public Loans? TakeLoans()
    {
        var taken = loans;
        loans = null;
        return taken;
    }

    public nint Hold(Handle handle)
    {
        var added = false;
        handle.DangerousAddRef(ref added);
        handles.Add(handle);
        return handle.DangerousGetHandle();
    }

    public void* Hold(MemoryHandle pinned)
    {
        pins.Add(pinned);
        return pinned.Pointer;
    }

    /// <summary>Pins an array of numbers whose type is known only at run time.</summary>
    public Native.Data Lend(Array elements, Native.Type type)
    {
        var pin = GCHandle.Alloc(elements, GCHandleType.Pinned);
        return new() { Type = type, Count = elements.Length, Host = Hold(new MemoryHandle((void*)pin.AddrOfPinnedObject(), pin)) };
    }

    /// <summary>Room that is not initialised.</summary>
    public T* Allocate<T>(int count) where T : unmanaged
    {
        var words = checked(count * sizeof(T) + 7) / 8;
        if (words * 8 > ScratchBytes - scratchUsed) return (T*)Hold(new long[words].AsMemory().Pin());
        var first = scratchUsed;
        scratchUsed += words * 8;
        fixed (byte* start = scratch) return (T*)(start + first);
    }

    public T* Copy<T>(ReadOnlySpan<T> items) where T : unmanaged
    {
        var copy = Allocate<T>(items.Length);
        items.CopyTo(new Span<T>(copy, items.Length));
        return copy;
    }

    public byte* Copy(string text) => Copy<byte>(Encode(text));

    /// <summary>As UTF-8, with a zero at the end.</summary>
    public static byte[] Encode(string text) => text.Contains('\0')
        ? throw new ArgumentException("A text holds a NUL character. Check how it was decoded.")
        : Encoding.UTF8.GetBytes(text + '\0');

    public void Dispose()
    {
        if (report is not null && *report is not null) Native.tandem_report_free(*report);
        TakeLoans()?.End();
        foreach (var pin in pins) pin.Dispose();
        for (var k = handles.Count - 1; k >= 0; k--) handles[k].DangerousRelease();
        pins.Clear();
        handles.Clear();
        (scratchUsed, options) = (0, null);
        report = null;
        spare = this;
    }
}
