// The 32-bit jobs through Tandem's .NET interface. The protocol is in benchmarks/README.md.
using System.Diagnostics;
using System.Runtime.InteropServices;
using Tandem;

using var engine = new Engine();
Work? work = null;
Console.WriteLine("ready");
while (Console.ReadLine()?.Split(' ') is { } words)
{
    Console.WriteLine(words switch
    {
        ["prepare", ..] => (work = Prepare(words)) is null ? "lacks" : "ready",
        ["time", var seconds] => string.Join(' ', work!.Time(double.Parse(seconds))),
        ["check"] => $"{work!.CallAndSave()}",
        _ => Drop(),
    });
}

string Drop()
{
    work = null;
    GC.Collect();
    GC.WaitForPendingFinalizers();
    return "";
}

Work? Prepare(string[] task)
{
    Slot<T> Load<T>(string? file, int word) where T : unmanaged =>
        new(engine, file, int.Parse(task[word]), resident: task[3] == "resident");
    return (task[2], task[3]) switch
    {
        (_, "pinned") => null,
        ("f32", _) => OnReals(task[1], Load<float>("a", 4), Load<float>("b", 5), Load<float>(null, 6)),
        ("i32", _) => OnIntegers(task[1], Load<int>("a", 4), Load<int>("b", 5), Load<int>(null, 6)),
        _ => null,
    };
}

Work? OnReals(string job, Slot<float> a, Slot<float> b, Slot<float> c)
{
    var name = job switch { "stencil" => "heat", "haversine" => job, _ => "vector_add" };
    var kernel = engine.Compile(File.ReadAllText($"kernels/{name}.cl"), name);
    var (n, w) = (c.Length, (int)Math.Sqrt(c.Length));
    var sums = a.Query.Zip(b.Query, (x, y) => 2 * x + y);
    var products = a.Query.Zip(b.Query, (x, y) => y > 0 ? x * y : 0);
    Func<object>? call = job switch
    {
        "add" => () => engine.Run(kernel, n, a.In.PerItem(), b.In.PerItem(), c.Out.PerItem()),
        "add_undeclared" => () => engine.Run(kernel, n, a.In, b.In, c.Out),
        "haversine" => () => engine.Run(kernel, n, a.In.PerItem().Halo(1), b.In.PerItem().Halo(1), c.Out.PerItem()),
        "stencil" => () => engine.Run(kernel, new Grid(w, n / w), a.In.PerRow(w).Halo(1), c.Out.PerRow(w)),
        "transform" => () => sums.CopyTo(c.Out) - n,
        "sum" => () => a.Query.Sum(),
        "pipeline" => () => products.Sum(),
        "min_max" => () => a.Query.MinMax() is { } found ? found.Max - found.Min : float.NaN,
        "random" => () => engine.RandomUniform(c.Out, 1),
        "normal" => () => engine.RandomNormal(c.Out, 1),
        _ => null,
    };
    return call is null ? null : new(call, () => { }, c.Clear, c.Save);
}

Work? OnIntegers(string job, Slot<int> a, Slot<int> b, Slot<int> c)
{
    var negative = a.Query.Where(x => x < 0);
    Func<object>? call = job switch
    {
        "count_if" => () => negative.Count(),
        "copy_if" => () => negative.CopyTo(c.Out),
        "scan" => () => a.Query.InclusiveScan(c.Out),
        "exclusive_scan" => () => a.Query.ExclusiveScan(c.Out, 0),
        "collect" => () => negative.ToArray() is [.., var last] kept ? kept.Length + last : 0,
        "histogram" => () => a.Query.Histogram(c.Out, int.MinValue, int.MaxValue + 1.0),
        "sort" => () => engine.Sort(c.InOut),
        "sort_by_key" => () => engine.Sort(b.InOut, c.InOut),
        "fill" => () => engine.Fill(c.Out, 7),
        "iota" => () => engine.Iota(c.Out, 0),
        _ => null,
    };
    void Unsort()
    {
        if (job == "sort") a.Query.CopyTo(c.Out);
        if (job != "sort_by_key") return;
        a.Query.CopyTo(b.Out);
        engine.Iota(c.Out, 0);
    }
    return call is null ? null : new(call, Unsort, c.Clear, c.Save);
}

/// <summary>A task, with everything built and allocated. Only Call is timed.</summary>
sealed record Work(Func<object> Call, Action Before, Action ClearOutput, Action SaveOutput)
{
    public IEnumerable<double> Time(double seconds)
    {
        var clock = Stopwatch.StartNew();
        List<double> times = [];
        do
        {
            Before();
            var start = Stopwatch.GetTimestamp();
            Call();
            times.Add((Stopwatch.GetTimestamp() - start) / (double)Stopwatch.Frequency);
        } while (clock.Elapsed.TotalSeconds < seconds);
        return times;
    }

    public double CallAndSave()
    {
        ClearOutput();
        Before();
        var result = Call();
        SaveOutput();
        return result is Report ? 0 : Convert.ToDouble(result);
    }
}

/// <summary>One of a task's arrays, on the host or resident.</summary>
sealed class Slot<T> where T : unmanaged
{
    private readonly Engine engine;
    private readonly T[] host;
    private readonly DeviceArray<T>? there;

    public Slot(Engine engine, string? file, int length, bool resident)
    {
        (this.engine, host) = (engine, new T[length]);
        using var stream = file is null ? null : File.OpenRead(file);
        stream?.ReadExactly(MemoryMarshal.AsBytes(host.AsSpan()));
        there = resident ? new(engine, host) : null;
    }

    public int Length => host.Length;
    public Query<T> Query => there is null ? host.AsTandem(engine) : there.AsTandem(engine);
    public Argument In => there is null ? Argument.In<T>(host) : Argument.In(there);
    public Argument Out => there is null ? Argument.Out<T>(host) : Argument.Out(there);
    public Argument InOut => there is null ? Argument.InOut<T>(host) : Argument.InOut(there);

    public void Clear()
    {
        Array.Clear(host);
        there?.Write(values => values.Clear());
    }

    public void Save()
    {
        there?.Read(values => values.CopyTo(host));
        File.WriteAllBytes("out", MemoryMarshal.AsBytes(host.AsSpan()));
    }
}
