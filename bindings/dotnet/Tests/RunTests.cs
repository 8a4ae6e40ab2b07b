using System.Numerics;
using System.Runtime.InteropServices;
using Tandem;
using static Fixture;
using static Tandem.Argument;

internal static class RunTests
{
    private record struct Item(float Weight, int Tag);
    private record struct Swapped(int Tag, float Weight);

    public static void DevicesAreListedAndSelected()
    {
        Equal(2, Both.Devices.Count);
        Same(Device.All(), Both.Devices);
        Equal("CPU", Both.Devices[1].Kind);
        Fails<ArgumentException>("абак", () => new Engine("абак"));
    }

    public static void AStencilIsSplitAndReported()
    {
        var result = Ints(N, _ => -1);

        var report = Halves.Run(Compiled("smooth"), new Grid(64, 64),
            In(Ints(N, i => i)).PerRow(64).Halo(1), Out(result).PerRow(64));

        Same(Ints(N, i => i is < 64 or >= N - 64 ? -1 : 2 * i), result);
        Equal((Both.Devices[1].Id, N / 2L), (report.Devices[1].Id, report.Devices[1].Items));
    }

    public static void AReportSaysWhatLimitedTheRunAndWhatWouldHelp()
    {
        var report = Both.With(new RunOptions { Verify = true }).Run(
            Compiled("saxpy"), N, 2f, In(new float[N]), InOut(new float[N]).PerItem());

        Equal(true, report.Limit is "launch" or "build" or "transfer" or "compute");
        Equal(true, report.Advice.Contains("leave verify off"));
    }

    public static void SpansMayBeSlicesOrOnTheStack()
    {
        Span<float> x = stackalloc float[] { 1, 2, 3 };
        var y = new float[5];

        Halves.Run(Compiled("saxpy"), 3, 2f, In(x).PerItem(), InOut(y.AsSpan(1, 3)).PerItem());

        Same([0, 2, 4, 6, 0], y);
    }

    public static void AppendedAndReducedArgumentsAreJoined()
    {
        var values = In(Ints(N, i => i)).PerItem();
        int[] found = new int[N / 2], count = [0], top = [0];

        Halves.Run(Compiled("odd_ones"), N, values, Out(found).Appended(2), InOut(count));
        Halves.Run(Compiled("largest"), N, values, InOut(top).Reduced(Reduction.Max));
        Halves.Sort(found);

        Same(Ints(N / 2, i => 2 * i + 1), found);
        Equal(N - 1, top[0]);
    }

    public static void PlanesOffsetsNullsStructsAndVectorsArrive()
    {
        var planes = new int[2 * N];
        Item[] items = [new(1, 1)];

        Halves.Run(Compiled("ids"), new Grid(N - 64).Offset(64), Out(planes).PerItem().Planes(2, N), N, Null);
        Both.Run(Compiled("weigh"), 1, InOut(items), Value(new Item(0.5f, 2)), Value(new Vector4(4)), (byte)3);

        Same(Ints(2 * N, i => i % N < 64 ? 0 : i < N ? i : N - i), planes);
        Equal(new(6, 24), items[0]);
        Fails<ArgumentException>("int Tag at byte 0", () => Both.Run(
            Compiled("weigh"), 1, InOut(new Swapped[1]), Value(items[0]), Value(new Vector4(4)), (byte)3));
    }

    public static void ADeviceArrayIsLentToTheHostInACallback()
    {
        var array = new DeviceArray<int>(Both, Ints(N, i => i));
        void Mirror() => Halves.Run(Compiled("mirror"), new Grid(N).Local(16),
            InOut(array).PerItem(), Out(new int[N / 16]).PerGroup(), Local<int>(16));

        array.Write(values => values[0] = -7, first: 1, count: 1);
        array.Read(_ => Fails<ArgumentException>("view", Mirror));
        Mirror();

        Same(Ints(N, i => i == 14 ? -7 : i ^ 15), array.ToArray());
        Equal(-7, array.AsTandem(Both).Min());
        array.Dispose();
        Fails<ObjectDisposedException>("", Mirror);
    }

