using System.Linq.Expressions;
using System.Reflection;
using static Tandem.Scalars;

namespace Tandem;

/// <summary>Turns a pure arithmetic lambda into OpenCL C that keeps C#'s meaning.</summary>
internal sealed class Translator
{
    private static readonly Dictionary<ExpressionType, string> Operators = new()
    {
        [ExpressionType.Add] = "+", [ExpressionType.Subtract] = "-",
        [ExpressionType.Multiply] = "*", [ExpressionType.Divide] = "/",
        [ExpressionType.Modulo] = "%", [ExpressionType.ExclusiveOr] = "^",
        [ExpressionType.And] = "&", [ExpressionType.Or] = "|",
        [ExpressionType.AndAlso] = "&&", [ExpressionType.OrElse] = "||",
        [ExpressionType.LeftShift] = "<<", [ExpressionType.RightShift] = ">>",
        [ExpressionType.Equal] = "==", [ExpressionType.NotEqual] = "!=",
        [ExpressionType.LessThan] = "<", [ExpressionType.LessThanOrEqual] = "<=",
        [ExpressionType.GreaterThan] = ">", [ExpressionType.GreaterThanOrEqual] = ">=",
    };

    /// <summary>Functions of floating-point numbers, by name and number of arguments.</summary>
    private static readonly Dictionary<(string, int), string> Functions = new(
        "Sqrt Cbrt Exp Log Log2 Log10 Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Floor"
            .Split(' ').Select(name => KeyValuePair.Create((name, 1), name.ToLowerInvariant())))
    {
        [("Abs", 1)] = "fabs", [("Ceiling", 1)] = "ceil", [("Truncate", 1)] = "trunc",
        [("Round", 1)] = "rint", [("IsNaN", 1)] = "isnan", [("IsInfinity", 1)] = "isinf",
        [("IsFinite", 1)] = "isfinite", [("Pow", 2)] = "pow", [("Atan2", 2)] = "atan2",
        [("CopySign", 2)] = "copysign", [("FusedMultiplyAdd", 3)] = "fma",
    };

    private readonly LambdaExpression lambda;
    private readonly List<Func<object>> captures = [];
    private readonly Dictionary<object, string> captureNames = [];
    private readonly List<Func<Call, Native.Data>> tables = [];
    private readonly List<Func<bool>> risks = [];
    // .NET rounds a product before it adds.
    private string definitions = "#pragma OPENCL FP_CONTRACT OFF\n";

    private Translator(LambdaExpression lambda) => this.lambda = lambda;

    /// <summary>Throws NotSupportedException, naming the part that cannot be translated.</summary>
    public static Translation Translate(LambdaExpression lambda)
    {
        var translator = new Translator(lambda);
        var body = translator.Visit(lambda.Body);
        return new(
            string.Join(", ", lambda.Parameters.Select(translator.Visit)), body,
            CodeOf(lambda.ReturnType), translator.definitions, translator.captures, translator.tables,
            translator.risks);
    }

    public static bool IsMath(MethodInfo method) =>
        method.IsStatic && method.DeclaringType is { } type &&
        (type == typeof(Math) || type == typeof(MathF) || type.IsPrimitive);

    private string Visit(Expression node)
    {
        var text = node switch
        {
            ParameterExpression parameter => $"p{lambda.Parameters.IndexOf(parameter)}",
            ConstantExpression { Value: { } value } => Literal(value),
            _ when Reader(node) is { } read => Capture(node, read),
            UnaryExpression unary => Unary(unary),
            BinaryExpression { NodeType: ExpressionType.ArrayIndex } lookup
                when Reader(lookup.Left) is { } table => Lookup(lookup, () => (Array)table()!),
            BinaryExpression binary => Binary(binary),
            ConditionalExpression c => $"({Visit(c.Test)} ? {Visit(c.IfTrue)} : {Visit(c.IfFalse)})",
            MethodCallExpression call => Method(call),
            MemberExpression member => throw Refusal(Name(member.Member), node),
            _ => throw Refusal(node.NodeType.ToString(), node),
        };
        _ = NameOf(node.Type);
        return text;
    }

    /// <summary>For a constant, or a chain of fields and properties that starts outside.</summary>
    private static Func<object?>? Reader(Expression? node) => node switch
    {
        null => () => null,
        ConstantExpression constant => () => constant.Value,
        MemberExpression member when Reader(member.Expression) is { } owner => () =>
            member.Member is FieldInfo field
                ? field.GetValue(owner())
                : ((PropertyInfo)member.Member).GetValue(owner()),
        UnaryExpression { NodeType: ExpressionType.ArrayLength } length
            when Reader(length.Operand) is { } array => () => ((Array)array()!).Length,
        _ => null,
    };

    private string Capture(Expression node, Func<object?> read)
    {
        var identity = IdentityOf(node);
        if (captureNames.TryAdd(identity, $"c{captures.Count}")) captures.Add(read!);
        return captureNames[identity];
    }

    /// <summary>Equal for two uses of one variable. Its name would not do: two closures may share it.</summary>
    private static object IdentityOf(Expression node) =>
        node is MemberExpression { Expression: ConstantExpression owner } member ? (owner.Value, member.Member) : node;

    private static string Literal(object value) =>
        FromBits(value.GetType(), $"0x{ToNumber(value).Bits:X}UL");

    private static string FromBits(Type type, string bits) =>
        type == typeof(float) ? $"as_float((uint){bits})"
        : type == typeof(double) ? $"as_double({bits})"
        : $"(({NameOf(type)}){bits})";

    private static bool IsSigned(Type type) =>
        type == typeof(int) || type == typeof(long) || type == typeof(short) || type == typeof(sbyte);

