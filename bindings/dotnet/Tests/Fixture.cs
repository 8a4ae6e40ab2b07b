using Tandem;

/// <summary>Needs the two devices and the TEST_KERNELS that bindings/test provides.</summary>
internal static class Fixture
{
    public const int N = 4096;

    public static readonly string Source =
        File.ReadAllText(Environment.GetEnvironmentVariable("TEST_KERNELS")!);
    public static readonly Engine Both = new();
    public static readonly Runner Halves = Both.With(new() { Split = [1, 1] });

    public static Kernel Compiled(string name) => Both.Compile(Source, name);

    public static int[] Ints(int count, Func<int, int> formula) =>
        [.. Enumerable.Range(0, count).Select(formula)];

    public static void Equal<T>(T expected, T actual)
    {
        if (!Equals(expected, actual)) throw new Exception($"Expected {expected}, not {actual}.");
    }

    public static void Same<T>(IReadOnlyList<T> expected, IReadOnlyList<T> actual)
    {
        Equal(expected.Count, actual.Count);
        for (var i = 0; i < expected.Count; i++) Equal((i, expected[i]), (i, actual[i]));
    }

    public static void Fails<TError>(string words, Action call) where TError : Exception
    {
        try
        {
            call();
        }
        catch (TError error) when (error.Message.Contains(words))
        {
            return;
        }
        throw new Exception($"Expected a {typeof(TError).Name} about '{words}'.");
    }
}
