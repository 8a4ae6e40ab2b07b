// A PLINQ query, and the same on every device: the energy of the audible part of a noisy signal.
// The one argument, if given, is the number of samples.
using System.Diagnostics;
using Tandem;

var random = new Random(1);
var signal = new float[args is [var count] ? int.Parse(count) : 1 << 24];
foreach (ref var sample in signal.AsSpan()) sample = 2 * random.NextSingle() - 1;
var gate = 0.1f;
using var engine = new Engine();

var expected = Time("PLINQ", () => signal
    .AsParallel()
    .Where(x => MathF.Abs(x) > gate)
    .Select(x => MathF.Tanh(3 * x) * MathF.Exp(-x * x))
    .Sum(y => y * y));

var actual = Time("Tandem", () => signal
    .AsTandem(engine) // The one line that changed.
    .Where(x => MathF.Abs(x) > gate)
    .Select(x => MathF.Tanh(3 * x) * MathF.Exp(-x * x))
    .Sum(y => y * y));

return Math.Abs(actual - expected) <= 1e-4 * expected ? 0 : 1;

static float Time(string name, Func<float> query)
{
    query(); // The first run compiles.
    var clock = Stopwatch.StartNew();
    var result = query();
    Console.WriteLine($"{name,-6}  {result:N1}  in {clock.Elapsed.TotalMilliseconds:F1} ms");
    return result;
}
