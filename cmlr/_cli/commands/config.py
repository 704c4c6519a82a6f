"""cmlr config: how to build against libcmlr."""

import shlex
import sys
from argparse import ArgumentParser, Namespace

from ..._locations import LIBRARIES, get_include

HELP = "print what a C or C++ build needs to use libcmlr"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--cflags", action="store_true", help="the compiler's flags")
    parser.add_argument("--libs", action="store_true", help="the linker's flags")
    parser.add_argument(
        "--static", action="store_true", help="the linker's flags for the static library"
    )
    parser.add_argument("--pkgconfigdir", action="store_true", help="for PKG_CONFIG_PATH")
    parser.add_argument("--cmakedir", action="store_true", help="for CMake's cmlr_DIR")


def run(options: Namespace) -> None:
    flags = [f"-I{get_include()}"] if options.cflags else []
    if options.static:
        by_msvc = LIBRARIES / "cmlr_static.lib"
        flags += [str(by_msvc)] if by_msvc.exists() else [str(LIBRARIES / "libcmlr.a"), "-lm"]
    elif options.libs:
        run_path = [] if sys.platform == "win32" else [f"-Wl,-rpath,{LIBRARIES}"]
        flags += [f"-L{LIBRARIES}", *run_path, "-lcmlr"]
    lines = [shlex.join(flags)] if flags else []
    if options.pkgconfigdir:
        lines.append(str(LIBRARIES / "pkgconfig"))
    if options.cmakedir:
        lines.append(str(LIBRARIES / "cmake" / "cmlr"))
    if not lines:
        raise ValueError("Give --cflags, --libs, --static, --pkgconfigdir or --cmakedir.")
    print(*lines, sep="\n")
