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
    private readonly ref byte first;
    private readonly Handle? array;
    private readonly Role role;
    private readonly Data data;
    private readonly Reach reach;
    private readonly NumberField[]? fields;

    private Argument(
        Role role, Data data, ref byte first, NumberField[]? fields = null, Handle? array = null, Reach reach = default)
    {
        this.fields = fields;
        this.role = role;
        this.data = data;
        this.first = ref first;
        this.array = array;
        this.reach = reach;
    }

    /// <summary>A null buffer.</summary>
    public static Argument Null => Of<byte>(Role.NullBuffer, []);

    /// <summary>False for the default value, which stands for no argument.</summary>
    internal bool IsGiven => data.ElementSize != 0;

    /// <summary>The kernel reads it. The caller's data never changes.</summary>
    public static Argument In<T>(ReadOnlySpan<T> values) where T : unmanaged => Of(Role.In, values);
    public static Argument In<T>(DeviceArray<T> values) where T : unmanaged => Of(Role.In, values);

    /// <summary>The kernel writes it without reading it. What it does not write is kept.</summary>
    public static Argument Out<T>(Span<T> values) where T : unmanaged => Of<T>(Role.Out, values);
    public static Argument Out<T>(DeviceArray<T> values) where T : unmanaged => Of(Role.Out, values);

    public static Argument InOut<T>(Span<T> values) where T : unmanaged =>
        Of<T>(Role.InOut, values);
    public static Argument InOut<T>(DeviceArray<T> values) where T : unmanaged =>
        Of(Role.InOut, values);

    /// <summary>A scalar, vector or struct, passed by value.</summary>
    public static Argument Value<T>(T value) where T : unmanaged => Of<T>(Role.Value, new[] { value });

    /// <summary>A __local array, of which each work-group has its own.</summary>
    public static Argument Local<T>(long count) where T : unmanaged =>
        new(Role.Local, Scalars.Describe<T>(count), ref Unsafe.NullRef<byte>());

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

    /// <summary>The item with linear id i touches [k*i, k*i + k).</summary>
    public Argument PerItem(long k = 1) => Per(ReachKind.PerItem, k);

    /// <summary>Items whose last index is r touch [pitch*r, pitch*r + pitch).</summary>
    public Argument PerRow(long pitch) => Per(ReachKind.PerRow, pitch);

    /// <summary>The work-group with linear id g touches [k*g, k*g + k).</summary>
    public Argument PerGroup(long k = 1) => Per(ReachKind.PerGroup, k);

    /// <summary>Reads go up to this many items, rows or groups further each way.</summary>
    public Argument Halo(long radius) => With(reach with { Halo = Scalars.NotNegative(radius) });

    /// <summary>A halo for periodic edges: past one end of the array, or of a plane, it goes on at the other.</summary>
    public Argument WrappingHalo(long radius) =>
        With(reach with { Halo = Scalars.NotNegative(radius) | Native.HaloWraps });

    /// <summary>The same reach again in several planes, stride elements apart.</summary>
    public Argument Planes(long count, long stride) =>
        With(reach with { Planes = Scalars.NotNegative(count), Stride = Scalars.NotNegative(stride) });

    /// <summary>Touched only by atomic updates of this operation.</summary>
    public Argument Reduced(Reduction operation) =>
        With(reach with { Kind = ReachKind.Reduced, Reduction = operation });

    /// <summary>Written only at slots of k elements, counted by the argument at that position.</summary>
    public Argument Appended(int counter, long k = 1) =>
        With(reach with { Counter = counter }).Per(ReachKind.Appended, k);

    [EditorBrowsable(EditorBrowsableState.Never)]
    public ref readonly byte GetPinnableReference() => ref first;

    /// <summary>It must stay fixed until the call ends.</summary>
    internal unsafe Native.Argument Lend(Call call) => new()
    {
        Role = role,
        Data = data with { Host = Unsafe.AsPointer(ref first), Array = array is null ? 0 : call.Hold(array) },
        Reach = reach,
    };

    internal unsafe void CheckFields(Call call, Kernel kernel, int position)
    {
        if (fields is not { Length: > 0 }) return;
        var given = call.Copy<Native.Field>([.. fields.Select(one =>
            new Native.Field { Name = call.Copy(one.Name), Offset = one.Offset, Type = one.Type, Count = 1 })]);
        call.Check(tandem_check_fields(call.Hold(kernel.Handle), position, given, fields.Length));
    }

    internal Data LendOutput(Call call) => !IsGiven || role is Role.Out or Role.InOut
        ? Lend(call).Data
        : throw new ArgumentException("An algorithm writes this argument. Pass Out(a) or InOut(a).");

    private static Argument Of<T>(Role role, ReadOnlySpan<T> values) => new(
        role, Scalars.Describe<T>(values.Length),
        ref Unsafe.As<T, byte>(ref MemoryMarshal.GetReference(values)), Fields<T>.All);

    private static Argument Of<T>(Role role, DeviceArray<T> values) where T : unmanaged =>
        new(role, Scalars.Describe<T>(values.Length), ref Unsafe.NullRef<byte>(), Fields<T>.All, values.Handle);

    private Argument Per(ReachKind kind, long step) =>
        With(reach with { Kind = kind, Step = Scalars.NotNegative(step) });

    private Argument With(Reach changed) => new(role, data, ref first, fields, array, changed);
}
