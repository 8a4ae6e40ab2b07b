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
        using var call = Call.Begin();
        Runner.StartQuietly(call);
        T[] result = [];
        call.FinishQuietly(call.Loans.Collect(call, Lend(call), count =>
        {
            if (count > Array.MaxLength) throw new OverflowException($"No array holds {count} elements.");
            result = GC.AllocateUninitializedArray<T>((int)count);
            return result.AsMemory().Pin();
        }));
        return result;
    }

    public static Algorithm<Number> Reducer(Reduction reduction) => (call, query, total) =>
    {
        var op = new Operator { Reduction = reduction };
        return tandem_reduce(call.Engine, call.Options, query, &op, total);
    };

    private TResult ComputeUnchecked<TResult>(Algorithm<TResult> algorithm) where TResult : unmanaged
    {
        using var call = Call.Begin();
        Runner.StartQuietly(call);
        TResult result;
        call.FinishQuietly(algorithm(call, Lend(call), &result));
        return result;
    }

    /// <summary>A device cannot throw, so a function that might is first asked if it would.</summary>
    private void ThrowIfArithmeticFails()
    {
        for (var s = 0; s < Stages.Length; s++)
        {
            if (Stages[s].Function?.FaultFinder() is not { } finder) continue;
            var cuts = Stages.Skip(s + 1).TakeWhile(stage => stage.Kind != StepKind.Adjacent)
                .Where(stage => stage.Function is null);
            var search = this with { Stages = [.. Stages.Take(s), new(StepKind.Map, finder), .. cuts] };
            var fault = search.ComputeUnchecked(Reducer(Reduction.Max)).As<Fault>();
            if (fault == Fault.DivisionByZero) throw new DivideByZeroException();
            if (fault == Fault.Overflow) throw new OverflowException();
            if (fault == Fault.IndexOutOfRange) throw new IndexOutOfRangeException();
        }
    }

    private Query* Lend(Call call)
    {
        var inputs = call.Allocate<Data>(Inputs.Length);
        for (var k = 0; k < Inputs.Length; k++) inputs[k] = Inputs[k](call);
        var steps = call.Allocate<Step>(Stages.Length);
        for (var k = 0; k < Stages.Length; k++)
        {
            var (kind, function, count) = Stages[k];
            steps[k] = new()
            {
                Kind = kind, Type = function?.Result ?? default, Function = function?.Lend(call) ?? default,
                Count = count,
            };
        }
        return call.Copy([new Query
        {
            Inputs = inputs, InputCount = Inputs.Length, Steps = steps, StepCount = Stages.Length, Indices = Indices,
        }]);
    }
}
