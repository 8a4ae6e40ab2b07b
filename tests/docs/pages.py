"""Reads the project's Markdown."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page: Path, language: str) -> list[str]:
    return [code for tag, code in FENCE.findall(page.read_text("utf-8")) if tag == language]


def prose(page: Path) -> str:
    return FENCE.sub("", page.read_text("utf-8"))
