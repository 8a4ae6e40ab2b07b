using System.Buffers;
using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;
using System.Text;

namespace Tandem;

/// <summary>One call into the C API. It holds all that the call points to, until disposed.</summary>
internal sealed unsafe class Call : IDisposable
{
    private readonly Stack<Action> cleanups = new();
    private RunOptions? options;
    private Native.Report** report;
    private nint stop;
    private Func<long, MemoryHandle>? allocate;
    private ExceptionDispatchInfo? callbackFailure;

    /// <summary>What <see cref="Start"/> makes.</summary>
    public nint Engine { get; private set; }
    public Native.RunOptions* Options { get; private set; }

    /// <summary>Prepares a call that runs something, and ends with <see cref="Finish"/>.</summary>
    public void Start(Handle engine, RunOptions given)
    {
        options = given;
        Engine = Hold(engine);
        report = (Native.Report**)Copy<nint>([0]);
        var native = new Native.RunOptions { Report = report, Verify = given.Verify, Isolate = given.Isolate };
        if (given.Split is { } split)
        {
            native.Split = Copy<double>([.. split]);
            native.SplitCount = split.Count;
        }
        if (given.Progress is not null || given.Cancellation.CanBeCanceled)
        {
            nint made;
            Check(Native.tandem_stop_create(&made));
            native.Stop = stop = made;
            cleanups.Push(() => Native.tandem_stop_free(stop));
            cleanups.Push(given.Cancellation.Register(() => Native.tandem_stop_request(stop)).Dispose);
        }
        if (given.Progress is not null)
        {
            native.Progress = &TellProgress;
            native.Context = Self();
        }
        Options = Copy([native]);
    }

    public Report Finish(Native.Status status)
    {
        try
        {
            Check(status);
            var result = Report.From(*report);
            options!.OnReport?.Invoke(result);
            return result;
        }
        finally
        {
            Native.tandem_report_free(*report);
        }
    }

    public void Check(Native.Status status)
    {
        callbackFailure?.Throw();
        if (status == Native.Status.Ok) return;
        var message = Native.Text(Native.tandem_last_error());
        throw status switch
        {
            Native.Status.Argument => new ArgumentException(message),
            Native.Status.Build => new BuildException(message),
            Native.Status.Device => new DeviceException(message),
            Native.Status.Verify => new VerifyException(message),
            Native.Status.Cancelled => new OperationCanceledException(message, options!.Cancellation),
            Native.Status.OutOfMemory => new InsufficientMemoryException(message),
            _ => new TandemException(message),
        };
    }

    public nint Hold(Handle handle)
    {
        var added = false;
        handle.DangerousAddRef(ref added);
        cleanups.Push(handle.DangerousRelease);
        return handle.DangerousGetHandle();
    }

    public void* Hold(MemoryHandle pinned)
    {
        cleanups.Push(() => pinned.Dispose());
        return pinned.Pointer;
    }

    public T* Copy<T>(ReadOnlySpan<T> items) where T : unmanaged
    {
        var copy = (nint)NativeMemory.Alloc((nuint)items.Length, (nuint)sizeof(T));
        cleanups.Push(() => NativeMemory.Free((void*)copy));
        items.CopyTo(new Span<T>((void*)copy, items.Length));
        return (T*)copy;
    }

    public byte* Copy(string text) => text.Contains('\0')
        ? throw new ArgumentException("A text holds a NUL character. Check how it was decoded.")
        : Copy<byte>(Encoding.UTF8.GetBytes(text + '\0'));

    public Report Collect(Native.Query* query, Func<long, MemoryHandle> room)
    {
        allocate = room;
        return Finish(Native.tandem_collect(Engine, Options, query, &Allocate, Self()));
    }

    public void Dispose()
    {
        while (cleanups.TryPop(out var cleanup)) cleanup();
    }

    private nint Self()
    {
        var self = GCHandle.Alloc(this);
        cleanups.Push(() => self.Free());
        return GCHandle.ToIntPtr(self);
    }

    // No exception may leave a callback, so each keeps its own for Check to throw.

    [UnmanagedCallersOnly]
    private static void TellProgress(nint self, double fraction)
    {
        var call = (Call)GCHandle.FromIntPtr(self).Target!;
        try
        {
            if (call.callbackFailure is null) call.options!.Progress!(fraction);
        }
        catch (Exception error)
        {
            call.callbackFailure = ExceptionDispatchInfo.Capture(error);
            Native.tandem_stop_request(call.stop);
        }
    }

    [UnmanagedCallersOnly]
    private static void* Allocate(nint self, long count)
    {
        var call = (Call)GCHandle.FromIntPtr(self).Target!;
        try
        {
            return call.Hold(call.allocate!(count));
        }
        catch (Exception error)
        {
            call.callbackFailure = ExceptionDispatchInfo.Capture(error);
            return null;
        }
    }
}
