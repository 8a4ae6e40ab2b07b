"""Fails unless each binding named on the command line has a test for its rows of features.txt."""

import re
import sys
from pathlib import Path

BINDINGS = Path(__file__).parent
# Where each binding's tests are, and how the first line of one begins.
TESTS = {
    "c": ("c/tests/*.c", r"static void \w+\(void\)"),
    "python": ("python/tests/test_*.py", r"@pytest|(?:async )?def test_"),
    "java": ("java/src/test/java/tandem/*Test.java", r"@Test"),
    "dotnet": ("dotnet/Tests/*Tests.cs", r"public static (?:void|async Task) \w+\(\)"),
}


def required_features(binding: str) -> set[str]:
    lines = (BINDINGS / "features.txt").read_text().splitlines()
    heading, *rows = (line.split() for line in lines if not line.startswith("#"))
    return {row[0] for row in rows if row[heading.index(binding)] == "x"}


def tested_features(binding: str) -> set[str]:
    files, test = TESTS[binding]
    mark = re.compile(rf"features: ([\w ]+?)(?: \*/)?\n\s*(?:{test})")
    sources = (path.read_text(encoding="utf-8") for path in BINDINGS.glob(files))
    return {name for source in sources for names in mark.findall(source) for name in names.split()}


def main() -> None:
    for binding in sys.argv[1:]:
        if missing := required_features(binding) - tested_features(binding):
            sys.exit(
                f"The {binding} binding has no test for: {', '.join(sorted(missing))}. "
                "Write one under a comment 'features: NAME', as bindings/features.txt says."
            )


if __name__ == "__main__":
    main()
