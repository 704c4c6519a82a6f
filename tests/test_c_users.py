"""The examples for C, C++ and Cython, built against the installed package as a user would."""

import ctypes
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose

import cmlr

TESTS = Path(__file__).parent
EXAMPLES, SAVED = TESTS.parent / "examples", TESTS / "saved" / "format-1.cmlr"


def run(*command, **options):
    if not shutil.which(command[0]) and not os.environ.get("CI"):
        pytest.skip(f"needs {command[0]}")
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def config(*flags):
    return run(sys.executable, "-m", "cmlr", "config", *flags).strip()


@pytest.mark.parametrize("finder", ["cmlr", "pkg-config"])
def test_c(finder, tmp_path):
    flags = config("--cflags", "--libs")
    if finder == "pkg-config":
        env = os.environ | {"PKG_CONFIG_PATH": config("--pkgconfigdir")}
        flags = run("pkg-config", "--cflags", "--libs", f"cmlr = {cmlr.__version__}", env=env)
    strict = "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"
    run("cc", *strict, EXAMPLES / "c" / "score.c", *shlex.split(flags), "-o", tmp_path / "score")
    lines = run(tmp_path / "score", SAVED, "colour=green", "size=2").splitlines()
    model = cmlr.load(SAVED)
    proba = model.predict_proba([[2, 0, 1, 0]])[0]
    assert lines == [f"{label}\t{p:.6f}" for label, p in zip(model.classes, proba, strict=True)]


@pytest.mark.parametrize("n_vectors", [1, 5, 5000])
def test_c_records_with_more_fields_than_a_batch(n_vectors, tmp_path):
    class Field(ctypes.Structure):
        _fields_ = (
            ("name", ctypes.c_char_p),
            ("level", ctypes.c_char_p),
            ("number", ctypes.c_double),
        )

    rng, names = np.random.default_rng(0), [f"x{j}" for j in range(600)]
    coef, intercept, x = (rng.normal(size=shape) for shape in [(n_vectors, 602), n_vectors, 600])
    options = {"columns": [*names, "c"], "categories": {"c": ["a", "b"]}}
    library = ctypes.CDLL(next(Path(cmlr.__file__).parent.glob("lib/*cmlr.[sd]*")))
    statuses = []
    for unseen, level in ("error", b"b"), ("ignore", b"new"), ("error", b"new"):
        data, handle = (
            cmlr.Model(coef, intercept, unseen=unseen, **options).to_bytes(),
            ctypes.c_void_p(),
        )
        assert not library.cmlr_model_load_memory(
            data, ctypes.c_size_t(len(data)), ctypes.byref(handle)
        )
        fields = [
            Field(b"c", level),
            *(Field(names[j].encode(), None, x[j]) for j in rng.permutation(600)),
        ]
        proba = (ctypes.c_double * max(n_vectors, 2))()
        counts = ctypes.c_size_t(601), proba, ctypes.c_size_t(len(proba))
        statuses.append(library.cmlr_predict_proba_record(handle, (Field * 601)(*fields), *counts))
        library.cmlr_model_free(handle)
        if not statuses[-1]:
            scores = reference.scores(coef, intercept, np.array([[*x, 0, level == b"b"]]))
            assert_allclose(proba, reference.softmax(scores, axis=1)[0], 1e-10)
    assert statuses == [0, 0, 18]  # CMLR_UNSEEN_LEVEL


def test_cpp_with_cmake(tmp_path):
    run("cmake", "-S", EXAMPLES / "cpp", "-B", tmp_path, f"-Dcmlr_DIR={config('--cmakedir')}")
    run("cmake", "--build", tmp_path)
    labels = run(tmp_path / "label", SAVED, input="2 0 1 0\n-9 1 0 0\n").split()
    assert labels == cmlr.load(SAVED).predict([[2, 0, 1, 0], [-9, 1, 0, 0]]).tolist()


def test_cython(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES / "cython", tmp_path, dirs_exist_ok=True)
    run(
        sys.executable,
        "setup.py",
        "build_ext",
        "--inplace",
        cwd=tmp_path,
        env=os.environ | {"CFLAGS": "-O0"},
    )
    monkeypatch.syspath_prepend(tmp_path)
    import scoring

    (X, y), model = reference.table(d=4, raw=False), cmlr.load(SAVED)
    assert_allclose(scoring.predict_proba(bytes(SAVED), X), model.predict_proba(X))
    value, slope = scoring.likelihood_and_gradient(model.coef, X, y.astype(np.int32))
    t = reference.targets(y)
    assert value == pytest.approx(-reference.objective(model.coef, 0, X, t, np.inf))
    assert_allclose(slope, -reference.residual(model.coef, 0, X, t).T @ X)
    with pytest.raises(ValueError, match="out of its range"):
        scoring.likelihood_and_gradient(model.coef, X, y.astype(np.int32) + 1)
