namespace Tandem;

/// <summary>How an array is read as an image. A kernel always sees red as x, and blue as z.</summary>
/// <param name="Channels">From 1 to 4. With 3, a kernel reads an alpha of 1.</param>
public sealed record ImageShape(int Width, int Height, int Channels = 1)
{
    /// <summary>Above 1 for a 3-D image.</summary>
    public int Depth { get; init; } = 1;
    /// <summary>read_imagef sees 8- and 16-bit integers as 0 to 1, or -1 to 1.</summary>
    public bool Normalized { get; init; }
    /// <summary>The array has blue first: BGR or BGRA.</summary>
    public bool Bgra { get; init; }
    /// <summary>Each int or uint is four 8-bit channels, lowest byte first. For 0xAARRGGBB, set Bgra too.</summary>
    public bool Packed { get; init; }
    /// <summary>Bytes from one row's start to the next one's, or 0 for no padding. The padding is left alone.</summary>
    public int RowPitch { get; init; }
    /// <summary>Reads the array's bytes as this type, in place of that of its numbers or its struct's fields.</summary>
    public Type? As { get; init; }
    /// <summary>OpenCL's own constants, for other types and formats. A zero leaves that to the rest.</summary>
    public (uint ObjectType, uint ChannelOrder, uint ChannelType) OpenCl { get; init; }

    internal Native.Image ToNative(NumberField[]? fields) => new()
    {
        Width = (nint)Scalars.NotNegative(Width),
        Height = (nint)Scalars.NotNegative(Height),
        Depth = (nint)Scalars.NotNegative(Depth),
        Channels = Channels,
        Normalized = Normalized,
        Bgra = Bgra,
        Packed = Packed,
        RowPitch = (nint)Scalars.NotNegative(RowPitch),
        Type = As == typeof(Half) ? Native.Type.F16
            : As is not null ? Scalars.CodeOf(As)
            : fields is [var first, ..] && fields.All(field => field.Type == first.Type) ? first.Type
            : Native.Type.Bytes,
        ObjectType = OpenCl.ObjectType,
        ChannelOrder = OpenCl.ChannelOrder,
        ChannelType = OpenCl.ChannelType,
    };
}

/// <summary>What a sampler reads outside an image. The two that repeat need normalized coordinates.</summary>
public enum SamplerEdge { ClampToEdge, Clamp, Repeat, MirroredRepeat, None }

/// <summary>An argument for a sampler_t parameter.</summary>
/// <param name="Linear">Blends the pixels around a point, in place of taking the nearest.</param>
public sealed record Sampler(
    SamplerEdge Edge = SamplerEdge.ClampToEdge, bool NormalizedCoordinates = false, bool Linear = false);
