using System.Linq.Expressions;

namespace Tandem;

/// <summary>
/// An accumulator's update, taken apart as <c>total op term</c>. Only that shape is known to give
/// the sequential answer when the elements are combined in parts.
/// </summary>
/// <param name="Identity">Null if the seed itself may be combined in any number of times.</param>
internal sealed record Fold<T>(Expression Term, Expression<Func<T, T, T>> Combine, object? Identity)
{
    public static Fold<T> Of(LambdaExpression update)
    {
        var total = update.Parameters[0];
        var (a, b) = (Expression.Parameter(typeof(T)), Expression.Parameter(typeof(T)));
        (Expression[] Operands, Expression? Combine, int? Identity) parts = update.Body switch
        {
            BinaryExpression { NodeType: ExpressionType.Add or ExpressionType.ExclusiveOr } op =>
                ([op.Left, op.Right], Expression.MakeBinary(op.NodeType, a, b), 0),
            BinaryExpression { NodeType: ExpressionType.Multiply } op =>
                ([op.Left, op.Right], Expression.Multiply(a, b), 1),
            BinaryExpression { NodeType: ExpressionType.And or ExpressionType.Or } op =>
                ([op.Left, op.Right], Expression.MakeBinary(op.NodeType, a, b), null),
            MethodCallExpression { Method.Name: "Min" or "Max" } op when Translator.IsMath(op.Method) =>
                ([.. op.Arguments], Expression.Call(op.Method, a, b), null),
            _ => ([], null, null),
        };
        var terms = parts.Operands.Where(operand => operand != total).ToArray();
        // A substitution that changes nothing shows that the term does not use the total.
        if (terms is not [var term] || new Substitution(total, a).Visit(term) != term)
        {
            throw new NotSupportedException(
                $"Tandem cannot translate Aggregate with {update}, which may depend on the order. " +
                $"Write it as '{total} op (term)', with + * & | ^, Math.Min or Math.Max, or call Reduce.");
        }
        var identity = parts.Identity is null ? null : Convert.ChangeType(parts.Identity, typeof(T));
        return new(term, Expression.Lambda<Func<T, T, T>>(parts.Combine!, a, b), identity);
    }
}

internal sealed class Substitution(ParameterExpression from, Expression to) : ExpressionVisitor
{
    protected override Expression VisitParameter(ParameterExpression node) => node == from ? to : node;
}
