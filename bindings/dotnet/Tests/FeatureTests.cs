using Tandem;
using static Fixture;
using static Tandem.Argument;

/// <summary>Programs, options, reaches, images and matrix products.</summary>
internal static class FeatureTests
{
    private record struct Bgra(byte B, byte G, byte R, byte A);

    // features: program kernel_parameters
    public static void AProgramListsItsKernelsAndTakesOptionsForEachDevice()
    {
        var program = Both.Build(
            "__kernel void mark(__global int* a, __constant float4* unused) { a[get_global_id(0)] = K; }",
            device => $"-DK={device.Index + 1}");
        var (mark, marks) = (program.GetKernel("mark"), new int[N]);
        Fails<ArgumentException>("mark", () => program.GetKernel("other"));
        program.Dispose();

        mark.WaitUntilBuilt();
        Halves.Run(mark, N, Out(marks), Null);

        Same(Ints(N, i => i < N / 2 ? 1 : 2), marks);
        Same(["mark"], program.KernelNames);
        Equal(new("unused", "constant", "float4", 4, 16, true), mark.Parameters[1]);
    }

    // features: device trace
    public static void ARunOnOneDeviceIsDrawnAndTraced()
    {
        var trace = new RunTrace();
        var second = Both.With(new() { Device = 1, Trace = trace });
        Fails<InvalidOperationException>("empty", () => trace.ToSvg());

        var report = second.Run(Compiled("brighten"), N, InOut(new uint[N]));
        second.Enqueue(Compiled("rotate_left"), N, In(new int[N]), Out(new int[N])).GetReport();

        Equal(N, report.Devices[1].Items);
        Equal(true, trace.ToJson().Contains("brighten") && trace.ToJson().Contains("rotate_left"));
        Equal(true, trace.ToSvg().Contains("<svg") && trace.ToTable().Contains(report.Devices[1].Name));
    }

    // features: wrapping_halo explain
    public static void AWrappingHaloBringsOnlyTheElementFromTheOtherEnd()
    {
        using var copying = new Engine(options: new(InPlace: false, InferReaches: false));
        var (rotate, result) = (copying.Compile(Source, "rotate_left"), new int[N]);
        var from = In(Ints(N, i => i)).PerItem().WrappingHalo(1);

        var report = copying.With(new() { Split = [1, 1] }).Run(rotate, N, from, Out(result).PerItem());

        Same(Ints(N, i => (i + 1) % N), result);
        Equal(true, report.Devices[1].BytesIn is > 2 * N and <= 4 * (N + 2));
        Equal(true, copying.Explain(rotate, N, from, Out(result).PerItem()).Contains("declared"));
    }

    // features: touches
    public static void AFunctionDeclaresAnyReachAndMayThrow()
    {
        var (values, result) = (Ints(N, i => i), new int[N]);
        // One range for each element, which is more than there is room for at first.
        static IEnumerable<(long, long)> Mirrored(Piece piece) =>
            Enumerable.Range(N - (int)piece.End[0], (int)(piece.End[0] - piece.Begin[0]))
                .Select(i => ((long)i, i + 1L));

        Halves.Run(Compiled("reverse"), N, In(values).Touches(Mirrored), Out(result).PerItem());

        Same(Ints(N, i => N - 1 - i), result);
        Fails<TimeoutException>("", () => Halves.Enqueue(
            Compiled("reverse"), N, In(values).Touches(_ => throw new TimeoutException()), Out(result)).Wait());
    }

    // features: host_function
    public static void TheHostWorksInPlaceOfADevice()
    {
        using var array = new DeviceArray<int>(Both, N);
        void RunOnHost(HostFunction work) =>
            Both.With(new() { Split = [0, 0, 1], Host = work }).Run(Compiled("brighten"), N, InOut(array).PerItem());

        RunOnHost((piece, arrays) => arrays.Get<int>(0)[(int)piece.Begin[0]..(int)piece.End[0]].Fill(7));

        Same(Ints(N, _ => 7), array.ToArray());
        Fails<IndexOutOfRangeException>("", () => RunOnHost((_, arrays) => arrays.Get<int>(0)[N] = 1));
    }

    // features: image sampler rgb_image bgra_image row_pitch
    public static void PaddedRgbPixelsAreSampledIntoBgraOnes()
    {
        var rgb = In<byte>([200, 20, 30, 99, 40, 50, 60]).Image(new(1, 2, 3) { RowPitch = 4 });
        var pixels = new Bgra[2];
        var bgra = Out(pixels).Image(new(1, 2, 4) { Bgra = true });

        Both.Run(Compiled("tint"), new Grid(1, 2), rgb, new Sampler(), bgra);
        Same([new(33, 22, 201, 1), new(33, 22, 201, 1)], pixels);

        Both.Run(Compiled("tint"), new Grid(1, 2), rgb, new Sampler(SamplerEdge.Clamp), bgra);
        Equal(3, pixels[0].B);
    }

    // features: packed_pixels
    public static void AnIntegerIsAUchar4OrAPixelOfAnImage()
    {
        Span<uint> pixel = [0xF0203040];
        var (result, argb) = (new int[1], new ImageShape(1, 1, 4) { Bgra = true, Packed = true });

        Both.Run(Compiled("brighten"), 1, InOut(pixel));
        Both.Run(Compiled("tint"), new Grid(1, 1), In(pixel).Image(argb), new Sampler(), Out(result).Image(argb));

        Equal((0xF4233241, 0xF4243444), (pixel[0], (uint)result[0]));
    }

    // features: gemm
    public static void MatricesAreMultiplied()
    {
        float[] a = [1, 2, 3, 4, 5, 6], b = [1, 0, 2], c = [1, 1];

        Both.With(new() { Device = 0 }).Gemm(In(a), In(b), InOut(c), m: 2, n: 1, k: 3, alpha: 2, beta: 10);

        Same([24, 42], c);
    }
}
