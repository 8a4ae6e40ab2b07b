"""Compiles OpenCL C with Intel's and AMD's real GPU compilers, which need no GPU."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROCM_LIBRARIES = "/usr/lib/x86_64-linux-gnu/amdgcn/bitcode"


@dataclass(frozen=True)
class Code:
    """What a compiler made of one kernel."""

    instructions: int
    spilled_bytes: int


def run(command: list[str], environment: dict[str, str] | None = None) -> str:
    """Returns what the compiler prints."""
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def compile_for_intel(chip: str, source: Path, options: str) -> dict[str, Code]:
    """A kernel that is compiled twice, to spill less, is judged by the try that is kept."""
    with tempfile.TemporaryDirectory() as folder:
        dumping = {"IGC_ShaderDumpEnable": "1", "IGC_DumpToCustomDir": folder}
        command = ["ocloc", "compile", "-q", "-file", str(source), "-device", chip]
        run([*command, "-options", options, "-out_dir", folder], os.environ | dumping)
        kernels = {}
        for listing in sorted(Path(folder).glob("*.asm"), key=os.path.getmtime):
            text = listing.read_text()
            spill = re.search(r"^//\.spill size (\d+)", text, re.MULTILINE)
            kernels[text.split(maxsplit=2)[1]] = Code(
                len(re.findall(r"^[ (].*\w", text, re.MULTILINE)), int(spill[1]) if spill else 0
            )
        return kernels


def compile_for_amd(chip: str, source: Path, options: str) -> dict[str, Code]:
    """Whatever a kernel keeps in scratch memory counts as spilled."""
    command = ["clang-15", "-x", "cl", "-target", "amdgcn-amd-amdhsa", f"-mcpu={chip}", "-O3", "-S"]
    command += [f"--rocm-device-lib-path={ROCM_LIBRARIES}", *options.split()]
    listing = run([*command, "-o", "-", str(source)])
    function = r"^(\w+): +; @\1\n(.*?)^\.Lfunc_end.*?^; (\w+) info:.*?ScratchSize: (\d+)"
    return {
        name: Code(len(re.findall(r"^\t[a-z]", body, re.MULTILINE)), int(scratch))
        for name, body, kind, scratch in re.findall(function, listing, re.MULTILINE | re.DOTALL)
        if kind == "Kernel"
    }
