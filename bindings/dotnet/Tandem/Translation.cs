namespace Tandem;

/// <summary>Why .NET would throw. Translated code leaves one in its variable `fault`.</summary>
internal enum Fault { None, Overflow, DivisionByZero }

/// <summary>A lambda in OpenCL C.</summary>
/// <param name="Captures">The values of c0, c1 and so on, which are read at each run.</param>
/// <param name="Risks">Each says if an operation could fault, with the captures as they are.</param>
internal sealed record Translation(
    string Parameters, string Expression, Native.Type Result, string Definitions,
    IReadOnlyList<Func<object>> Captures, IReadOnlyList<Func<bool>> Risks)
{
    /// <summary>A function that gives this one's Fault, or null if it can have none.</summary>
    public Translation? FaultFinder() => Risks.Any(risk => risk())
        ? this with { Expression = $"((void){Expression}, fault)", Result = Native.Type.I32 }
        : null;

    public unsafe Native.Function Lend(Call call) => new()
    {
        Text = call.Copy($"{Parameters} => {{ int fault = 0; return {Expression}; }}"),
        Definitions = call.Copy(Definitions),
        Captures = call.Copy<Native.Capture>([.. Captures.Select((read, k) =>
            new Native.Capture { Name = call.Copy($"c{k}"), Value = Scalars.ToNumber(read()) })]),
        CaptureCount = Captures.Count,
    };
}
