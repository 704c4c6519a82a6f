#!/usr/bin/env bash
# Builds a wheel in dist, on Linux:  wheel.sh [aarch64 | windows]
set -euo pipefail
source platforms/target.sh

export CC="$zig cc -target $triple" AR="$zig ar" RANLIB="$zig ranlib" CFLAGS=-DNDEBUG
export LDSHARED="$CC -shared -s" CMLR_PLATFORM=$tag

# Another platform needs the headers of its own Python and NumPy.
if [ "$target" != native ]; then
    if [ ! -d "$packages/numpy" ]; then
        micromamba create --quiet --yes --prefix "$python_home" --platform "$conda_platform" \
            --channel conda-forge --no-pyc python=3.11
        install_for_target numpy
    fi
    CC+=" -I$headers -I$packages/numpy/_core/include"
fi
if [ "$target" = windows ]; then
    CC+=" -DMS_WIN64"
    LDSHARED+=" -L$python_home/libs -lpython3 -Wl,--out-implib,$home/unused.lib"
fi

# The wheel is built from the sdist, which shows that the sdist is whole.
rm -rf "$home/dist"
python -m build --outdir "$home/dist"
wheel=("$home"/dist/*.whl)
abi3audit --strict "${wheel[0]}"
mkdir -p dist
rm -f dist/*"$tag"*.whl
cp "$home"/dist/*.tar.gz dist
if [ "$target" = windows ]; then
    cp "${wheel[0]}" dist
else
    auditwheel repair --wheel-dir dist "${wheel[0]}"
fi
