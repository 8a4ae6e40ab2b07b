using System.Reflection;
using System.Runtime.InteropServices;

namespace Tandem;

/// <summary>A number within a struct, named by its path.</summary>
internal readonly record struct NumberField(string Name, nint Offset, Native.Type Type);

/// <summary>The fields of a struct, to be checked against a kernel's.</summary>
internal static class Fields<T>
{
    private const BindingFlags OfInstance = BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic;

    /// <summary>Empty for a number, and for a struct whose layout the marshaller does not know.</summary>
    public static readonly NumberField[] All = IsBlittable(typeof(T))
        ? [.. Flatten(typeof(T), "", 0).Where(field => field.Name != "")]
        : [];

    private static bool IsBlittable(Type type) => type.IsPrimitive || type.IsEnum
        ? type != typeof(bool) && type != typeof(char)
        : type.IsValueType && !type.IsGenericType && !type.IsAutoLayout &&
          type.GetFields(OfInstance).All(field => IsBlittable(field.FieldType));

    private static IEnumerable<NumberField> Flatten(Type type, string path, nint offset)
    {
        var code = Scalars.CodeOrBytes(type.IsEnum ? type.GetEnumUnderlyingType() : type);
        if (code != Native.Type.Bytes || type.IsPrimitive) return [new(path, offset, code)];
        return type.GetFields(OfInstance).SelectMany(field =>
        {
            // A property's field is called <Name>k__BackingField.
            var name = field.Name.TrimStart('<').Split('>')[0];
            var at = offset + Marshal.OffsetOf(type, field.Name);
            return Flatten(field.FieldType, path == "" ? name : $"{path}.{name}", at);
        });
    }
}
