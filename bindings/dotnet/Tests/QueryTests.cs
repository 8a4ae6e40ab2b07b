using System.Linq.Expressions;
using Tandem;
using static Fixture;

/// <summary>Each query is held against LINQ on the host.</summary>
internal static class QueryTests
{
    private static readonly int[] Integers =
        [int.MinValue, int.MaxValue, 0, -1, .. Ints(100_000, i => i * -1640531535 >> i % 31)];
    private static readonly double[] Reals =
        [double.NaN, double.PositiveInfinity, -1e300, -0.0, 0.5, 1.5, 2.5, -300.7, 3e9, 1e-310, 0.1];

    private static void Agrees<T, TResult>(T[] values, Expression<Func<T, TResult>> selector)
        where T : unmanaged =>
        Same(values.Select(selector.Compile()).ToArray(), values.AsTandem(Halves).Select(selector).ToArray());

    public static void IntegerArithmeticWrapsShiftsAndDividesAsInCSharp()
    {
        var seven = 7;
        Agrees(Integers, x => (x + 1 > x ? x * 31 : -x) + (x << x) - (x >> 35) + x / seven + x % -5 + ~x);
        Agrees(Integers, x => (long)((ulong)x * 3 >> 9) + (uint)x / 3u + (sbyte)x + Math.Max(x, seven));
        Agrees(Integers, x => x != 0 && 1000 / x > 1 || !(x % 2 == 0) ^ x < 0);
    }

    public static void FloatsRoundConvertAndCompareAsInCSharp()
    {
        Agrees(Reals, x => Math.Round(x) + (x * 0.1 - 0.01) + x % 0.7 + Math.Sqrt(Math.Abs(x)));
        Agrees(Reals, x => (long)(int)x + (uint)x + (double.IsNaN(Math.Min(x, 1)) ? 1 : 0));
        Agrees(Reals, x => 1 / Math.Max(x, 0.0) + Math.CopySign(1, Math.Min(0.0, x)));
    }

    public static void TwoClosuresWithOneNameKeepTheirValues()
    {
        static Expression Captured(int value) => ((Expression<Func<int>>)(() => value)).Body;
        var difference = Expression.Subtract(Captured(5), Captured(3));

        Agrees([0], Expression.Lambda<Func<int, int>>(difference, Expression.Parameter(typeof(int))));
    }

    // features: pipeline collect
    public static void OperatorsGiveWhatLinqGives()
    {
        var limit = 0;
        var small = Integers.AsTandem(Halves).Skip(2).Where(x => x > -limit && x < limit);
        limit = 1000;
        var expected = Integers.Skip(2).Where(x => x > -limit && x < limit).ToArray();
        var room = new int[expected.Length];

        Equal(expected.Length, small.CopyTo(Argument.Out(room)));
        Same(expected, room);
        Equal((expected.Sum(), expected.Average()), (small.Sum(), small.Average()));
        Equal((expected.Min(), expected.Max()), (small.Min(), small.Max()));
        Equal(Integers.Sum(x => x * 1000L), Integers.AsTandem(Halves).Sum(x => x * 1000L));
        Equal((Reals.Min(), Reals.Max()), (Reals.AsTandem(Both).Min(), Reals.AsTandem(Both).Max()));
        Same([-2, -1, 0], Both.Range(-2, 9).Take(3).ToList());
        Same([5f, 12], new[] { 1, 2 }.AsTandem(Both).Zip(new[] { 5f, 6 }.AsTandem(Both), (a, b) => a * b).ToArray());
    }

    public static void NeighboursAreCombinedAndScansTakeAFunction()
    {
        var (query, products) = (new[] { 1, 2, 4, 7 }.AsTandem(Halves), new int[4]);

        Same([1, 2, 3], query.Adjacent((a, b) => b - a).ToArray());
        Same([14, 7, 4], query.Select(x => 28 / x).Adjacent((a, b) => b).ToArray());
        query.InclusiveScan(Argument.Out(products), 1, (a, b) => a * b);
        Same([1, 2, 8, 56], products);
        query.ExclusiveScan(Argument.Out(products), 1, (a, b) => a * b);
        Same([1, 1, 2, 8], products);
    }

    // features: lookup_table
    public static void ACapturedArrayIsIndexedAsInCSharp()
    {
        var (curve, none) = (Ints(256, i => i * i), Array.Empty<int>());

        Agrees(Integers, x => curve[(byte)x] + (x < none.Length && x >= 0 ? none[x] : curve[curve[x & 7]]));
        Fails<IndexOutOfRangeException>("", () => Integers.AsTandem(Halves).Count(x => curve[x] > 0));
    }

    public static void AggregateGivesTheSequentialAnswer()
    {
        var query = Integers.AsTandem(Halves);

        Equal(Integers.Aggregate(5L, (s, x) => s + x * 3L), query.Aggregate(5L, (s, x) => s + x * 3L));
        Equal(Integers.Aggregate(3, (p, x) => p * (x | 1)), query.Aggregate(3, (p, x) => p * (x | 1)));
        Equal(1 << 27, query.Aggregate(1 << 27, (m, x) => Math.Max(m, x >> 8)));
        Equal(-Integers.Count(x => x > 0), query.Aggregate(0, (n, x) => x > 0 ? n + 1 : n, (a, b) => a + b, n => -n));
    }

    public static void WhatLinqThrowsIsThrown()
    {
        var (query, zero) = (Integers.AsTandem(Halves), 0);

        Fails<DivideByZeroException>("", () => query.Count(x => 5 % x == 0));
        Fails<DivideByZeroException>("", () => query.Count(x => x / zero == 0));
        Fails<OverflowException>("", () => query.Select(x => Math.Abs(x)).ToArray());
        Fails<OverflowException>("", () => new[] { int.MaxValue, 1 }.AsTandem(Both).Sum());
        Fails<OverflowException>("", () => new[] { long.MaxValue, 1 }.AsTandem(Both).Sum());
        Same([10, 5], new[] { 1, 2, 0 }.AsTandem(Both).Select(v => 10 / v).Take(2).ToArray());
        Fails<NotSupportedException>("Take", () => query.Where(x => x > 0).Take(3));
        Fails<InvalidOperationException>("no elements", () => query.Take(0).Max());
    }

    public static void WhatCannotBeTranslatedIsRefusedByName()
    {
        var query = Integers.AsTandem(Both);

        Fails<NotSupportedException>("Random.Next", () => query.Select(x => x + Random.Shared.Next()));
        Fails<NotSupportedException>("Int32.ToString", () => query.Select(x => x.ToString()));
        Fails<NotSupportedException>("Math.Round", () => query.Select(x => Math.Round(x * 0.1, 2)));
        Fails<NotSupportedException>("AddChecked", () => query.Select(x => checked(x + 1)));
        Fails<NotSupportedException>("ArrayIndex", () => query.Select(x => new[] { 1, x }[x]));
        Fails<NotSupportedException>("Decimal", () => query.Where(x => x > 0.5m));
        Fails<NotSupportedException>("Aggregate", () => query.Aggregate(0, (h, x) => h * 31 + x));
        Fails<NotSupportedException>("Aggregate", () => query.Aggregate(0, (h, x) => h + (h ^ x)));
        Fails<NotSupportedException>("Zip", () => query.Skip(1).Zip(query, (a, b) => a + b));
    }
}
