// The main job, through nothing but what the NuGet package holds. It needs two devices.
using Tandem;
using static Tandem.Argument;

try
{
    int[] x = [.. Enumerable.Range(0, 100_003)];
    using var engine = new Engine();
    using var twice = engine.Compile("kernel void twice(global int* x) { x[get_global_id(0)] *= 2; }", "twice");

    var report = engine.With(new RunOptions { Split = [1, 1] }).Run(twice, x.Length, InOut(x));

    if (x.Where((value, i) => value != 2 * i).Any()) throw new Exception("A result is wrong.");
    if (report.Devices.Count(device => device.Items > 0) != 2) throw new Exception("A device was idle.");
    return 0;
}
catch (DeviceException error)
{
    Console.Error.WriteLine(error.Message);
    return 1;
}
