"""docs/api.md leaves out no public header, and no public name of those that it describes."""

import re
from pathlib import Path

import pytest
from pages import ROOT

REFERENCE = (ROOT / "docs/api.md").read_text("utf-8")
HEADERS = sorted(
    header for part in ("engine", "platform") for header in ROOT.glob(f"{part}/**/tandem/**/*.hpp")
)
DESCRIBED, _, ELSEWHERE = REFERENCE.partition("\n## Other headers\n")

KEYWORDS = re.compile(
    r"auto|bool|char|class|concept|const|constexpr|default|delete|double|enum|explicit|false"
    r"|float|friend|inline|int|noexcept|nullptr|operator|override|public|static|static_assert"
    r"|struct|TANDEM_API|true|unsigned|using|virtual|void|_\w+|[A-Z]"
)
# What holds no public name, in the order of its removal. It relies on clang-format's layout.
NOT_PUBLIC = [
    r"^namespace detail \{.*?// namespace detail|^(class|struct) \w+;",
    r"//[^\n]*|^#[^\n]*|\[\[\w+\]\] |namespace \w+",
    r"^ (private|protected):.*?(?=^\};)",
    r"template <[^\n]*>|\b(std|detail|runtime|memory)(::\w+)+",
    r"(?<=\))\s+: \w+\([^{]*",
]


def public_names(header: Path) -> set[str]:
    text = header.read_text("utf-8")
    for pattern in NOT_PUBLIC:
        text = re.sub(pattern, "", text, flags=re.MULTILINE | re.DOTALL)
    while "(" in text:  # Each list of parameters becomes an @, which then marks a body.
        text = re.sub(r"\([^()]*\)", "@", text)
    text = re.sub(r"(?ms)^( *)(\S[^\n]*)@[^\n]*\{\n.*?^\1\}", r"\2", text)
    text = re.sub(r"@(?!>).*", "", text)
    return {name for name in re.findall(r"\b[A-Za-z_]\w*", text) if not KEYWORDS.fullmatch(name)}


def test_names_are_told_from_parameters_bodies_and_private_parts() -> None:
    names = public_names(ROOT / "engine/include/tandem/array.hpp")
    assert names >= {"Array", "View", "overwrite", "Access", "settle", "value_type"}
    assert names.isdisjoint({"first", "element_size", "loan_", "copy_n", "HostRange"})


@pytest.mark.parametrize("header", HEADERS, ids=lambda header: header.name)
def test_the_reference_has_the_header_and_its_names(header: Path) -> None:
    if f"`{header.name}`" in ELSEWHERE:
        return
    named = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]*)`", DESCRIBED))))
    assert f"{header.name}`" in DESCRIBED
    assert public_names(header) - named == set(), "Add these to docs/api.md."
