// See calls.py.
using System.Diagnostics;
using Tandem;
using static Tandem.Argument;

var items = int.Parse(args[1]);
float[] a = [.. Enumerable.Repeat(1f, items)], b = [.. Enumerable.Repeat(2f, items)], c = new float[items];
using var engine = new Engine();
using var add = engine.Compile(args[0], "vector_add");

var times = new (double Seen, double Inside)[int.Parse(args[2])];
for (var call = 0; call < times.Length; call++)
{
    var start = Stopwatch.GetTimestamp();
    var report = engine.Run(add, items, In(a).PerItem(), In(b).PerItem(), Out(c).PerItem());
    times[call] = (Stopwatch.GetElapsedTime(start).TotalSeconds, report.Seconds);
}
Console.WriteLine(string.Join('\n', times.Select(time => $"{time.Seen} {time.Inside}")));
return c[^1] == 3 ? 0 : 1;
