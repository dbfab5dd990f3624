import errno
import os
import stat

import pytest

from csarf import CSARFClassifier
from csarf.modelfile.envelope import write_atomically


def test_a_write_replaces_the_file_and_leaves_nothing_else(tmp_path):
    write_atomically(tmp_path / "model", b"old and long")
    write_atomically(tmp_path / "model", b"new")

    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"new"]


def test_a_full_disk_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_atomically(tmp_path / "model", b"old")
    monkeypatch.setattr(os, "fsync", fail)

    with pytest.raises(OSError, match="No space"):
        write_atomically(tmp_path / "model", b"new")

    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.fixture(params=[0o000, 0o022, 0o277], ids=oct)
def any_umask(request, tmp_path):
    before = os.umask(request.param)
    yield
    os.umask(before)


@pytest.mark.usefixtures("any_umask")
@pytest.mark.parametrize("existing", [[], ["model"], ["model.partial"]])
def test_a_saved_model_is_private_whatever_was_there(existing, tmp_path):
    for name in existing:
        (tmp_path / name).touch()
        (tmp_path / name).chmod(0o666)

    CSARFClassifier().save(tmp_path / "model")

    assert [stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()] == [0o600]


@pytest.mark.usefixtures("any_umask")
def test_a_file_is_private_from_its_creation(tmp_path, monkeypatch):
    modes, real_open = [], os.open

    def watched_open(*arguments):
        modes.append(os.fstat(descriptor := real_open(*arguments)).st_mode)
        return descriptor

    monkeypatch.setattr(os, "open", watched_open)
    write_atomically(tmp_path / "model", b"new")

    assert [mode & 0o077 for mode in modes if stat.S_ISREG(mode)] == [0]


def test_a_reader_of_a_leftover_partial_file_never_sees_the_new_one(tmp_path):
    (tmp_path / "model.partial").write_bytes(b"cut short")

    with (tmp_path / "model.partial").open("rb") as reader:
        write_atomically(tmp_path / "model", b"private")
        assert reader.read() == b"cut short"
