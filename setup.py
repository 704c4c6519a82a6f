"""Builds the C core, the Cython extensions and libcmlr. The metadata is in pyproject.toml."""

import os
import re
import shlex
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.modified import newer_group


def files(*patterns: str) -> list[str]:
    return sorted(path.as_posix() for pattern in patterns for path in Path().glob(pattern))


CROSS_PLATFORM = os.environ.get("CMLR_PLATFORM")  # a wheel's tag, from platforms/wheel.sh
PLATFORM = CROSS_PLATFORM or sysconfig.get_platform()
IS_MSVC = sysconfig.get_platform().startswith("win")
IS_MINGW = PLATFORM.startswith("win") and not IS_MSVC
IS_ABI3 = not sysconfig.get_config_var("Py_GIL_DISABLED")  # free-threaded Python has no such ABI

if IS_MSVC:
    FLAGS, STRICT, LIBRARIES = ["/O2"], ["/WX"], ["cmlr_core"]
else:
    FLAGS = ["-O3", "-g0", "-ffp-contract=fast", "-fno-math-errno", "-fvisibility=hidden"]
    FLAGS += ["-fno-wrapv"]  # Python's own -fwrapv makes some kernels take half as long again
    STRICT, LIBRARIES = ["-Wall", "-Werror"], ["cmlr_core", "m"]
if os.environ.get("CMLR_WERROR"):
    FLAGS += STRICT
FLAGS += os.environ.get("CMLR_CFLAGS", "").split()  # CFLAGS would come first, and so lose

MACROS = [("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")]
if IS_ABI3:
    MACROS += [("Py_LIMITED_API", "0x030B0000")]

CORE = files("src/*/**/*.[ch]")

EXTENSIONS = [
    Extension(
        source.removesuffix(".pyx").replace("/", "."),
        [source],
        include_dirs=["src", "src/include", numpy.get_include()],
        depends=CORE,
        libraries=LIBRARIES,
        extra_compile_args=FLAGS,
        define_macros=MACROS,
        py_limited_api=IS_ABI3,
    )
    for source in files("cmlr/**/*.pyx")
]

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
    "cpow": True,
    "auto_pickle": False,
}

SHIPPED = {
    "src/include/cmlr.h": "include",
    "src/include/cmlr.hpp": "include",
    "src/packaging/cmlr.pc": "lib/pkgconfig",
    "src/packaging/cmlr-config.cmake": "lib/cmake/cmlr",
    "src/packaging/cmlr-config-version.cmake": "lib/cmake/cmlr",
}
STATIC_LIBRARY = "cmlr_static.lib" if IS_MSVC else "libcmlr.a"


def shared_library(folder: Path) -> tuple[Path, list[str]]:
    """Its path, and the flags that link it."""
    if PLATFORM.startswith("win"):
        flag = "/IMPLIB:" if IS_MSVC else "-Wl,--out-implib,"
        return folder / "cmlr.dll", [f"{flag}{folder / 'cmlr.lib'}"]
    if PLATFORM.startswith("macosx"):
        return folder / "libcmlr.dylib", ["-dynamiclib", "-install_name", "@rpath/libcmlr.dylib"]
    return folder / "libcmlr.so", ["-Wl,-soname,libcmlr.so"]


class BuildWithLibrary(build_ext):
    """Builds the C core for the extensions, and ships it as libcmlr with what finds it."""

    def get_ext_filename(self, fullname: str) -> str:
        if IS_MINGW:
            return f"{fullname.replace('.', '/')}.pyd"
        return super().get_ext_filename(fullname)

    def compile_c(self, pattern: str, folder: str, *macros: tuple[str, None]) -> list[str]:
        def compile_one(source: str) -> str:
            return self.compiler.compile([source], folder, list(macros), extra_postargs=FLAGS)[0]

        # setuptools would take a library's files in turn.
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(compile_one, files(pattern)))

    def translate_cython(self) -> None:
        """Only now, since an sdist and the metadata need no C."""
        options = {"build_dir": "build/cython", "nthreads": os.cpu_count()}
        translated = cythonize(self.extensions, compiler_directives=DIRECTIVES, **options)
        for extension, in_c in zip(self.extensions, translated, strict=True):
            extension.sources, extension.depends = in_c.sources, in_c.depends

    def build_extensions(self) -> None:
        self.translate_cython()
        if not IS_MSVC:  # Python's own run path means nothing elsewhere
            command = re.sub(r" -Wl,-rpath(,|=| -Wl,)\S+", "", shlex.join(self.compiler.linker_so))
            self.compiler.linker_so = shlex.split(command)
        core = self.compiler.library_filename("cmlr_core", output_dir=self.build_temp)
        if self.force or newer_group(CORE, core):
            objects = self.compile_c("src/*/**/*.c", self.build_temp)
            Path(core).unlink(missing_ok=True)
            self.compiler.create_static_lib(objects, "cmlr_core", self.build_temp)
        self.compiler.add_library_dir(self.build_temp)
        super().build_extensions()
        self.ship_library(core)

    def ship_library(self, core: str) -> None:
        self.library_folder = Path(self.build_lib, "cmlr")
        for source, folder in SHIPPED.items():
            (self.library_folder / folder).mkdir(parents=True, exist_ok=True)
            self.copy_file(source, str(self.library_folder / folder))
        # Only this copy exports the API, so a host's own libcmlr never mixes with an extension's.
        objects = self.compile_c(
            "src/model/*.c", f"{self.build_temp}/shared", ("CMLR_EXPORTS", None)
        )
        if PLATFORM.startswith("macosx"):
            self.compiler.linker_so = [arg for arg in self.compiler.linker_so if arg != "-bundle"]
        library, link_flags = shared_library(self.library_folder / "lib")
        library.unlink(missing_ok=True)
        self.compiler.link_shared_object(
            objects, str(library), libraries=LIBRARIES, extra_postargs=link_flags
        )
        self.copy_file(core, str(library.with_name(STATIC_LIBRARY)))
        if IS_MINGW:  # or its -lcmlr would find the static library first
            self.copy_file(
                str(library.with_suffix(".lib")), str(library.with_name("libcmlr.dll.a"))
            )

    def copy_extensions_to_source(self) -> None:
        super().copy_extensions_to_source()
        for folder in "include", "lib":
            self.copy_tree(str(self.library_folder / folder), f"cmlr/{folder}")


if __name__ == "__main__":  # Cython's worker processes may import this file
    setup(
        cmdclass={"build_ext": BuildWithLibrary},
        ext_modules=EXTENSIONS,
        options={
            "bdist_wheel": {"py_limited_api": IS_ABI3 and "cp311", "plat_name": CROSS_PLATFORM},
            "build_ext": {"parallel": os.cpu_count()},
        },
    )
