using System.Buffers;
using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;
using static Tandem.Native;

namespace Tandem;

/// <summary>
/// What one command borrows from .NET until it has ended: pinned memory, and the functions that the
/// engine calls. Any thread may end the loans, more than once.
/// </summary>
internal sealed unsafe class Loans
{
    private readonly Stack<Action> returns = new();
    private RunOptions? options;
    private nint stop;
    private ExceptionDispatchInfo? failure;

    /// <summary>The length of each argument that is an array, for <see cref="RunOptions.Host"/>.</summary>
    public long[] ArgumentBytes { get; set; } = [];

    /// <summary>Keeps memory where it is.</summary>
    public void* Hold(MemoryHandle pinned)
    {
        returns.Push(() => pinned.Dispose());
        return pinned.Pointer;
    }

    /// <summary>Gives the native options what stands for the caller's functions and token.</summary>
    public void Connect(RunOptions given, Native.RunOptions* native)
    {
        options = given;
        nint made;
        Check(tandem_stop_create(&made));
        native->Stop = stop = made;
        returns.Push(() => tandem_stop_free(stop));
        foreach (var token in (ReadOnlySpan<CancellationToken>)[given.Cancellation, given.SecondCancellation])
        {
            if (token.CanBeCanceled) returns.Push(token.Register(() => tandem_stop_request(stop)).Dispose);
        }
        native->Context = Context(this);
        if (given.Progress is not null) native->Progress = &TellProgress;
        if (given.Host is not null) native->Host = &WorkOnHost;
    }

    public Reach Connect(Touches function, Reach reach) =>
        reach with { Touches = &ListRanges, Context = Context((this, function)) };

    /// <summary>Collects a query's elements in the memory that <c>room</c> gives for their count.</summary>
    public Status Collect(Call call, Query* query, Func<long, MemoryHandle> room) =>
        tandem_collect(call.Engine, call.Options, query, &MakeRoom, Context((this, room)));

    /// <summary>Throws what one of the caller's functions threw.</summary>
    public void ThrowIfFailed() => Volatile.Read(ref failure)?.Throw();

    public void End()
    {
        lock (returns)
        {
            while (returns.TryPop(out var giveBack)) giveBack();
        }
    }

    private static T Target<T>(nint context) => (T)GCHandle.FromIntPtr(context).Target!;

    private nint Context(object target)
    {
        var handle = GCHandle.Alloc(target);
        returns.Push(() => handle.Free());
        return GCHandle.ToIntPtr(handle);
    }

    /// <summary>No exception may leave a callback, so the first is kept, and the command is stopped.</summary>
    private bool Try(Action callback)
    {
        try
        {
            if (failure is not null) return false;
            callback();
            return true;
        }
        catch (Exception error)
        {
            Interlocked.CompareExchange(ref failure, ExceptionDispatchInfo.Capture(error), null);
            tandem_stop_request(stop);
            return false;
        }
    }

    [UnmanagedCallersOnly]
    private static void TellProgress(nint context, double fraction)
    {
        var loans = Target<Loans>(context);
        loans.Try(() => loans.options!.Progress!(fraction));
    }

    [UnmanagedCallersOnly]
    private static bool WorkOnHost(nint context, long* begin, long* end, void** arrays)
    {
        var loans = Target<Loans>(context);
        return loans.Try(() => loans.options!.Host!(new(begin, end), new(arrays, loans.ArgumentBytes)));
    }

    [UnmanagedCallersOnly]
    private static nint ListRanges(nint context, long* begin, long* end, long* bounds, nint room)
    {
        var (loans, function) = Target<(Loans, Touches)>(context);
        nint count = 0;
        var listed = loans.Try(() =>
        {
            foreach (var (first, last) in function(new(begin, end)))
            {
                if (count++ >= room) continue;
                bounds[2 * count - 2] = Scalars.NotNegative(first);
                bounds[2 * count - 1] = Scalars.NotNegative(last);
            }
        });
        return listed ? count : TouchesFailed;
    }

    [UnmanagedCallersOnly]
    private static void* MakeRoom(nint context, long count)
    {
        var (loans, room) = Target<(Loans, Func<long, MemoryHandle>)>(context);
        nint address = 0;
        loans.Try(() => address = (nint)loans.Hold(room(count)));
        return (void*)address;
    }
}
