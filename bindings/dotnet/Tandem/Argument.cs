using System.Buffers;
using System.ComponentModel;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using static Tandem.Native;

namespace Tandem;

/// <summary>
/// An argument of a kernel. A number converts to one. Each reach gives a copy with one more promise
/// about which elements a piece of the grid touches.
/// </summary>
public readonly ref struct Argument
{
    /// <summary>All but the address of a Span.</summary>
    internal readonly QueuedArgument Description;
    private readonly ref byte first;

    private Argument(QueuedArgument description, ref byte first)
    {
        Description = description;
        this.first = ref first;
    }

    /// <summary>A null buffer.</summary>
    public static Argument Null => Of<byte>(Role.NullBuffer, []);

    /// <summary>False for the default value, which stands for no argument.</summary>
    internal bool IsGiven => Description.Data.ElementSize != 0;

    /// <summary>The kernel reads it. The caller's data never changes.</summary>
    public static Argument In<T>(T[] values) where T : unmanaged => Of<T>(Role.In, values, values);
    public static Argument In<T>(ReadOnlySpan<T> values) where T : unmanaged => Of(Role.In, values);
    public static Argument In<T>(ReadOnlyMemory<T> values) where T : unmanaged => Of(Role.In, values);
    public static Argument In<T>(Memory<T> values) where T : unmanaged => Of<T>(Role.In, values);
    public static Argument In<T>(DeviceArray<T> values) where T : unmanaged => Of(Role.In, values);

    /// <summary>The kernel writes it without reading it. What it does not write is kept.</summary>
    public static Argument Out<T>(T[] values) where T : unmanaged => Of<T>(Role.Out, values, values);
    public static Argument Out<T>(Span<T> values) where T : unmanaged => Of<T>(Role.Out, values);
    public static Argument Out<T>(Memory<T> values) where T : unmanaged => Of<T>(Role.Out, values);
    public static Argument Out<T>(DeviceArray<T> values) where T : unmanaged => Of(Role.Out, values);

    public static Argument InOut<T>(T[] values) where T : unmanaged => Of<T>(Role.InOut, values, values);
    public static Argument InOut<T>(Span<T> values) where T : unmanaged => Of<T>(Role.InOut, values);
    public static Argument InOut<T>(Memory<T> values) where T : unmanaged => Of<T>(Role.InOut, values);
    public static Argument InOut<T>(DeviceArray<T> values) where T : unmanaged => Of(Role.InOut, values);

    /// <summary>A scalar, vector or struct, passed by value.</summary>
    public static Argument Value<T>(T value) where T : unmanaged
    {
        T[] copy = [value];
        return Of<T>(Role.Value, copy, copy);
    }

    /// <summary>A __local array, of which each work-group has its own.</summary>
    public static Argument Local<T>(long count) where T : unmanaged =>
        new(new() { Role = Role.Local, Data = Scalars.Describe<T>(count) }, ref Unsafe.NullRef<byte>());

    public static implicit operator Argument(Sampler value) =>
        Of<byte>(Role.Sampler, [], value ?? throw new ArgumentNullException(nameof(value)));

    public static implicit operator Argument(sbyte value) => Value(value);
    public static implicit operator Argument(byte value) => Value(value);
    public static implicit operator Argument(short value) => Value(value);
    public static implicit operator Argument(ushort value) => Value(value);
    public static implicit operator Argument(int value) => Value(value);
    public static implicit operator Argument(uint value) => Value(value);
    public static implicit operator Argument(long value) => Value(value);
    public static implicit operator Argument(ulong value) => Value(value);
    public static implicit operator Argument(Half value) => Value(value);
    public static implicit operator Argument(float value) => Value(value);
    public static implicit operator Argument(double value) => Value(value);

    /// <summary>Passes the array as an image, whose reach counts pixels.</summary>
    public Argument Image(ImageShape shape) => new(Description with { Shape = shape }, ref first);

    /// <summary>Any reach at all. What two pieces write must not overlap.</summary>
    public Argument Touches(Touches function) =>
        new Argument(Description with { Touches = function }, ref first).Per(ReachKind.Touches, 1);

    /// <summary>The item with linear id i touches [k*i, k*i + k).</summary>
    public Argument PerItem(long k = 1) => Per(ReachKind.PerItem, k);

    /// <summary>Items whose last index is r touch [pitch*r, pitch*r + pitch).</summary>
    public Argument PerRow(long pitch) => Per(ReachKind.PerRow, pitch);

    /// <summary>The work-group with linear id g touches [k*g, k*g + k).</summary>
    public Argument PerGroup(long k = 1) => Per(ReachKind.PerGroup, k);

    /// <summary>Reads go up to this many items, rows or groups further each way.</summary>
    public Argument Halo(long radius) => With(Description.Reach with { Halo = Scalars.NotNegative(radius) });

    /// <summary>A halo for periodic edges: past one end of the array, or of a plane, it goes on at the other.</summary>
    public Argument WrappingHalo(long radius) =>
        With(Description.Reach with { Halo = Scalars.NotNegative(radius) | Native.HaloWraps });

    /// <summary>The same reach again in several planes, stride elements apart.</summary>
    public Argument Planes(long count, long stride) =>
        With(Description.Reach with { Planes = Scalars.NotNegative(count), Stride = Scalars.NotNegative(stride) });

    /// <summary>Touched only by atomic updates of this operation.</summary>
    public Argument Reduced(Reduction operation) =>
        With(Description.Reach with { Kind = ReachKind.Reduced, Reduction = operation });

    /// <summary>Written only at slots of k elements, counted by the argument at that position.</summary>
    public Argument Appended(int counter, long k = 1) =>
        With(Description.Reach with { Counter = counter }).Per(ReachKind.Appended, k);

    [EditorBrowsable(EditorBrowsableState.Never)]
    public ref readonly byte GetPinnableReference() => ref first;

    /// <summary>It must stay fixed until the call ends.</summary>
    internal unsafe Native.Argument Lend(Call call) => Description.Lend(call, Unsafe.AsPointer(ref first));

    internal Data LendOutput(Call call) => !IsGiven || Description.Role is Role.Out or Role.InOut
        ? Lend(call).Data
        : throw new ArgumentException("An algorithm writes this argument. Pass Out(a) or InOut(a).");

    private static Argument Of<T>(Role role, ReadOnlySpan<T> values, object? source = null) => new(
        Describe<T>(role, values.Length, source), ref Unsafe.As<T, byte>(ref MemoryMarshal.GetReference(values)));

    private static Argument Of<T>(Role role, ReadOnlyMemory<T> values) =>
        Of(role, values.Span, new Func<MemoryHandle>(values.Pin));

    private static Argument Of<T>(Role role, DeviceArray<T> values) where T : unmanaged =>
        new(Describe<T>(role, values.Length, values.Handle), ref Unsafe.NullRef<byte>());

    private static QueuedArgument Describe<T>(Role role, long count, object? source) =>
        new() { Role = role, Data = Scalars.Describe<T>(count), Fields = Fields<T>.All, Source = source };

    private Argument Per(ReachKind kind, long step) =>
        With(Description.Reach with { Kind = kind, Step = Scalars.NotNegative(step) });

    private Argument With(Reach changed) => new(Description with { Reach = changed }, ref first);
}
