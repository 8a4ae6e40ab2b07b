namespace Tandem;

/// <summary>The work-items of a launch: <c>new Grid(w, h).Local(16, 16)</c>.</summary>
public unsafe struct Grid
{
    internal Native.Grid Value;

    public Grid(params ReadOnlySpan<long> size)
    {
        Value.Dimensions = size.Length;
        fixed (long* to = Value.Size) Set(to, size);
    }

    public static implicit operator Grid(long size) => new(size);

    /// <summary>States the work-group size, which must divide the grid.</summary>
    public readonly Grid Local(params ReadOnlySpan<long> size)
    {
        var result = this;
        Set(result.Value.Local, size);
        return result;
    }

    /// <summary>Makes get_global_id start here.</summary>
    public readonly Grid Offset(params ReadOnlySpan<long> first)
    {
        var result = this;
        Set(result.Value.Offset, first);
        return result;
    }

    private readonly void Set(long* to, ReadOnlySpan<long> numbers)
    {
        if (numbers.Length is < 1 or > 3 || numbers.Length != Value.Dimensions)
        {
            throw new ArgumentException(
                "A grid has 1 to 3 dimensions. Give that many numbers in its size, local and offset.");
        }
        foreach (var number in numbers) *to++ = Scalars.NotNegative(number);
    }
}
