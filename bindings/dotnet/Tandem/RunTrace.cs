using static Tandem.Native;

namespace Tandem;

/// <summary>Keeps the timelines of runs: see <see cref="RunOptions.Trace"/>. Many threads may use one.</summary>
public sealed unsafe class RunTrace
{
    private readonly List<Handle> reports = [];

    /// <summary>All the runs, as JSON that Perfetto and Chrome's trace viewer open.</summary>
    public string ToJson()
    {
        using var call = Call.Begin();
        nint[] all;
        lock (reports) all = [.. reports.Select(call.Hold)];
        nint json;
        call.Check(tandem_trace(call.Copy<nint>(all), all.Length, &json));
        return TakeText(json);
    }

    /// <summary>The latest run's timeline, as an SVG document.</summary>
    public string ToSvg()
    {
        using var call = Call.Begin();
        nint svg;
        call.Check(tandem_report_svg(call.Hold(Latest()), &svg));
        return TakeText(svg);
    }

    /// <summary>A short table of who did what in the latest run.</summary>
    public string ToTable()
    {
        using var call = Call.Begin();
        nint table;
        call.Check(tandem_report_text(call.Hold(Latest()), &table));
        return Text(table);
    }

    internal void Add(Native.Report* report)
    {
        lock (reports) reports.Add(new((nint)report, address => tandem_report_free((Native.Report*)address)));
    }

    private Handle Latest()
    {
        lock (reports)
        {
            return reports.LastOrDefault()
                ?? throw new InvalidOperationException("This trace is empty. Give it to a run in RunOptions first.");
        }
    }
}
