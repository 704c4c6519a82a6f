# shellcheck shell=bash
# What wheel.sh and test.sh know of a target: aarch64, windows, or by default this machine.

target=${1:-native}
home=$PWD/build/$target
python_home=$home/python

case $target in
    native) triple=$(uname -m)-linux-gnu.2.28 tag=manylinux_2_28_$(uname -m) ;;
    aarch64)
        triple=aarch64-linux-gnu.2.28 tag=manylinux_2_28_aarch64 conda_platform=linux-aarch64
        headers=$python_home/include/python3.11 packages=$python_home/lib/python3.11/site-packages
        ;;
    windows)
        triple=x86_64-windows-gnu tag=win_amd64 conda_platform=win-64
        headers=$python_home/include packages=$python_home/Lib/site-packages
        ;;
    *) echo "The target must be aarch64 or windows, not $target." >&2 && exit 2 ;;
esac

# Zig is Clang together with the headers and libraries of every target, and of each older glibc.
zig="$(python -c 'import ziglang; print(ziglang.__path__[0])')/zig"

install_for_target() {
    local tags=(--platform "$tag")
    [ "$target" = aarch64 ] && tags+=(--platform manylinux2014_aarch64)
    python -m pip install --quiet --no-compile --only-binary :all: --python-version 3.11 \
        "${tags[@]}" --target "$packages" "$@"
}
