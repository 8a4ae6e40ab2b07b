using System.Buffers;
using System.Runtime.InteropServices;
using static Tandem.Native;

namespace Tandem;

/// <summary>
/// An argument that a command can keep. Numbers, samplers and every <see cref="Argument"/> convert to
/// one, except those made from a Span, which cannot be kept in place after the call.
/// </summary>
public readonly struct QueuedArgument
{
    internal Role Role { get; init; }
    internal Data Data { get; init; }
    internal Reach Reach { get; init; }
    internal NumberField[]? Fields { get; init; }
    /// <summary>A DeviceArray's Handle, an array, a function that pins a Memory, a Sampler, or null.</summary>
    internal object? Source { get; init; }
    internal ImageShape? Shape { get; init; }
    internal Touches? Touches { get; init; }

    public static implicit operator QueuedArgument(Argument argument) =>
        argument.Description is { Source: null, Data.Count: > 0, Role: not Role.Local }
            ? throw new ArgumentException(
                "A Span cannot outlive this call. Pass an array, a Memory or a DeviceArray, or call Run.")
            : argument.Description;

    public static implicit operator QueuedArgument(Sampler value) => (Argument)value;
    public static implicit operator QueuedArgument(sbyte value) => Argument.Value(value);
    public static implicit operator QueuedArgument(byte value) => Argument.Value(value);
    public static implicit operator QueuedArgument(short value) => Argument.Value(value);
    public static implicit operator QueuedArgument(ushort value) => Argument.Value(value);
    public static implicit operator QueuedArgument(int value) => Argument.Value(value);
    public static implicit operator QueuedArgument(uint value) => Argument.Value(value);
    public static implicit operator QueuedArgument(long value) => Argument.Value(value);
    public static implicit operator QueuedArgument(ulong value) => Argument.Value(value);
    public static implicit operator QueuedArgument(Half value) => Argument.Value(value);
    public static implicit operator QueuedArgument(float value) => Argument.Value(value);
    public static implicit operator QueuedArgument(double value) => Argument.Value(value);

    /// <summary>Pins its memory for as long as the call's loans last. A value is read during the call.</summary>
    internal unsafe Native.Argument Lend(Call call) => Lend(call, Source switch
    {
        Array value when Role == Role.Value => call.Hold(Pin(value)),
        Array array => call.Loans.Hold(Pin(array)),
        Func<MemoryHandle> pin => call.Loans.Hold(pin()),
        _ => null,
    });

    /// <summary>For memory that the caller keeps at <c>host</c>.</summary>
    internal unsafe Native.Argument Lend(Call call, void* host) => new()
    {
        Role = Role,
        Data = Data with { Host = host, Array = Source is Handle array ? call.Hold(array) : 0 },
        Reach = Touches is null ? Reach : call.Loans.Connect(Touches, Reach),
        IsImage = Shape is not null,
        Image = Shape?.ToNative(Fields) ?? default,
        Sampler = Source is Sampler s
            ? new() { Edge = s.Edge, NormalizedCoordinates = s.NormalizedCoordinates, Linear = s.Linear }
            : default,
    };

    internal unsafe void CheckFields(Call call, Kernel kernel, int position)
    {
        if (Fields is not { Length: > 0 } || Shape is not null) return;
        var given = call.Allocate<Field>(Fields.Length);
        foreach (var (k, one) in Fields.Index())
        {
            given[k] = new() { Name = call.Copy(one.Name), Offset = one.Offset, Type = one.Type, Count = 1 };
        }
        call.Check(tandem_check_fields(call.Hold(kernel.Handle), position, given, Fields.Length));
    }

    internal static unsafe Native.Argument* LendAll(Call call, Kernel kernel, ReadOnlySpan<QueuedArgument> arguments)
    {
        var lent = call.Allocate<Native.Argument>(arguments.Length);
        for (var k = 0; k < arguments.Length; k++)
        {
            arguments[k].CheckFields(call, kernel, k);
            lent[k] = arguments[k].Lend(call);
        }
        return lent;
    }

    private static unsafe MemoryHandle Pin(Array array)
    {
        var handle = GCHandle.Alloc(array, GCHandleType.Pinned);
        return new((void*)handle.AddrOfPinnedObject(), handle);
    }
}
