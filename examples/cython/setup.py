"""python setup.py build_ext --inplace"""

from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

import cmlr

extension = Extension("scoring", ["scoring.pyx"], include_dirs=[cmlr.get_include()])
# An editable install is not on sys.path, where Cython would look for capi.pxd.
setup(ext_modules=cythonize(extension, include_path=[str(Path(cmlr.__file__).parents[1])]))
