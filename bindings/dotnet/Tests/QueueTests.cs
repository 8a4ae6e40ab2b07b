using Tandem;
using static Fixture;
using static Tandem.Argument;

/// <summary>Commands that are not waited for.</summary>
internal static class QueueTests
{
    private static Event Increment(Runner runner, QueuedArgument values, int count) =>
        runner.Enqueue(Compiled("slow_increment"), count, values, 200);

    // features: enqueue enqueue_copy array_part
    public static async Task CommandsOnAnArrayAndItsPartsKeepTheirOrder()
    {
        var values = Ints(N, i => i);
        using (var array = new DeviceArray<int>(Both, N))
        using (var half = array.Slice(N / 2, N / 2))
        {
            Both.EnqueueCopy(In(values), Out(array));
            for (var step = 0; step < 50; step++) Increment(Both, InOut(half), N / 2);
            Increment(Halves, InOut(half.Slice(N / 4, N / 4)), N / 4);
            Both.EnqueueCopy(In(array), Out(values));
            Fails<ArgumentException>("end", () => half.Slice(1, N / 2));
        }
        await Both.FinishAsync();

        Same(Ints(N, i => i + (i >= N / 2 ? 50 : 0) + (i >= 3 * N / 4 ? 1 : 0)), values);
    }

    public static void ArraysStayPinnedUntilTheirCommandsEndAndNoLonger()
    {
        static WeakReference Queue(int[] kept)
        {
            var dropped = Ints(N, i => i);
            for (var step = 0; step < 10; step++)
            {
                Increment(Halves, InOut(dropped.AsMemory(N / 2)), N / 2);
                GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
            }
            Both.EnqueueCopy(In(dropped), Out(kept));
            return new(dropped);
        }
        var result = new int[N];

        var borrowed = Queue(result);
        Both.Finish();
        GC.Collect();

        Same(Ints(N, i => i < N / 2 ? i : i + 10), result);
        Equal(false, borrowed.IsAlive);
    }

    // features: async_event
    public static async Task CodeAfterAnAwaitMayWaitForMoreOrDisposeOfTheEngine()
    {
        var (brief, values) = (new Engine(), new int[N]);
        var slow = brief.Compile(Source, "slow_increment");
        var first = brief.With(new() { Split = [1, 1] }).Enqueue(slow, N, InOut(values), 2000);

        var report = await first.WaitAsync();
        brief.RunAsync(slow, N, InOut(values), 1).Wait();
        brief.Dispose();

        Equal((2, N / 2L, true), (values[0], report.Devices[1].Items, first.IsCompleted));
    }

    // features: cancellation
    public static async Task ATokenStopsALaunchButOnlyEndsAWait()
    {
        using var fresh = new Engine(options: new(DiskCache: false));
        var (slow, cancellation) = (fresh.Compile(Source, "slow_increment"), new CancellationTokenSource());
        var others = new int[N];
        // Left alone, it would take many minutes.
        var endless = fresh.RunAsync(
            slow, new Grid(1 << 23).Local(8), [InOut(new int[1 << 23]).PerItem(), 1 << 16], cancellation.Token);
        var waiting = fresh.Enqueue(slow, N, InOut(others), 1).WaitAsync(cancellation.Token);

        cancellation.Cancel();
        await Task.WhenAny(Task.WhenAll(endless, waiting));
        fresh.Finish();

        Equal((true, 1), (endless.IsCanceled, others[0]));
    }

    public static void AnErrorIsThrownByItsEventOrElseOnceByFinish()
    {
        var cancelled = Both.With(new() { Cancellation = new(canceled: true) });
        using DeviceArray<int> first = new(Both, N), second = new(Both, N);

        Fails<OperationCanceledException>("cancelled", Increment(cancelled, InOut(first), N).Wait);
        Both.Finish();
        Increment(cancelled, InOut(second), N);
        Fails<OperationCanceledException>("cancelled", Both.Finish);
        Both.Finish();
    }

    public static void MistakesAreRefusedAtOnce()
    {
        Fails<ArgumentException>("Span cannot outlive", () => Increment(Both, InOut(new int[N].AsSpan()), N));
        Fails<ArgumentException>("given float", () => Increment(Both, InOut(new float[N]), N));
        Fails<ArgumentException>("Out(to)", () => Both.EnqueueCopy(Out(new int[1]), In(new int[1])));
    }
}
