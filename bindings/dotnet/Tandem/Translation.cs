namespace Tandem;

/// <summary>Why .NET would throw. Translated code leaves one in its variable `fault`.</summary>
internal enum Fault { None, Overflow, DivisionByZero, IndexOutOfRange }

/// <summary>A lambda in OpenCL C. Its text is encoded once, and its captures are read at each run.</summary>
/// <param name="captures">The values of c0, c1 and so on.</param>
/// <param name="tables">The elements of t0, t1 and so on.</param>
/// <param name="risks">Each says if an operation could fault, with the captures as they are.</param>
internal sealed class Translation(
    string parameters, string expression, Native.Type result, string definitions,
    List<Func<object>> captures, List<Func<Call, Native.Data>> tables, List<Func<bool>> risks)
{
    private readonly byte[] text = Call.Encode($"{parameters} => {{ int fault = 0; return {expression}; }}");
    private readonly byte[] encodedDefinitions = Call.Encode(definitions);
    private readonly byte[][] names = [.. captures.Select((_, k) => Call.Encode($"c{k}"))];
    private readonly byte[][] tableNames = [.. tables.Select((_, k) => Call.Encode($"t{k}"))];
    private Translation? finder;

    public Native.Type Result => result;

    /// <summary>A function that gives this one's Fault, or null if it can have none.</summary>
    public Translation? FaultFinder() => risks.Exists(risk => risk())
        ? finder ??= new(parameters, $"((void){expression}, fault)", Native.Type.I32, definitions, captures, tables, [])
        : null;

    public unsafe Native.Function Lend(Call call)
    {
        var values = call.Allocate<Native.Capture>(names.Length);
        for (var k = 0; k < names.Length; k++)
        {
            values[k] = new() { Name = call.Copy<byte>(names[k]), Value = Scalars.ToNumber(captures[k]()) };
        }
        var lent = call.Allocate<Native.Table>(tables.Count);
        for (var k = 0; k < tables.Count; k++)
        {
            lent[k] = new() { Name = call.Copy<byte>(tableNames[k]), Elements = tables[k](call) };
        }
        return new()
        {
            Text = call.Copy<byte>(text), Definitions = call.Copy<byte>(encodedDefinitions),
            Captures = values, CaptureCount = names.Length, Tables = lent, TableCount = tables.Count,
        };
    }
}
