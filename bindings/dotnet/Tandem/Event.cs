using System.Runtime.InteropServices;
using static Tandem.Native;

namespace Tandem;

/// <summary>
/// Stands for one queued command. Any thread may use it. Dropping it neither waits for the command nor
/// cancels it.
/// </summary>
public sealed class Event
{
    private readonly Handle handle;
    private readonly RunOptions options;
    private readonly Loans? loans;
    private Task? ended;
    private Report? report;

    /// <summary>Takes over what the call that queued the command has borrowed.</summary>
    internal Event(nint address, RunOptions options, Call call)
    {
        (handle, this.options, loans) = (new(address, tandem_event_free), options, call.TakeLoans());
        if (loans is not null) WhenEnded(loans.End);
    }

    /// <summary>Whether the command has ended, well or badly. It does not wait.</summary>
    public unsafe bool IsCompleted
    {
        get
        {
            using var call = Call.Begin();
            bool ready;
            call.Check(tandem_event_ready(call.Hold(handle), &ready));
            if (ready) loans?.End();
            return ready;
        }
    }

    /// <summary>Returns when the command has ended, and throws its error if it failed.</summary>
    public void Wait()
    {
        using var call = Call.Begin();
        var status = tandem_event_wait(call.Hold(handle));
        try
        {
            loans?.ThrowIfFailed();
            Check(status, options);
        }
        finally
        {
            loans?.End();
        }
    }

    /// <summary>Waits as Wait does, and says who did what.</summary>
    public unsafe Report GetReport()
    {
        Wait();
        using var call = Call.Begin();
        lock (handle)
        {
            if (report is not null) return report;
            Native.Report* made;
            call.Check(tandem_event_report(call.Hold(handle), &made));
            return report = options.Deliver(made);
        }
    }

    /// <summary>GetReport without blocking a thread. The token ends the waiting, and not the command.</summary>
    public async Task<Report> WaitAsync(CancellationToken cancellation = default)
    {
        await Ended().WaitAsync(cancellation).ConfigureAwait(false);
        return GetReport();
    }

    private Task Ended()
    {
        lock (handle)
        {
            if (ended is not null) return ended;
            // What follows an await may block, or dispose of the engine, so it must leave the engine's thread.
            var source = new TaskCompletionSource(TaskCreationOptions.RunContinuationsAsynchronously);
            WhenEnded(source.SetResult);
            return ended = source.Task;
        }
    }

    private unsafe void WhenEnded(Action action)
    {
        using var call = Call.Begin();
        call.Check(tandem_event_then(call.Hold(handle), &Notify, GCHandle.ToIntPtr(GCHandle.Alloc(action))));
    }

    [UnmanagedCallersOnly]
    private static void Notify(nint context, nint ended)
    {
        var action = GCHandle.FromIntPtr(context);
        ((Action)action.Target!)();
        action.Free();
    }
}
