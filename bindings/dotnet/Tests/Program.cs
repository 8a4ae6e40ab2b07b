// Runs each public method of the classes named *Tests. A test framework would need a package source.
using System.Reflection;

var tests = Assembly.GetExecutingAssembly().GetTypes()
    .Where(type => type.Name.EndsWith("Tests"))
    .SelectMany(type => type.GetMethods(BindingFlags.Public | BindingFlags.Static))
    .ToArray();
var failures = 0;
foreach (var test in tests)
{
    try
    {
        await (test.Invoke(null, BindingFlags.DoNotWrapExceptions, null, null, null) as Task ?? Task.CompletedTask);
    }
    catch (Exception error)
    {
        failures++;
        Console.WriteLine($"{test.Name} failed: {error}");
    }
}
Console.WriteLine($"{tests.Length - failures} of {tests.Length} tests passed.");
return failures == 0 && tests.Length > 0 ? 0 : 1;
