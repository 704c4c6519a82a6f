#!/usr/bin/env bash
# Runs the core tests and the C tests on the wheel that wheel.sh built:  test.sh aarch64 | windows
set -euo pipefail
source platforms/target.sh

case $target in
    aarch64)
        run=qemu-aarch64 python=("$python_home/bin/emulated") library=$packages/cmlr/lib/libcmlr.so
        export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu LD_LIBRARY_PATH=$packages/cmlr/lib
        export QEMU_CPU=neoverse-n1 # the default has SVE, which is emulated ten times as slowly
        # Python takes this script for its own executable, so its children are emulated too.
        printf '#!/bin/sh\nexec %s -0 "$0" "%s" "$@"\n' $run "$python_home/bin/python3.11" \
            >"${python[0]}"
        chmod +x "${python[0]}"
        ;;
    windows)
        run=wine python=(wine "$python_home/python.exe") library=$packages/cmlr/lib/libcmlr.dll.a
        export WINEPREFIX=$home/wine WINEDEBUG=-all WINEPATH=$packages/cmlr/lib
        export WINEDLLOVERRIDES=ucrtbase=n,b # Wine's own lacks functions that NumPy calls
        ;;
esac

rm -rf "$packages"/cmlr* "$home/tests"
install_for_target dist/*"$tag"*.whl pytest pytest-xdist colorama pandas tzdata
cp -r tests pyproject.toml "$home"
cd "$home"

for linked in "$library" "$packages/cmlr/lib/libcmlr.a"; do
    "$zig" cc -target "$triple" -O2 -I"$packages/cmlr/include" tests/c/test_*.c "$linked" \
        -o test.exe
    $run ./test.exe tests/saved/format-1.cmlr scratch.cmlr
done
# Under Wine, Python can take pipes for its standard streams, but not files.
: | "${python[@]}" -m pytest -q --numprocesses 2 \
    tests/test_{equations,optimum,penalties,model,model_file,records,saved,scoring,narrow}.py 2>&1 | cat
