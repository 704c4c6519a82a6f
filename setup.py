"""Builds the C core and the Cython extensions. The metadata is in pyproject.toml."""

import os
import sys
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup


def files(*patterns: str) -> list[str]:
    return sorted(path.as_posix() for pattern in patterns for path in Path().glob(pattern))


if sys.platform == "win32":
    FLAGS, STRICT, MATHS = ["/O2"], ["/WX"], []
else:
    FLAGS = ["-O3", "-g0", "-ffp-contract=fast", "-fno-math-errno", "-fvisibility=hidden"]
    STRICT, MATHS = ["-Wall", "-Werror"], ["m"]
if os.environ.get("CMLR_WERROR"):
    FLAGS += STRICT

CORE = {"sources": files("src/*/**/*.c"), "cflags": FLAGS, "obj_deps": {"": files("src/**/*.h")}}

EXTENSIONS = [
    Extension(
        source.removesuffix(".pyx").replace("/", "."),
        [source],
        include_dirs=["src", "src/include", numpy.get_include()],
        depends=files("src/*/**/*.[ch]"),
        libraries=MATHS,
        extra_compile_args=FLAGS,
        define_macros=[
            ("Py_LIMITED_API", "0x030B0000"),
            ("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION"),
        ],
        py_limited_api=True,
    )
    for source in files("cmlr/**/*.pyx")
]

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
    "auto_pickle": False,
}

setup(
    libraries=[("cmlr_core", CORE)],
    ext_modules=cythonize(EXTENSIONS, compiler_directives=DIRECTIVES, build_dir="build/cython"),
    options={"bdist_wheel": {"py_limited_api": "cp311"}, "build_ext": {"parallel": os.cpu_count()}},
)
