namespace Tandem;

/// <summary>A part of the grid, in which get_global_id(d) runs from Begin[d] up to End[d].</summary>
public readonly unsafe ref struct Piece
{
    internal Piece(long* begin, long* end)
    {
        Begin = new(begin, 3);
        End = new(end, 3);
    }

    public ReadOnlySpan<long> Begin { get; }
    public ReadOnlySpan<long> End { get; }
}

/// <summary>The ranges of elements that a piece touches. Any thread may call it, one at a time.</summary>
public delegate IEnumerable<(long Begin, long End)> Touches(Piece piece);

/// <summary>Does a kernel's work for one piece. Many threads call it at once.</summary>
public delegate void HostFunction(Piece piece, HostArrays arrays);

/// <summary>The arrays of a launch, as a <see cref="HostFunction"/> sees them.</summary>
public readonly unsafe ref struct HostArrays
{
    private readonly void** addresses;
    private readonly long[] bytes;

    internal HostArrays(void** addresses, long[] bytes)
    {
        this.addresses = addresses;
        this.bytes = bytes;
    }

    /// <summary>The array passed at this position, from 0. Touch only the piece's reach of it.</summary>
    public Span<T> Get<T>(int position) where T : unmanaged =>
        bytes[position] == 0 ? [] : new(addresses[position], checked((int)(bytes[position] / sizeof(T))));
}
