using System.Runtime.CompilerServices;

namespace Tandem;

/// <summary>How .NET's numbers are known to the engine.</summary>
internal static class Scalars
{
    private static readonly Dictionary<Type, (Native.Type Code, string Name)> Known = new()
    {
        [typeof(bool)] = (Native.Type.Bool, "uchar"),
        [typeof(sbyte)] = (Native.Type.I8, "char"),
        [typeof(byte)] = (Native.Type.U8, "uchar"),
        [typeof(short)] = (Native.Type.I16, "short"),
        [typeof(ushort)] = (Native.Type.U16, "ushort"),
        [typeof(char)] = (Native.Type.U16, "ushort"),
        [typeof(int)] = (Native.Type.I32, "int"),
        [typeof(uint)] = (Native.Type.U32, "uint"),
        [typeof(long)] = (Native.Type.I64, "long"),
        [typeof(ulong)] = (Native.Type.U64, "ulong"),
        [typeof(float)] = (Native.Type.F32, "float"),
        [typeof(double)] = (Native.Type.F64, "double"),
    };

    public static Native.Data Describe<T>(long count) => new()
    {
        Type = Code<T>.Value,
        ElementSize = Unsafe.SizeOf<T>(),
        Count = (nint)NotNegative(count),
    };

    public static Native.Type CodeOrBytes(Type type) =>
        type == typeof(Half) ? Native.Type.F16 : Known.GetValueOrDefault(type).Code;

    public static Native.Type CodeOf(Type type) => Find(type).Code;

    /// <summary>In OpenCL C.</summary>
    public static string NameOf(Type type) => Find(type).Name;

    public static bool IsFloating(Type type) => type == typeof(float) || type == typeof(double);

    public static Native.Number ToNumber(object value) => new()
    {
        Type = CodeOf(value.GetType()),
        Bits = value switch
        {
            float real => BitConverter.SingleToUInt32Bits(real),
            double real => BitConverter.DoubleToUInt64Bits(real),
            ulong large => large,
            _ => (ulong)Convert.ToInt64(value),
        },
    };

    public static T As<T>(this Native.Number number) => Unsafe.As<ulong, T>(ref number.Bits);

    public static long NotNegative(long count) => count >= 0
        ? count
        : throw new ArgumentException($"The count {count} is negative. Check for an overflow.");

    private static (Native.Type Code, string Name) Find(Type type) =>
        Known.TryGetValue(type, out var found)
            ? found
            : throw new NotSupportedException(
                $"Tandem cannot translate the type {type.Name}. Use an integer, float, double or bool.");

    private static class Code<T>
    {
        public static readonly Native.Type Value = CodeOrBytes(typeof(T));
    }
}
