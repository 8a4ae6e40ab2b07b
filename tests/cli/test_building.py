"""Sources from reading to building. `Tandem.run` also asserts that nothing reaches stderr."""

import shlex
from pathlib import Path

import numpy as np
import pytest

# The analysis does not know this attribute, so a source that has it is built unchanged.
UNREADABLE = "typedef int wide __attribute__((vector_size(16)));\n"


def result_of(tandem, source, options="", path="k.cl"):
    Path(path).write_text(source)
    return tandem.run(f"run {shlex.quote(path)} --global 1 b=zeros:1 {options}", "b")[0][0]


def storing(value):
    return f"kernel void k(global int* b) {{ b[0] = {value}; }}\n"


def test_wrong_guesses_at_the_compilers_macros_are_corrected_in_silence(tandem):
    condition = "ULONG_MAX > 0xffffffff && LONG_MIN < 0 && __SIZE_MAX__ > 0xffffffff"
    source = f"#ifdef UCHAR_MAX\n#if {condition}\n{storing(1)}#endif\n#else\n#error no\n#endif\n"
    assert result_of(tandem, source) == 1
    assert "analysed" not in tandem.reports()[-1]["reason"]


@pytest.mark.parametrize("options", ["", "--build-options=-Werror"])
def test_expanding_a_macro_adds_no_warning(tandem, options):
    body = "if (SAME(b[0], 0)) b[0] = 3;"
    source = f"#define SAME(a, b) ((a) == (b))\nkernel void k(global int* b) {{ {body} }}"
    assert result_of(tandem, source, options) == 3


def test_werror_holds_for_the_sources_own_warnings(tandem):
    Path("k.cl").write_text("#warning unfinished\n" + storing(1))
    tandem.fails("run k.cl --global 1 b=zeros:1 --build-options=-Werror", "unfinished")


@pytest.mark.parametrize("folder", ["my kernels", 'it\'s "é"\t$x\\'])
@pytest.mark.parametrize("prefix", ["", UNREADABLE])
def test_includes_and_macros_survive_odd_characters(tandem, folder, prefix):
    Path(folder, "more").mkdir(parents=True)
    Path(folder, "a.h").write_text("#include <b.h>\n")
    Path(folder, "more/b.h").write_text("#define B 40\n")
    options = f"-I {shlex.quote(folder + '/more')} -D 'C=1 + 1'"
    source = prefix + '#include "a.h"\n' + storing("B + C")
    assert result_of(tandem, source, options, f"{folder}/k.cl") == 42


def test_an_error_after_an_include_has_its_own_line(tandem):
    Path("a b").mkdir()
    Path("a b/a.h").write_text("\n\n#define A 1\n")
    Path("a b/k.cl").write_text('#include "a.h"\n' + storing("A + oops"))
    tandem.fails("run 'a b/k.cl' --global 1 b=zeros:1", "<source>:2:", "oops")


def test_recursion_never_reaches_the_driver(tandem):
    Path("k.cl").write_text("int f(int x) { return x ? f(x - 1) : 0; }\n" + storing("f(b[0])"))
    tandem.fails("run k.cl --global 1 b=zeros:1", "recursion", "f -> f")


def test_booleans_that_the_kernel_turns_into_numbers_are_saved_as_numbers(tandem):
    Path("k.cl").write_text("kernel void k(global char* b) { b[0] -= 4; }")
    (saved,) = tandem.run("run k.cl --global 1", "b", b=np.ones(2, bool))
    assert saved.tolist() == [-3, 1]
