using System.Linq.Expressions;
using System.Numerics;

namespace Tandem;

/// <summary>Where queries start, and the operators that need numbers. They behave as LINQ's.</summary>
public static unsafe class QueryExtensions
{
    /// <summary>Takes the place of AsParallel.</summary>
    public static Query<T> AsTandem<T>(this T[] values, Runner engine) where T : unmanaged =>
        AsTandem(new ReadOnlyMemory<T>(values ?? throw new ArgumentNullException(nameof(values))), engine);

    public static Query<T> AsTandem<T>(this Memory<T> values, Runner engine) where T : unmanaged =>
        AsTandem((ReadOnlyMemory<T>)values, engine);

    public static Query<T> AsTandem<T>(this ReadOnlyMemory<T> values, Runner engine)
        where T : unmanaged =>
        new(new(engine, [call => Scalars.Describe<T>(values.Length) with { Host = call.Hold(values.Pin()) }], []));

    public static Query<T> AsTandem<T>(this DeviceArray<T> values, Runner engine)
        where T : unmanaged =>
        new(new(engine, [call => new() { Array = call.Hold(values.Handle) }], []));

    /// <summary>An integer sum that does not fit throws OverflowException.</summary>
    public static T Sum<T>(this Query<T> query) where T : INumber<T> => Scalars.IsFloating(typeof(T))
        ? query.Reduce(Reduction.Sum)
        : T.CreateChecked(ExactSum(query));

    public static TResult Sum<T, TResult>(this Query<T> query, Expression<Func<T, TResult>> selector)
        where TResult : INumber<TResult> => query.Select(selector).Sum();

    public static double Average<T>(this Query<T> query) where T : INumber<T>
    {
        var count = query.LongCount();
        if (count == 0) throw NoElements();
        var floating = Scalars.IsFloating(typeof(T));
        return (floating ? double.CreateChecked(query.Sum()) : (double)ExactSum(query)) / count;
    }

    /// <summary>NaN is less than every number.</summary>
    public static T Min<T>(this Query<T> query) where T : INumber<T>
    {
        if (Scalars.IsFloating(typeof(T)) && new Query<T>(query.Plan.Then(Stages<T>.NaNs)).LongCount() > 0)
        {
            return T.CreateChecked(double.NaN);
        }
        return query.MinMax() is { } found ? found.Min : throw NoElements();
    }

    public static T Max<T>(this Query<T> query) where T : INumber<T> =>
        query.MinMax() is { } found ? found.Max : query.Min();

    /// <summary>Sums 32 bits at a time, which cannot overflow below 2^32 elements.</summary>
    private static Int128 ExactSum<T>(Query<T> query)
    {
        Int128 Total(Plan.Stage term) => new Query<long>(query.Plan.Then(term)).Reduce(Reduction.Sum);

        return Scalars.CodeOf(typeof(T)) < Native.Type.I64
            ? Total(Stages<T>.Whole)
            : (Total(Stages<T>.High) << 32) + (ulong)Total(Stages<T>.Low);
    }

    private static InvalidOperationException NoElements() => new("Sequence contains no elements");

    /// <summary>What these operators add to a query, translated once for each type.</summary>
    private static class Stages<T>
    {
        private static readonly ParameterExpression X = Expression.Parameter(typeof(T));

        public static Plan.Stage NaNs => field ??= Of(Native.StepKind.Filter, Expression.NotEqual(X, X));
        public static Plan.Stage Whole => field ??= AsLong(X);
        public static Plan.Stage High => field ??= AsLong(Expression.RightShift(X, Expression.Constant(32)));
        public static Plan.Stage Low => field ??= AsLong(Expression.Convert(X, typeof(uint)));

        private static Plan.Stage AsLong(Expression term) =>
            Of(Native.StepKind.Map, Expression.Convert(term, typeof(long)));

        private static Plan.Stage Of(Native.StepKind kind, Expression body) =>
            new(kind, Translator.Translate(Expression.Lambda(body, X)));
    }
}