    public static void ScansSortsAndGeneratorsWriteTheirOutputs()
    {
        int[] values = new int[N], result = new int[N], counts = new int[2];
        var random = new float[N];

        Halves.Fill(Out(values), 2);
        values.AsTandem(Halves).InclusiveScan(Out(result));
        Same(Ints(N, i => 2 * i + 2), result);
        values.AsTandem(Halves).ExclusiveScan(Out(result), 7);
        Same(Ints(N, i => 2 * i + 7), result);
        Halves.Iota(Out(values), 0);
        Halves.Sort(InOut(result), InOut(values), descending: true);
        Same(Ints(N, i => N - 1 - i), values);
        values.AsTandem(Both).Histogram(Out(counts), -100, 100);
        Same([0, 100], counts);
        Both.RandomUniform(Out(random), 1);
        Equal(0.5, Math.Round(random.AsTandem(Both).Average(), 1));
        Both.RandomNormal(Out(random), 1);
        Equal(0, Math.Round(random.Average(), 1));
    }

    public static void AValueIsKeptOrRefused()
    {
        var (bytes, flags) = (new byte[N], new bool[N]);

        Fails<ArgumentException>("300 does not fit", () => Both.Fill(Out(bytes), 300));
        Fails<ArgumentException>("a bool", () => Both.Fill(Out(flags), 2));
        Fails<ArgumentException>("The sum", () => Ints(N, _ => 1 << 30).AsTandem(Both).Reduce(Reduction.Sum));
        Both.RandomUniform(Out(flags), 1);
        Same([0, 1], MemoryMarshal.AsBytes(flags.AsSpan()).ToArray().Select(b => (int)b).Distinct().Order().ToArray());
    }

    public static void MistakesNameTheirCause()
    {
        var (saxpy, y) = (Compiled("saxpy"), new float[N]);

        Fails<BuildException>("oops", () => Both.Compile("__kernel void k() { oops; }", "k"));
        Fails<ArgumentException>("double", () => Both.Run(saxpy, N, 2.0, In(y), InOut(y)));
        Fails<ArgumentException>("given int", () => Both.Run(saxpy, N, 2f, In(new int[N]), InOut(y)));
        Fails<ArgumentException>("3", () => Both.Run(saxpy, N, 2f, InOut(y)));
        Fails<ArgumentException>("negative", () => new Grid(-1));
        Fails<ArgumentException>("Out(a)", () => Both.Fill(In(y), 1f));
        Fails<VerifyException>("reverse", () => Both.With(new() { Split = [1, 1], Verify = true })
            .Run(Compiled("reverse"), N, In(Ints(N, i => i)).PerItem(), Out(new int[N]).PerItem()));
    }

    public static void ACompactingCollectionDuringARunMovesNothingInUse()
    {
        var collections = 0;
        var collecting = Both.With(new()
        {
            Split = [1, 7], // One device is still at work when the other reports.
            Progress = _ =>
            {
                GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
                GC.WaitForPendingFinalizers();
                collections++;
            },
        });
        var values = Enumerable.Range(0, 50).Select(_ => Ints(N, i => i)).ToArray()[^1];

        collecting.Run(Compiled("slow_increment"), new Grid(N).Local(8), InOut(values).PerItem(), 50_000);

        Equal(true, collections > 0);
        Same(Ints(N, i => i + 1), values.AsTandem(collecting).Where(x => x > 0).ToArray());
    }

    // features: progress
    public static void ARunOutlivesItsDisposedEngineUntilItIsCancelled()
    {
        var (brief, cancellation) = (new Engine(), new CancellationTokenSource());
        void RunLong(Engine engine, RunOptions options) => engine.With(options).Run(
            engine.Compile(Source, "slow_increment"), new Grid(1 << 23).Local(8),
            InOut(new int[1 << 23]).PerItem(), 1 << 16);
        void Abandon(double _)
        {
            brief.Dispose();
            GC.Collect();
            cancellation.Cancel();
        }

        Fails<OperationCanceledException>(
            "", () => RunLong(brief, new() { Progress = Abandon, Cancellation = cancellation.Token }));
        Fails<ObjectDisposedException>("", () => brief.Compile(Source, "add"));
        Fails<TimeoutException>("", () => RunLong(Both, new() { Progress = _ => throw new TimeoutException() }));
    }

    /// <summary>The runtime raises these from signals, for which drivers have handlers too.</summary>
    public static void TheRuntimesOwnExceptionsStillWorkAfterARun()
    {
        var zero = new int[N].AsTandem(Halves).Sum();
        // A kernel's division by zero has no defined value, but must not trap.
        var divide = Both.Compile("__kernel void k(__global int* a) { *a = 1000 / *a; }", "k");
        Both.Run(divide, 1, InOut(new int[1]));

        Fails<DivideByZeroException>("", () => Console.WriteLine(1 / zero));
        Fails<NullReferenceException>("", () => Console.WriteLine((zero == 0 ? null : "")!.Length));
    }
}
