import errno
import os
import shutil
import stat
import tempfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

import tinygrad_edu as tg

posix = pytest.mark.skipif(os.name != "posix", reason="needs permissions, links and pipes")


@pytest.fixture(params=["old.pt", "old.safetensors"])
def old(request, tmp_path):
    tg.save({"w": tg.ones(2)}, tmp_path / request.param)
    return tmp_path / request.param


def assert_untouched(old):
    assert list(old.parent.iterdir()) == [old]
    assert tg.load(old)["w"].tolist() == [1, 1]


def interrupt(*args):
    raise KeyboardInterrupt


def test_ctrl_c_at_the_last_moment(old, monkeypatch):
    monkeypatch.setattr(os, "fsync", interrupt)
    for path in (old, old.with_stem("new")):
        with pytest.raises(KeyboardInterrupt):
            tg.save({"w": tg.zeros(2)}, path)
    assert_untouched(old)


@pytest.mark.parametrize("old", ["old.pt"], indirect=True)
def test_ctrl_c_while_writing(old, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(zipfile, "crc32", interrupt)
        tg.save({"w": tg.zeros(2)}, old)
    assert_untouched(old)


def test_no_room_on_the_disk(old):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            tg.save({"w": tg.zeros(100_000)}, old)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert_untouched(old)


def test_errors_name_the_users_path(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent.+a\.pt"):
        tg.save(1, tmp_path / "absent" / "a.pt")
    with pytest.raises(OSError, match=tmp_path.name):
        tg.save(1, tmp_path)


def test_a_read_only_file_is_not_replaced(old, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # root may write to any real file
    with pytest.raises(PermissionError, match="read-only"):
        tg.save({}, old)
    assert_untouched(old)


@posix
def test_permissions_and_links_are_kept(old):
    ordinary, link = old.with_stem("ordinary"), old.with_stem("link")
    ordinary.touch()
    assert old.stat().st_mode == ordinary.stat().st_mode
    old.chmod(0o640)
    link.symlink_to(old.name)
    tg.save({"w": tg.zeros(1)}, link)
    assert link.is_symlink() and stat.S_IMODE(old.stat().st_mode) == 0o640
    assert tg.load(old)["w"].tolist() == [0]


@posix
def test_a_pipe_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        pool.submit(tg.save, [1, 2], pipe)
        assert tg.load(pipe) == [1, 2]
    assert pipe.is_fifo()


@posix
def test_a_reader_never_meets_half_a_file(old):
    def save_and_load(value):
        tg.save({"w": tg.full((50_000,), value)}, old)
        return len(tg.load(old)["w"].unique())

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(save_and_load, range(12))) == {1}


def refuse_to_replace(monkeypatch, times, error=None):
    """As Windows does while another program has the file open. Returns the waits between tries."""
    replace, waits = os.replace, []

    def refusing(*paths):
        if len(waits) < times:
            raise error or PermissionError(errno.EACCES, "Access is denied")
        replace(*paths)

    monkeypatch.setattr(os, "replace", refusing)
    monkeypatch.setattr(time, "sleep", waits.append)
    return waits


def test_a_file_that_is_held_for_a_moment_is_replaced(old, monkeypatch):
    waits = refuse_to_replace(monkeypatch, times=3)
    tg.save({"w": tg.zeros(1)}, old)
    assert len(waits) == 3 and list(old.parent.iterdir()) == [old]
    assert tg.load(old)["w"].tolist() == [0]


@pytest.mark.parametrize("error", [None, OSError(errno.EBUSY, "busy"), KeyboardInterrupt()])
def test_a_file_that_cannot_be_replaced_costs_neither_version(old, monkeypatch, error):
    waits = refuse_to_replace(monkeypatch, times=1000, error=error)
    with pytest.raises(type(error) if error else PermissionError, match="safe in") as caught:
        tg.save({"w": tg.zeros(1)}, old)
    (new,) = set(old.parent.iterdir()) - {old}
    assert caught.match(new.name) and new.suffix == old.suffix and sum(waits) < 10
    assert (tg.load(old)["w"].tolist(), tg.load(new)["w"].tolist()) == ([1, 1], [0])


@posix
def test_saving_to_the_name_of_a_temporary_file(tmp_path):
    with tempfile.NamedTemporaryFile(dir=tmp_path) as file:
        for size in (1000, 2):
            tg.save(tg.ones(size), file.name)
            file.seek(0)
            assert tg.load(file).tolist() == [1] * size
    assert list(tmp_path.iterdir()) == []


def test_a_file_that_the_caller_reads_gets_the_new_data(old):
    with old.open("rb") as file:
        tg.save({"w": tg.zeros(1)}, old)
        assert tg.load(file)["w"].tolist() == [0]
    assert list(old.parent.iterdir()) == [old]


def test_a_failure_while_writing_into_a_held_file_keeps_the_new_data(old, monkeypatch):
    monkeypatch.setattr(shutil, "copyfileobj", interrupt)
    with old.open("rb"), pytest.raises(KeyboardInterrupt, match="safe in"):
        tg.save({"w": tg.zeros(1)}, old)
    (new,) = set(old.parent.iterdir()) - {old}
    assert tg.load(new)["w"].tolist() == [0]


@posix
def test_a_load_in_progress_keeps_reading_the_old_file(old):
    from tinygrad_edu.serialization.open_files import opened_to_load

    with opened_to_load(old) as file:
        tg.save({"w": tg.zeros(1)}, old)
        assert tg.load(file)["w"].tolist() == [1, 1]
