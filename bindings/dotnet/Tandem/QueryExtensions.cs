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
        var x = Expression.Parameter(typeof(T));
        var isNaN = Expression.Lambda<Func<T, bool>>(Expression.NotEqual(x, x), x);
        if (Scalars.IsFloating(typeof(T)) && query.Any(isNaN)) return T.CreateChecked(double.NaN);
        return query.MinMax() is { } found ? found.Min : throw NoElements();
    }

    public static T Max<T>(this Query<T> query) where T : INumber<T> =>
        query.MinMax() is { } found ? found.Max : query.Min();

    /// <summary>Sums 32 bits at a time, which cannot overflow below 2^32 elements.</summary>
    private static Int128 ExactSum<T>(Query<T> query)
    {
        var x = Expression.Parameter(typeof(T));
        Int128 Total(Expression term) => query
            .Select(Expression.Lambda<Func<T, long>>(Expression.Convert(term, typeof(long)), x))
            .Reduce(Reduction.Sum);

        if (Scalars.CodeOf(typeof(T)) < Native.Type.I64) return Total(x);
        var high = Total(Expression.RightShift(x, Expression.Constant(32)));
        return (high << 32) + (ulong)Total(Expression.Convert(x, typeof(uint)));
    }

    private static InvalidOperationException NoElements() => new("Sequence contains no elements");
}
