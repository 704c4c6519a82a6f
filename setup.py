"""Builds the C core, the Cython extensions and libcmlr. The metadata is in pyproject.toml."""

import os
import sys
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


def files(*patterns: str) -> list[str]:
    return sorted(path.as_posix() for pattern in patterns for path in Path().glob(pattern))


if sys.platform == "win32":
    FLAGS, STRICT, LIBRARIES = ["/O2"], ["/WX"], ["cmlr_core"]
else:
    FLAGS = ["-O3", "-g0", "-ffp-contract=fast", "-fno-math-errno", "-fvisibility=hidden"]
    FLAGS += ["-fno-wrapv"]  # Python's own -fwrapv makes some kernels take half as long again
    STRICT, LIBRARIES = ["-Wall", "-Werror"], ["cmlr_core", "m"]
if os.environ.get("CMLR_WERROR"):
    FLAGS += STRICT

CORE = {"sources": files("src/*/**/*.c"), "cflags": FLAGS, "obj_deps": {"": files("src/**/*.h")}}

EXTENSIONS = [
    Extension(
        source.removesuffix(".pyx").replace("/", "."),
        [source],
        include_dirs=["src", "src/include", numpy.get_include()],
        depends=files("src/*/**/*.[ch]"),
        libraries=LIBRARIES,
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

SHIPPED = {
    "src/include/cmlr.h": "include",
    "src/packaging/cmlr.pc": "lib/pkgconfig",
    "src/packaging/cmlr-config.cmake": "lib/cmake/cmlr",
}
LIBRARY, LINK_FLAGS = {
    "win32": ("cmlr.dll", []),
    "darwin": ("libcmlr.dylib", ["-dynamiclib", "-install_name", "@rpath/libcmlr.dylib"]),
}.get(sys.platform, ("libcmlr.so", ["-Wl,-soname,libcmlr.so"]))


class BuildWithLibrary(build_ext):
    """Also puts libcmlr, with what C builds need to find it, inside the package."""

    def build_extensions(self) -> None:
        super().build_extensions()
        self.library_folder = Path(self.build_lib, "cmlr")
        for source, folder in SHIPPED.items():
            (self.library_folder / folder).mkdir(parents=True, exist_ok=True)
            self.copy_file(source, str(self.library_folder / folder))
        # Only this copy exports the API, so a host's own libcmlr never mixes with an extension's.
        objects = self.compiler.compile(
            files("src/model/*.c"),
            f"{self.build_temp}/libcmlr",
            macros=[("CMLR_EXPORTS", None)],
            extra_postargs=FLAGS,
        )
        if sys.platform == "darwin":
            self.compiler.linker_so = [arg for arg in self.compiler.linker_so if arg != "-bundle"]
        library = self.library_folder / "lib" / LIBRARY
        library.unlink(missing_ok=True)
        self.compiler.link_shared_object(
            objects, str(library), libraries=LIBRARIES, extra_postargs=LINK_FLAGS
        )

    def copy_extensions_to_source(self) -> None:
        super().copy_extensions_to_source()
        for folder in "include", "lib":
            self.copy_tree(str(self.library_folder / folder), f"cmlr/{folder}")


setup(
    cmdclass={"build_ext": BuildWithLibrary},
    libraries=[("cmlr_core", CORE)],
    ext_modules=cythonize(EXTENSIONS, compiler_directives=DIRECTIVES, build_dir="build/cython"),
    options={"bdist_wheel": {"py_limited_api": "cp311"}, "build_ext": {"parallel": os.cpu_count()}},
)
