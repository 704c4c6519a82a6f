"""The public surface, against the pinned lists in saved/. Lines may be added to those, not lost."""

import inspect
import re
import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path

import pytest
from sklearn.base import BaseEstimator

import cmlr
from cmlr import capi
from cmlr._cli.main import COMMANDS

SAVED = Path(__file__).parent / "saved"
HEADER = Path(cmlr.get_include(), "cmlr.h")


def pinned(name):
    return (SAVED / f"interface-{name}.txt").read_text().splitlines()


def described(name, value):
    if not callable(value):
        return name
    signature = inspect.signature(value)
    plain = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    return f"{name}{inspect.Signature(plain)}"


def python_surface(module):
    for name in sorted(module.__all__):
        value = getattr(module, name)
        is_made_by_cmlr_alone = name in ("Path", "Result")
        yield name if is_made_by_cmlr_alone else described(name, value)
        for member in dir(value) if inspect.isclass(value) else ():
            is_sklearns = hasattr(BaseEstimator, member) or member.endswith("_request")
            if member.startswith("_") or is_sklearns or member in ("count", "index"):
                continue
            yield described(f"{name}.{member}", getattr(value, member))


def c_surface():
    code = re.sub(r"/\*.*?\*/", "", HEADER.read_text(), flags=re.DOTALL)
    parts = r"^CMLR_API [^;]+|^typedef struct \{[^}]+\}[^;]+|CMLR_\w+ = \d+|CMLR_ABI_VERSION \d+"
    return [" ".join(part.split()) for part in re.findall(parts, code, re.MULTILINE)]


def command_surface():
    for name, command in COMMANDS.items():
        command.add_arguments(parser := ArgumentParser(add_help=False))
        for action in parser._actions:
            yield f"{name} {' '.join(action.option_strings) or action.dest} = {action.default}"


@pytest.mark.parametrize("name", ["cmlr", "plots", "stats"])
def test_python(name):
    if name == "stats":
        pytest.importorskip("formulaic")
    assert list(python_surface(getattr(cmlr, name, cmlr))) == pinned(name)


def test_command_line():
    assert list(command_surface()) == pinned("commands")


def test_c_header():
    assert c_surface() == pinned("c")


@pytest.mark.skipif(sys.platform != "linux", reason="reads ELF")
def test_c_and_cython_export_the_pinned_symbols_alone():
    functions = set(re.findall(r"(cmlr_\w+)\(", " ".join(pinned("c"))))
    library = HEADER.parents[1] / "lib" / "libcmlr.so"
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    assert {line.split()[-1] for line in symbols.splitlines()} == functions
    assert set(capi.__pyx_capi__) == functions


@pytest.mark.skipif(sys.platform != "linux", reason="reads ELF")
def test_the_library_keeps_its_name_and_needs_only_libc():
    library = HEADER.parents[1] / "lib" / "libcmlr.so"
    entries = subprocess.check_output(["readelf", "--dynamic", library], text=True)
    named = set(re.findall(r"\((NEEDED|SONAME|RPATH|RUNPATH)\).*\[(?!ld-linux)(.*)\]", entries))
    assert named == {("SONAME", "libcmlr.so"), ("NEEDED", "libm.so.6"), ("NEEDED", "libc.so.6")}
