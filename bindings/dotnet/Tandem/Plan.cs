using System.Collections.Immutable;
using static Tandem.Native;

namespace Tandem;

/// <summary>A query, whatever its elements' type, and the ways to run it.</summary>
internal sealed unsafe record Plan(
    Runner Runner, ImmutableArray<Func<Call, Data>> Inputs, ImmutableArray<Plan.Stage> Stages,
    long Indices = 0)
{
    public sealed record Stage(StepKind Kind, Translation? Function = null, long Count = 0);

    public delegate Status Algorithm<TResult>(Call call, Query* query, TResult* result)
        where TResult : unmanaged;

    public delegate Status Writer(Call call, Query* query, Data output);

    public Plan Then(Stage stage) =>
        stage.Function is null && Stages.Any(earlier => earlier.Kind == StepKind.Filter)
            ? throw new NotSupportedException(
                $"Tandem cannot translate {stage.Kind} after Where. Put it first, or call ToArray.")
            : this with { Stages = Stages.Add(stage) };

    public TResult Compute<TResult>(Algorithm<TResult> algorithm) where TResult : unmanaged
    {
        ThrowIfArithmeticFails();
        return ComputeUnchecked(algorithm);
    }

    public Report Write(Argument output, Writer algorithm)
    {
        ThrowIfArithmeticFails();
        return Runner.Write(output, (call, to) => algorithm(call, Lend(call), to));
    }

    public T[] Collect<T>()
    {
        ThrowIfArithmeticFails();
        using var call = new Call();
        Runner.Start(call);
        T[] result = [];
        call.Collect(Lend(call), count =>
        {
            if (count > Array.MaxLength) throw new OverflowException($"No array holds {count} elements.");
            result = GC.AllocateUninitializedArray<T>((int)count);
            return result.AsMemory().Pin();
        });
        return result;
    }

    public static Algorithm<Number> Reducer(Reduction reduction) => (call, query, total) =>
    {
        var op = new Operator { Reduction = reduction };
        return tandem_reduce(call.Engine, call.Options, query, &op, total);
    };

    private TResult ComputeUnchecked<TResult>(Algorithm<TResult> algorithm) where TResult : unmanaged
    {
        using var call = new Call();
        Runner.Start(call);
        TResult result;
        call.Finish(algorithm(call, Lend(call), &result));
        return result;
    }

    /// <summary>A device cannot throw, so a function that might is first asked if it would.</summary>
    private void ThrowIfArithmeticFails()
    {
        for (var s = 0; s < Stages.Length; s++)
        {
            if (Stages[s].Function?.FaultFinder() is not { } finder) continue;
            var cuts = Stages.Skip(s + 1).Where(stage => stage.Function is null);
            var search = this with { Stages = [.. Stages.Take(s), new(StepKind.Map, finder), .. cuts] };
            var fault = search.ComputeUnchecked(Reducer(Reduction.Max)).As<Fault>();
            if (fault == Fault.DivisionByZero) throw new DivideByZeroException();
            if (fault == Fault.Overflow) throw new OverflowException();
        }
    }

    private Query* Lend(Call call) => call.Copy([new Query
    {
        Inputs = call.Copy<Data>([.. Inputs.Select(input => input(call))]),
        InputCount = Inputs.Length,
        Steps = call.Copy<Step>([.. Stages.Select(stage => new Step
        {
            Kind = stage.Kind,
            Type = stage.Function?.Result ?? default,
            Function = stage.Function?.Lend(call) ?? default,
            Count = stage.Count,
        })]),
        StepCount = Stages.Length,
        Indices = Indices,
    }]);
}
