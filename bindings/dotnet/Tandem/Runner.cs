using static Tandem.Native;

namespace Tandem;

/// <summary>Runs kernels and algorithms: an Engine, or one seen with options.</summary>
public unsafe partial class Runner
{
    private readonly RunOptions options;

    private protected Runner(Handle engine, RunOptions options) =>
        (Handle, this.options) = (engine, options);

    internal delegate Status Writer(Call call, Data output);

    internal Handle Handle { get; }

    /// <summary>The same engine, with these options.</summary>
    public Runner With(RunOptions options) => new(Handle, options);

    /// <summary>Runs the kernel over the grid, on the devices that finish it soonest.</summary>
    // Each argument has a parameter of its own, since no collection can hold a Span.
    public Report Run(
        Kernel kernel, Grid grid,
        Argument a0 = default, Argument a1 = default, Argument a2 = default,
        Argument a3 = default, Argument a4 = default, Argument a5 = default,
        Argument a6 = default, Argument a7 = default, Argument a8 = default,
        Argument a9 = default, Argument a10 = default, Argument a11 = default,
        Argument a12 = default, Argument a13 = default, Argument a14 = default,
        Argument a15 = default, Argument a16 = default, Argument a17 = default,
        Argument a18 = default, Argument a19 = default, Argument a20 = default,
        Argument a21 = default, Argument a22 = default, Argument a23 = default)
    {
        using var call = Call.Begin();
        Start(call);
        var arguments = call.Allocate<Native.Argument>(24);
        var count = 0;
        void Add(in Argument argument)
        {
            if (!argument.IsGiven) return;
            argument.Description.CheckFields(call, kernel, count);
            arguments[count++] = argument.Lend(call);
        }
        fixed (byte*
            p0 = a0, p1 = a1, p2 = a2, p3 = a3, p4 = a4, p5 = a5, p6 = a6, p7 = a7,
            p8 = a8, p9 = a9, p10 = a10, p11 = a11, p12 = a12, p13 = a13, p14 = a14, p15 = a15,
            p16 = a16, p17 = a17, p18 = a18, p19 = a19, p20 = a20, p21 = a21, p22 = a22, p23 = a23)
        {
            Add(a0); Add(a1); Add(a2); Add(a3); Add(a4); Add(a5); Add(a6); Add(a7);
            Add(a8); Add(a9); Add(a10); Add(a11); Add(a12); Add(a13); Add(a14); Add(a15);
            Add(a16); Add(a17); Add(a18); Add(a19); Add(a20); Add(a21); Add(a22); Add(a23);
            ShowToHost(call, new(arguments, count));
            return call.Finish(tandem_run(
                call.Engine, call.Options, call.Hold(kernel.Handle), &grid.Value, arguments, count));
        }
    }

    /// <summary>As Enumerable.Range, from no memory.</summary>
    public Query<int> Range(int start, int count)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(count);
        ArgumentOutOfRangeException.ThrowIfGreaterThan(count - 1L + start, int.MaxValue, nameof(count));
        return new Query<ulong>(new Plan(this, [], [], count)).Select(i => start + (int)i);
    }

    /// <summary>In place and stable. NaNs are greater than every number.</summary>
    public Report Sort<T>(Span<T> keys, bool descending = false) where T : unmanaged =>
        Sort(Argument.InOut(keys), default, descending);

    /// <summary>Takes InOut(keys), and InOut(values) of any type to follow them.</summary>
    public Report Sort(Argument keys, Argument values = default, bool descending = false)
    {
        using var call = Call.Begin();
        Start(call);
        fixed (byte* pinnedKeys = keys, pinnedValues = values)
        {
            var followers = values.LendOutput(call);
            return call.Finish(tandem_sort(
                call.Engine, call.Options, keys.LendOutput(call), values.IsGiven ? &followers : null,
                descending));
        }
    }

    /// <summary>This and those below take Out(output).</summary>
    public Report Fill<T>(Argument output, T value) where T : unmanaged =>
        Write(output, (call, to) => tandem_fill(call.Engine, call.Options, to, Scalars.ToNumber(value)));

    /// <summary>output[i] = first + i.</summary>
    public Report Iota<T>(Argument output, T first) where T : unmanaged =>
        Write(output, (call, to) => tandem_iota(call.Engine, call.Options, to, Scalars.ToNumber(first)));

    /// <summary>Any value of an integer type, or one in [0, 1), by seed and position.</summary>
    public Report RandomUniform(Argument output, long seed) =>
        Write(output, (call, to) => tandem_random_uniform(call.Engine, call.Options, to, seed));

    public Report RandomNormal(Argument output, long seed) =>
        Write(output, (call, to) => tandem_random_normal(call.Engine, call.Options, to, seed));

    /// <summary>
    /// c = alpha * a * b + beta * c, for In(a) of m x k, In(b) of k x n and InOut(c) of m x n. All are of
    /// floats or of doubles, row by row. Needs CLBlast.
    /// </summary>
    public Report Gemm(Argument a, Argument b, Argument c, long m, long n, long k, double alpha = 1, double beta = 0)
    {
        using var call = Call.Begin();
        Start(call);
        fixed (byte* pinnedA = a, pinnedB = b, pinnedC = c)
        {
            return call.Finish(tandem_gemm(
                call.Engine, call.Options, Scalars.NotNegative(m), Scalars.NotNegative(n), Scalars.NotNegative(k),
                alpha, a.Lend(call).Data, b.Lend(call).Data, beta, c.LendOutput(call)));
        }
    }

    internal void Start(Call call) => call.Start(Handle, options);

    /// <summary>For a call that returns a value in place of its report.</summary>
    internal void StartQuietly(Call call) => call.Start(Handle, options, options.IsObserved);

    internal Report Write(Argument output, Writer algorithm)
    {
        using var call = Call.Begin();
        Start(call);
        fixed (byte* pinned = output) return call.Finish(algorithm(call, output.LendOutput(call)));
    }

    private void ShowToHost(Call call, ReadOnlySpan<Native.Argument> arguments)
    {
        if (options.Host is null) return;
        call.Loans.ArgumentBytes = Array.ConvertAll(arguments.ToArray(), one =>
            one.Role is Role.In or Role.Out or Role.InOut ? (long)one.Data.Count * one.Data.ElementSize : 0);
    }
}
