import os
import struct
import zlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cmlr
from cmlr import Model


@pytest.fixture
def path(tmp_path):
    Model(np.eye(3), [1, 2, 3], ["a", "b", "c"], columns=["x", "y", "z"]).save(tmp_path / "model")
    return tmp_path / "model"


def patched(path, at, new):
    """The file with other bytes and a checksum to match."""
    data = bytearray(path.read_bytes())
    data[at : at + len(new)] = new
    data[24:28] = struct.pack("<I", zlib.crc32(data[28:]))
    path.write_bytes(data)
    return path


def offset_of(path, tag):
    data = path.read_bytes()
    return struct.unpack_from("<Q", data, data.index(tag) + 8)[0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "classes",
    [
        np.array(["007", "", "é\n"]), np.array(["a", "b"], object), np.array([b"a", b"b", b"c"]),
        np.array([-1, 2**62, 5]), np.array([1, 2, 3], np.uint8), np.array([0.1, 1e300, -2]),
        np.array([False, True]), np.array(["2020-01-01", "1900-01-01"], "datetime64[D]"),
    ],
    ids=lambda classes: str(classes.dtype),
)  # fmt: skip
def test_round_trip(classes, dtype, path):
    coef = np.random.default_rng(0).normal(size=(len(classes), 4)).astype(dtype)
    model = Model(
        coef,
        coef[:, 0],
        classes,
        columns=["ü", "b"],
        categories={"b": ["", "x", "é"]},
        unseen="ignore",
    )
    model.save(path)
    loaded = cmlr.load(path)
    for name in "coef", "intercept", "classes":
        assert_array_equal(getattr(loaded, name), getattr(model, name), strict=True)
    assert (loaded.columns, loaded.categories, loaded.unseen) == (
        model.columns,
        model.categories,
        "ignore",
    )


@pytest.mark.parametrize("n_non_zero", [0, 50])
def test_sparse_coefficients_take_little_room(n_non_zero, path):
    coef = np.zeros((20, 50_000))
    coef.flat[np.arange(n_non_zero) * 19_999] = 1.5
    Model(coef).save(path)
    assert path.stat().st_size < 1500
    assert_array_equal(cmlr.load(path).coef, coef)


def test_every_cut_and_every_flipped_byte_is_refused(path):
    data = path.read_bytes()
    for at in range(1, len(data)):
        path.write_bytes(data[:at])
        with pytest.raises(ValueError, match="truncated"):
            cmlr.load(path)
        path.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        with pytest.raises(ValueError, match=r"damaged|not a cmlr|newer|truncated"):
            cmlr.load(path)


def test_a_newer_version_is_refused(path):
    with pytest.raises(ValueError, match="newer"):
        cmlr.load(patched(path, 8, b"\2"))


def test_an_unknown_section_is_skipped_unless_it_is_required(path):
    Model(np.eye(2), unseen="ignore").save(path)
    at = path.read_bytes().index(b"IGNR")
    assert cmlr.load(patched(path, at, b"NEXT\0")).unseen == "error"
    with pytest.raises(ValueError, match="newer"):
        cmlr.load(patched(path, at, b"NEXT\1"))


@pytest.mark.parametrize(
    ("tag", "new", "cause"),
    [
        (b"SHAP", struct.pack("<2Q", 3, 2**60), "limit"),
        (b"SHAP", struct.pack("<Q", 4), "damaged"),
        (b"COEF", struct.pack("<d", np.nan), "damaged"),
        (b"INDX", struct.pack("<I", 9), "damaged"),
        (b"CLAS", b"V99", "unknown type"),
        (b"CLAS", b"str\0b", "different"),
        (b"CLAS", b"str\0\xff", "decode"),
        (b"COLS", b"y", "damaged"),
    ],
)
def test_a_sound_checksum_is_not_enough(tag, new, cause, path):
    with pytest.raises(ValueError, match=cause):
        cmlr.load(patched(path, offset_of(path, tag), new))


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    before = path.read_bytes()
    for classes in [{1}, {2}], ["a\0b", "c"]:
        with pytest.raises((ValueError, TypeError)):
            Model(np.eye(2), classes=classes).save(path)

    def full_disk(_):
        raise OSError("No space left")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        Model(np.eye(2)).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("tag", "at", "new"),
    [
        (b"IMPU", 0, struct.pack("<d", np.inf)),
        (b"IMPU", 16, struct.pack("<d", np.nan)),
        (b"IMPU", 32, struct.pack("<I", 2)),
        (b"MOMS", 16, struct.pack("<d", -1)),
    ],
)
def test_unsound_imputations_and_moments(tag, at, new, path):
    imputation = {"fill": [0, 0], "features": [1], "coef": [[1.0]]}
    Model([[1.0, 2]], imputation=imputation, moments=np.ones((2, 2))).save(path)
    data = path.read_bytes()
    assert data[data.index(tag) + 4] == (tag == b"IMPU")  # which makes an older reader refuse it
    with pytest.raises(ValueError, match="Cannot load"):
        cmlr.load(patched(path, offset_of(path, tag) + at, new))


@pytest.mark.skipif(not hasattr(os, "chown") or os.geteuid(), reason="needs root")
def test_a_save_keeps_owner_group_and_mode(path):
    os.chown(path, 1234, 4321)
    path.chmod(0o640)
    Model(np.eye(2)).save(path)
    assert (path.stat().st_uid, path.stat().st_gid, path.stat().st_mode & 0o777) == (
        1234,
        4321,
        0o640,
    )


@pytest.mark.skipif(os.name != "posix" or not os.path.isdir("/dev/fd"), reason="needs /dev/fd")
def test_the_file_behind_a_descriptor_is_not_replaced(path):
    before, model = path.read_bytes(), Model(np.eye(2))
    with path.open("ab") as log:
        model.save(f"/dev/fd/{log.fileno()}")
    assert path.read_bytes() == before + model.to_bytes()
