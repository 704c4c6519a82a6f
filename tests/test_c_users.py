"""The examples for C, C++ and Cython, built against the installed package as a user would."""

import ctypes
import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose
from records_in_c import LIBRARY, Field
from sklearn.linear_model import LogisticRegression

import cmlr

TESTS = Path(__file__).parent
EXAMPLES, SAVED = TESTS.parent / "examples", TESTS / "saved" / "format-1.cmlr"


def run(*command, **options):
    if not shutil.which(command[0]) and not os.environ.get("CI"):
        pytest.skip(f"needs {command[0]}")
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def config(*flags):
    return run(sys.executable, "-m", "cmlr", "config", *flags).strip()


def compile_c(example, flags, folder):
    strict = "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"
    run("cc", *strict, EXAMPLES / "c" / f"{example}.c", *shlex.split(flags), "-o", folder / example)
    return folder / example


@pytest.fixture(scope="module")
def library():
    return ctypes.CDLL(LIBRARY)


def opened(library, model):
    data, handle = model.to_bytes(), ctypes.c_void_p()
    size = ctypes.c_size_t(len(data))
    assert not library.cmlr_model_load_memory(data, size, ctypes.byref(handle))
    return handle


@pytest.mark.parametrize("finder", ["--libs", "--static", "pkg-config"])
def test_c(finder, tmp_path):
    flags = config("--cflags", "--static" if finder == "--static" else "--libs")
    if finder == "pkg-config":
        env = os.environ | {"PKG_CONFIG_PATH": config("--pkgconfigdir")}
        flags = run("pkg-config", "--cflags", "--libs", f"cmlr = {cmlr.__version__}", env=env)
    lines = run(compile_c("score", flags, tmp_path), SAVED, "colour=green", "size=2").splitlines()
    model = cmlr.load(SAVED)
    proba = model.predict_proba([[2, 0, 1, 0]])[0]
    assert lines == [f"{label}\t{p:.6f}" for label, p in zip(model.classes, proba, strict=True)]


@pytest.mark.skipif(sys.platform != "linux", reason="links with -static")
def test_sentences_go_from_a_file_to_a_static_c_program(tmp_path):
    pytest.importorskip("pyarrow")
    rows = ["I want my money back,bill", "the café app crashes,bug", "refund this charge,bill"]
    (tmp_path / "t.csv").write_text("\n".join(["message,topic", *rows, "it froze,bug"]), "utf-8")
    fit = "fit", "t.csv", "--target", "topic", "--text", "message", "-C", "10", "-o", "t.cmlr"
    run(sys.executable, "-m", "cmlr", *fit, cwd=tmp_path)
    program = compile_c("classify", "-static " + config("--cflags", "--static"), tmp_path)
    texts, model = ["A REFUND, please", "CAFÉ crashes"], cmlr.load(tmp_path / "t.cmlr")
    lines = run(program, tmp_path / "t.cmlr", "message", input="\n".join(texts), encoding="utf-8")
    best = model.predict_proba(texts).max(axis=1)
    assert lines.split() == ["bill", f"{best[0]:.6f}", "bug", f"{best[1]:.6f}"]


def test_c_trains_saves_and_scores(tmp_path):
    printed = run(compile_c("train", config("--cflags", "--libs"), tmp_path), tmp_path / "model")
    X = np.array([[0, 0, 1], [1, 1, 1], [4, 0, 1], [5, 1, 1], [0, 4, 1], [1, 5, 1]])
    peer = LogisticRegression(fit_intercept=False, tol=1e-10).fit(X, [0, 0, 1, 1, 2, 2])
    assert_allclose(cmlr.load(tmp_path / "model").coef, peer.coef_, atol=1e-6)
    assert_allclose(
        np.array(printed.split()[-3:], float), peer.predict_proba([[3, 0, 1]])[0], atol=1e-4
    )


@pytest.mark.skipif(sys.platform != "linux", reason="needs links, modes and a limit on file sizes")
def test_c_saves_through_a_link_and_never_spoils_the_old_file(tmp_path):
    train = compile_c("train", config("--cflags", "--libs"), tmp_path)
    model, link = tmp_path / "model", tmp_path / "link"
    model.write_bytes(b"old")
    model.chmod(0o640)
    os.chown(model, owner := os.geteuid() or 1234, -1)  # root keeps another user's file theirs
    link.symlink_to(model)
    with pytest.raises(subprocess.CalledProcessError):
        run("sh", "-c", 'trap "" XFSZ; ulimit -f 0; exec "$0" "$1"', train, link)
    assert model.read_bytes() == b"old"
    run(train, link)
    assert link.is_symlink()
    assert (cmlr.load(model).coef.shape, model.stat().st_mode & 0o777) == ((3, 3), 0o640)
    assert (model.stat().st_uid, set(tmp_path.iterdir())) == (owner, {train, model, link})
    model.unlink()
    run(train, link)
    assert link.is_symlink()
    run(train, longest := tmp_path / ("m" * 255))
    assert longest.read_bytes() == model.read_bytes()


def test_the_fingerprint_follows_columns_and_levels_alone(library):
    def fingerprint(columns, levels, n_classes=2, unseen="error", dtype=float):
        coef = np.ones((n_classes, len(columns) + len(levels) - 1), dtype)
        model = cmlr.Model(coef, columns=columns, categories={"c": levels}, unseen=unseen)
        found = library.cmlr_model_fingerprint(handle := opened(library, model))
        assert library.cmlr_model_ignores_unseen(handle) == (unseen == "ignore")
        library.cmlr_model_free(handle)
        return found

    library.cmlr_model_fingerprint.restype = ctypes.c_uint64
    first = fingerprint(["x", "c"], ["a", "bc"])
    assert first == fingerprint(["x", "c"], ["a", "bc"], 5, "ignore", np.float32)
    others = (["c", "x"], ["a", "bc"]), (["y", "c"], ["a", "bc"]), (["x", "c"], ["ab", "c"])
    assert len({first, *(fingerprint(*other) for other in others)}) == 4