    /// <summary>Signed overflow is undefined in C, and wraps in C#.</summary>
    private static string Wrapping(Type type, string left, string op, string right) =>
        IsSigned(type)
            ? $"(({NameOf(type)})((u{NameOf(type)}){left} {op} (u{NameOf(type)}){right}))"
            : $"({left} {op} {right})";

    private string Unary(UnaryExpression node)
    {
        var (operand, type) = (Visit(node.Operand), node.Type);
        switch (node.NodeType)
        {
            case ExpressionType.UnaryPlus: return operand;
            case ExpressionType.Negate when IsFloating(type): return $"(-{operand})";
            case ExpressionType.Negate: return Wrapping(type, "0", "-", operand);
            case ExpressionType.Not when type == typeof(bool): return $"(!{operand})";
            case ExpressionType.Not or ExpressionType.OnesComplement: return $"(~{operand})";
            case ExpressionType.Convert when IsFloating(node.Operand.Type) && !IsFloating(type):
                // Saturates, and then types narrower than int drop its upper bits.
                var wide = CodeOf(type) < Native.Type.I32 ? "int" : NameOf(type);
                return $"(({NameOf(type)})convert_{wide}_sat({operand}))";
            case ExpressionType.Convert: return $"(({NameOf(type)}){operand})";
            default: throw Refusal(node.NodeType.ToString(), node);
        }
    }

    private string Binary(BinaryExpression node)
    {
        if (!Operators.TryGetValue(node.NodeType, out var op)) throw Refusal(node.NodeType.ToString(), node);
        var (left, right, type) = (Visit(node.Left), Visit(node.Right), node.Left.Type);
        if (IsFloating(type)) return op == "%" ? $"fmod({left}, {right})" : $"({left} {op} {right})";
        if (op is "+" or "-" or "*" or "<<") return Wrapping(type, left, op, right);
        if (op is not ("/" or "%")) return $"({left} {op} {right})";

        var divisor = Reader(node.Right);
        risks.Add(() => divisor is null || ToNumber(divisor()!).Bits is 0 or ulong.MaxValue);
        var overflows = IsSigned(type) ? $"a == {Least(type)} && b == -1" : "false";
        return Helper(op == "/" ? "divide" : "modulo", type, [left, right], $"""
            if (b == 0) return *fault = {(int)Fault.DivisionByZero};
            if ({overflows}) return *fault = {(int)Fault.Overflow};
            return a {op} b;
            """);
    }

    /// <summary>An element of a captured array. The engine keeps a wrong index inside it.</summary>
    private string Lookup(BinaryExpression node, Func<Array> table)
    {
        var (index, length) = (Visit(node.Right), Visit(Expression.ArrayLength(node.Left)));
        var isByte = node.Right is UnaryExpression { NodeType: ExpressionType.Convert } widened &&
                     widened.Operand.Type == typeof(byte);
        risks.Add(() => !isByte || table().Length <= byte.MaxValue);
        var (type, standIn) = (CodeOf(node.Type), Array.CreateInstance(node.Type, 1));
        // The engine takes no empty table.
        tables.Add(call => call.Lend(table() is { Length: > 0 } elements ? elements : standIn, type));
        var checkedIndex = Helper("index", typeof(int), [index, length],
            $"if (a < 0 || a >= b) *fault = {(int)Fault.IndexOutOfRange};\nreturn a;");
        return $"t{tables.Count - 1}[{checkedIndex}]";
    }

    private string Method(MethodCallExpression node)
    {
        var (name, type) = (node.Method.Name, node.Arguments.FirstOrDefault()?.Type);
        if (!IsMath(node.Method) || type is null || node.Arguments.Any(other => other.Type != type))
        {
            throw Refusal(Name(node.Method), node);
        }
        string[] arguments = [.. node.Arguments.Select(argument => $"({NameOf(type)}){Visit(argument)}")];
        if (IsFloating(type) && Functions.TryGetValue((name, arguments.Length), out var function))
        {
            return $"{function}({string.Join(", ", arguments)})";
        }
        if (name is "Min" or "Max")
        {
            // A NaN wins, and -0 is less than +0.
            var (op, zero) = name == "Min" ? ("<", "a") : (">", "b");
            var also = IsFloating(type) ? $" || isnan(a) || (a == b && signbit({zero}))" : "";
            return Helper(name, type, arguments, $"return a {op} b{also} ? a : b;");
        }
        if (name != "Abs" || !IsSigned(type)) throw Refusal(Name(node.Method), node);
        risks.Add(() => true);
        return Helper(name, type, arguments,
            $"if (a == {Least(type)}) *fault = {(int)Fault.Overflow};\nreturn abs(a);");
    }

    /// <summary>Defines a function of a, or of a and b, and gives a call of it.</summary>
    private string Helper(string name, Type type, string[] arguments, string body)
    {
        var (scalar, id) = (NameOf(type), $"dotnet_{name}_{NameOf(type)}");
        var parameters = string.Concat(arguments.Select((_, k) => $"{scalar} {"ab"[k]}, "));
        definitions += $"#ifndef {id}_defined\n#define {id}_defined\n" +
                       $"{scalar} {id}({parameters}int* fault) {{\n{body}\n}}\n#endif\n";
        return $"{id}({string.Join(", ", arguments)}, &fault)";
    }

    private static string Least(Type type) => Literal(type.GetField("MinValue")!.GetValue(null)!);

    private static string Name(MemberInfo member) => $"{member.DeclaringType?.Name}.{member.Name}";

    private NotSupportedException Refusal(string what, Expression node) => new(
        $"Tandem cannot translate {what}, which is {node} in {lambda}. Use unchecked arithmetic, " +
        "comparisons, Math functions, and captured numbers and arrays, or write a kernel.");
}
