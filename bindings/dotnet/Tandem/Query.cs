using System.Linq.Expressions;
using static Tandem.Native;
using static Tandem.Translator;

namespace Tandem;

/// <summary>
/// A lazy, ordered query that runs on all devices as one fused kernel. It is no IEnumerable, so
/// that what it cannot do never runs on the host unnoticed: call ToArray to carry on there.
/// </summary>
public sealed unsafe class Query<T>
{
    internal Query(Plan plan)
    {
        _ = Scalars.CodeOf(typeof(T));
        Plan = plan;
    }

    internal Plan Plan { get; }

    public Query<TResult> Select<TResult>(Expression<Func<T, TResult>> selector) =>
        Map<TResult>(selector);

    public Query<T> Where(Expression<Func<T, bool>> predicate) =>
        new(Plan.Then(new(StepKind.Filter, Translate(predicate))));

    /// <summary>This and Take come before any Where.</summary>
    public Query<T> Skip(long count) => new(Plan.Then(new(StepKind.Skip, null, Math.Max(count, 0))));

    public Query<T> Take(long count) => new(Plan.Then(new(StepKind.Take, null, Math.Max(count, 0))));

    /// <summary>Both must have one length, and come straight from AsTandem.</summary>
    public Query<TResult> Zip<TOther, TResult>(
        Query<TOther> other, Expression<Func<T, TOther, TResult>> selector)
    {
        if (Plan.Stages.Length + other.Plan.Stages.Length > 0)
        {
            throw new NotSupportedException(
                "Tandem cannot translate Zip after another operator. Put it first, or call ToArray.");
        }
        var both = Plan with { Inputs = Plan.Inputs.AddRange(other.Plan.Inputs) };
        return new Query<T>(both).Map<TResult>(selector);
    }

    /// <summary>A result for each element and its successor, so one fewer. It comes before any Where.</summary>
    public Query<TResult> Adjacent<TResult>(Expression<Func<T, T, TResult>> selector) =>
        new Query<T>(Plan.Then(new(StepKind.Adjacent))).Map<TResult>(selector);

    public T[] ToArray() => Plan.Collect<T>();

    public List<T> ToList() => [.. ToArray()];

    public IEnumerator<T> GetEnumerator() => ToArray().AsEnumerable().GetEnumerator();

    /// <summary>Copies the elements to the front of Out(output), and returns how many.</summary>
    public long CopyTo(Argument output)
    {
        long copied = 0;
        Plan.Write(output, (call, query, to) =>
        {
            long count;
            var status = tandem_copy(call.Engine, call.Options, query, to, &count);
            copied = count;
            return status;
        });
        return copied;
    }

    public long LongCount() =>
        Plan.Compute<long>((call, query, count) => tandem_count(call.Engine, call.Options, query, count));

    public int Count() => checked((int)LongCount());

    public int Count(Expression<Func<T, bool>> predicate) => Where(predicate).Count();

    public bool Any(Expression<Func<T, bool>> predicate) => Where(predicate).LongCount() > 0;

    /// <summary>NaNs are passed over. Null if that leaves no element.</summary>
    public Extremes<T>? MinMax()
    {
        var found = Plan.Compute<Extremes>(
            (call, query, result) => tandem_min_max(call.Engine, call.Options, query, result));
        return found.Found
            ? new(found.Min.As<T>(), found.Max.As<T>(), found.MinPosition, found.MaxPosition)
            : null;
    }

    /// <summary>The same bits under any split. An integer sum that does not fit is refused.</summary>
    public T Reduce(Reduction reduction) => Plan.Compute(Plan.Reducer(reduction)).As<T>();

    /// <summary>The function must be associative, and the identity leave any value as it is.</summary>
    public T Reduce(T identity, Expression<Func<T, T, T>> combine)
    {
        var op = Combiner(identity, combine);
        return Plan.Compute<Number>((call, query, total) =>
            tandem_reduce(call.Engine, call.Options, query, call.Copy([op(call)]), total)).As<T>();
    }

    /// <summary>The update has the form <c>total op term</c>, or is refused.</summary>
    public TTotal Aggregate<TTotal>(TTotal seed, Expression<Func<TTotal, T, TTotal>> update)
    {
        var fold = Fold<TTotal>.Of(update);
        var total = Map<TTotal>(Expression.Lambda(fold.Term, update.Parameters[1]))
            .Reduce((TTotal)(fold.Identity ?? seed!), fold.Combine);
        return fold.Combine.Compile(preferInterpretation: true)(seed, total);
    }

    /// <summary>As in PLINQ, the seed starts every part, so it must be an identity.</summary>
    public TResult Aggregate<TTotal, TResult>(
        TTotal seed, Expression<Func<TTotal, T, TTotal>> update,
        Expression<Func<TTotal, TTotal, TTotal>> combine, Func<TTotal, TResult> finish)
    {
        var one = new Substitution(update.Parameters[0], Expression.Constant(seed)).Visit(update.Body);
        return finish(Map<TTotal>(Expression.Lambda(one, update.Parameters[1])).Reduce(seed, combine));
    }

    /// <summary>output[i] combines elements 0 to i, in the type of Out(output).</summary>
    public Report InclusiveScan(Argument output, Reduction reduction = Reduction.Sum) =>
        Plan.Write(output, (call, query, to) => tandem_inclusive_scan(
            call.Engine, call.Options, query, to, call.Copy([new Operator { Reduction = reduction }])));

    /// <summary>output[i] combines the initial value and the elements before i.</summary>
    public Report ExclusiveScan(Argument output, T initial, Reduction reduction = Reduction.Sum) =>
        Plan.Write(output, (call, query, to) => tandem_exclusive_scan(
            call.Engine, call.Options, query, to, call.Copy([Scalars.ToNumber(initial!)]),
            call.Copy([new Operator { Reduction = reduction }])));

    /// <summary>The scans with a function and its identity, as Reduce takes them.</summary>
    public Report InclusiveScan(Argument output, T identity, Expression<Func<T, T, T>> combine)
    {
        var op = Combiner(identity, combine);
        return Plan.Write(output, (call, query, to) =>
            tandem_inclusive_scan(call.Engine, call.Options, query, to, call.Copy([op(call)])));
    }

    public Report ExclusiveScan(Argument output, T identity, Expression<Func<T, T, T>> combine)
    {
        var op = Combiner(identity, combine);
        return Plan.Write(output, (call, query, to) =>
            tandem_exclusive_scan(call.Engine, call.Options, query, to, null, call.Copy([op(call)])));
    }

    /// <summary>Cuts [low, high) into one equal bin for each integer of Out(counts).</summary>
    public Report Histogram(Argument counts, double low, double high) =>
        Plan.Write(counts, (call, query, to) =>
            tandem_histogram(call.Engine, call.Options, query, to, low, high));

    private static Func<Call, Operator> Combiner(T identity, Expression<Func<T, T, T>> combine)
    {
        var function = Translate(combine);
        if (function.FaultFinder() is not null)
        {
            throw new NotSupportedException(
                $"Tandem cannot translate {combine} as a combiner, since it could throw. Move its " +
                "integer division, Math.Abs or array index into a Select.");
        }
        return call => new() { Function = function.Lend(call), Identity = Scalars.ToNumber(identity!) };
    }

    private Query<TResult> Map<TResult>(LambdaExpression selector) =>
        new(Plan.Then(new(StepKind.Map, Translate(selector))));
}