def test_c_gradients_on_many_threads(library):
    X, y = reference.table(n=3000, d=20, n_classes=5, raw=False)
    y, points = y.astype(np.int32), np.random.default_rng(0).normal(size=(16, 5, 20))

    def gradient(W):
        out, counts = np.empty_like(W), map(ctypes.c_size_t, (3000, 20, 5))
        assert not library.cmlr_gradient_f64(
            W.ctypes, X.ctypes, y.ctypes, None, *counts, out.ctypes
        )
        return out

    with ThreadPoolExecutor(4) as pool:
        for W, found in zip(points, pool.map(gradient, points), strict=True):
            assert_allclose(
                found, -reference.residual(W, 0, X, reference.targets(y)).T @ X, atol=1e-9
            )


@pytest.mark.parametrize("n_vectors", [1, 5, 5000])
def test_c_records_with_more_fields_than_a_batch(n_vectors, library):
    rng, names = np.random.default_rng(0), [f"x{j}" for j in range(600)]
    coef, intercept, x = (rng.normal(size=shape) for shape in [(n_vectors, 602), n_vectors, 600])
    options = {"columns": [*names, "c"], "categories": {"c": ["a", "b"]}}
    statuses = []
    for unseen, level in ("error", b"b"), ("ignore", b"new"), ("error", b"new"):
        handle = opened(library, cmlr.Model(coef, intercept, unseen=unseen, **options))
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


@pytest.mark.parametrize("n_classes", [2, 300])  # dense weights, and a list of them
def test_a_c_record_needs_only_the_columns_that_are_used(n_classes, library):
    coef = np.zeros((n_classes, 5))
    coef[1, [0, 3]] = 1, 2
    imputation = {"fill": np.zeros(5), "features": [4], "coef": np.eye(n_classes)[:, 1:2]}
    options = {"columns": list("abcd"), "categories": {"c": ["x", "y"]}, "imputation": imputation}
    model, proba = cmlr.Model(coef, **options), (ctypes.c_double * n_classes)()
    a, b, c, d = Field(b"a", None, 3), Field(b"b", b"text"), Field(b"c", b"y"), Field(b"d", None, 9)
    handle, statuses = opened(library, model), []
    for fields in (a, c), (a, b, d), (a, b, c, d), (a, c, d):
        counts = ctypes.c_size_t(len(fields)), proba, ctypes.c_size_t(n_classes)
        statuses.append(library.cmlr_predict_proba_record(handle, (Field * 4)(*fields), *counts))
    library.cmlr_model_free(handle)
    assert statuses == [16, 16, 0, 0]  # CMLR_MISSING_COLUMN
    assert_allclose(proba, reference.softmax(5.0 * (np.arange(n_classes) == 1)))


def test_cpp_with_cmake(tmp_path):
    run("cmake", "-S", EXAMPLES / "cpp", "-B", tmp_path, f"-Dcmlr_DIR={config('--cmakedir')}")
    run("cmake", "--build", tmp_path)
    labels = run(tmp_path / "label", SAVED, input="2 0 1 0\n-9 1 0 0\n").split()
    assert labels == cmlr.load(SAVED).predict([[2, 0, 1, 0], [-9, 1, 0, 0]]).tolist()


def test_cpp_wrapper(tmp_path):
    flags = "-std=c++20", "-pedantic", "-Wall", "-Wextra", "-Werror", "-o", tmp_path / "wrapper"
    run("c++", TESTS / "c" / "wrapper.cpp", *flags, *shlex.split(config("--cflags", "--static")))
    printed = run(tmp_path / "wrapper", SAVED, tmp_path / "copy")
    assert_allclose(
        np.array(printed.split(), float), cmlr.load(SAVED).predict_proba([[2, 0, 1, 0]])[0], 1e-5
    )
    assert (tmp_path / "copy").read_bytes() == SAVED.read_bytes()


@pytest.mark.parametrize(
    ("wanted", "is_found"),
    [("1.0", True), (f"{cmlr.__version__} EXACT", True), ("99", False), ("0.1...0.9", False)],
)
def test_cmake_knows_the_version_and_both_libraries(wanted, is_found, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 3.19)
        project(user NONE)
        find_package(cmlr {wanted} QUIET)
        if(TARGET cmlr::cmlr AND TARGET cmlr::static)
          message(STATUS "has both")
        endif()"""
    )
    printed = run("cmake", "-S", tmp_path, "-B", tmp_path, f"-Dcmlr_DIR={config('--cmakedir')}")
    assert ("has both" in printed) == is_found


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
    for W in model.coef, np.random.default_rng(0).normal(size=(131, 4)):  # the second takes BLAS
        value, slope = scoring.likelihood_and_gradient(W, X, y.astype(np.int32))
        t = reference.targets(y, n_classes=len(W))
        assert value == pytest.approx(-reference.objective(W, 0, X, t, np.inf))
        assert_allclose(slope, -reference.residual(W, 0, X, t).T @ X)
    with pytest.raises(ValueError, match="out of its range"):
        scoring.likelihood_and_gradient(model.coef, X, y.astype(np.int32) + 1)
