// The part of CompareNETObjects that the benchmarks' tests use, written for proctor: a deep
// comparison in which runtime types must match, and collections compare in their order.
namespace KellermanSoftware.CompareNetObjects
{
    using System;
    using System.Collections;
    using System.Linq;
    using System.Reflection;

    public class ComparisonResult
    {
        public bool AreEqual { get; init; }
    }

    public class CompareLogic
    {
        public ComparisonResult Compare(object actual, object expected) =>
            new ComparisonResult { AreEqual = Same(actual, expected) };

        static bool Same(object a, object b)
        {
            if (a == null || b == null) return a == b;
            Type type = a.GetType();
            if (type != b.GetType()) return false;
            if (type.IsPrimitive || type.IsEnum || a is string || a is decimal) return a.Equals(b);
            if (a is IEnumerable items)
            {
                object[] left = items.Cast<object>().ToArray();
                object[] right = ((IEnumerable)b).Cast<object>().ToArray();
                return left.Length == right.Length && left.Zip(right, Same).All(same => same);
            }
            var every = BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic;
            return type.GetFields(every).All(field => Same(field.GetValue(a), field.GetValue(b)));
        }
    }
}
