using static Tandem.Native;

namespace Tandem;

// The calls that do not wait. Commands behave as if they ran in the order of their calls.
public partial class Runner
{
    /// <summary>
    /// Run without the wait. The launch is checked at once. Its arrays stay pinned until it has ended,
    /// and are not to be used before then.
    /// </summary>
    public unsafe Event Enqueue(Kernel kernel, Grid grid, params ReadOnlySpan<QueuedArgument> arguments)
    {
        using var call = Call.Begin();
        call.Start(Handle, options, wantsReport: false);
        var lent = QueuedArgument.LendAll(call, kernel, arguments);
        ShowToHost(call, new(lent, arguments.Length));
        nint made;
        call.Check(tandem_enqueue(
            call.Engine, call.Options, call.Hold(kernel.Handle), &grid.Value, lent, arguments.Length, &made),
            isQueued: true);
        return new(made, options, call);
    }

    /// <summary>Copies In(from) to Out(to), which have one type and length, without waiting.</summary>
    public unsafe Event EnqueueCopy(QueuedArgument from, QueuedArgument to)
    {
        if (from.Role is not (Role.In or Role.InOut) || to.Role is not (Role.Out or Role.InOut))
        {
            throw new ArgumentException("A copy reads one array and writes another. Pass In(from) and Out(to).");
        }
        using var call = Call.Begin();
        nint made;
        call.Check(tandem_enqueue_copy(call.Hold(Handle), from.Lend(call).Data, to.Lend(call).Data, &made));
        return new(made, options, call);
    }

    /// <summary>Enqueue, with a task in place of the event.</summary>
    public Task<Report> RunAsync(Kernel kernel, Grid grid, params ReadOnlySpan<QueuedArgument> arguments) =>
        Enqueue(kernel, grid, arguments).WaitAsync();

    /// <summary>The token stops the launch. The task ends only when no device uses the arguments any more.</summary>
    public Task<Report> RunAsync(
        Kernel kernel, Grid grid, ReadOnlySpan<QueuedArgument> arguments, CancellationToken cancellation) =>
        With(options with { SecondCancellation = cancellation }).RunAsync(kernel, grid, arguments);
}
