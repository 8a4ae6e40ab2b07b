using static Tandem.Native;

namespace Tandem;

/// <summary>An array in pinned memory that stays on the devices between runs.</summary>
public sealed unsafe class DeviceArray<T> : IDisposable where T : unmanaged
{
    /// <summary>Starts zeroed. It may outlive its engine.</summary>
    public DeviceArray(Engine engine, long length)
    {
        using var call = Call.Begin();
        var data = Scalars.Describe<T>(Length = length);
        nint array;
        call.Check(tandem_array_create(
            call.Hold(engine.Handle), data.Type, data.ElementSize, data.Count, &array));
        var bytes = length * sizeof(T) + 1;
        GC.AddMemoryPressure(bytes);
        Handle = new(array, address =>
        {
            tandem_array_free(address);
            GC.RemoveMemoryPressure(bytes);
        });
    }

    public DeviceArray(Engine engine, ReadOnlySpan<T> values) : this(engine, values.Length)
    {
        using var call = Call.Begin();
        values.CopyTo(View(call, Access.Overwrite, 0, null));
    }

    private DeviceArray(nint part, long length) => (Handle, Length) = (new(part, tandem_array_free), length);

    public long Length { get; }

    internal Handle Handle { get; }

    /// <summary>Some consecutive elements, which it shares and keeps alive. A kernel counts them from 0.</summary>
    public DeviceArray<T> Slice(long first, long count)
    {
        using var call = Call.Begin();
        nint part;
        call.Check(tandem_array_subspan(
            call.Hold(Handle), (nint)Scalars.NotNegative(first), (nint)Scalars.NotNegative(count), &part));
        return new(part, count);
    }

    /// <summary>Lends the memory itself. Meanwhile, a run that writes the array is an error.</summary>
    public void Read(Action<ReadOnlySpan<T>> use, long first = 0, int? count = null)
    {
        using var call = Call.Begin();
        use(View(call, Access.Read, first, count));
    }

    /// <summary>Lends the memory itself. Meanwhile, a run that uses the array is an error.</summary>
    public void Write(Action<Span<T>> use, long first = 0, int? count = null)
    {
        using var call = Call.Begin();
        use(View(call, Access.Write, first, count));
    }

    public T[] ToArray()
    {
        using var call = Call.Begin();
        return View(call, Access.Read, 0, null).ToArray();
    }

    public void Dispose() => Handle.Dispose();

    private Span<T> View(Call call, Access access, long first, int? count)
    {
        var length = Scalars.NotNegative(count ?? Length - Scalars.NotNegative(first));
        if (length > int.MaxValue)
        {
            throw new ArgumentException("A Span holds under 2^31 elements. View the array in parts.");
        }
        nint view;
        call.Check(tandem_view_create(call.Hold(Handle), access, (nint)first, (nint)length, &view));
        using var loan = new Handle(view, tandem_view_free);
        return new(tandem_view_data(call.Hold(loan)), (int)length);
    }
}
