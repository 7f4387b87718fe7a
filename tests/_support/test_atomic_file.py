import os
import stat
import subprocess
import sys

import pytest

from plgp._support.files import atomic_file

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's file")
OTHER = 12345


@pytest.fixture
def old(tmp_path):
    (tmp_path / "model").write_text("old")
    return tmp_path / "model"


def save(path):
    with atomic_file(path) as file:
        file.write(b"new")


def state(path):
    found = path.stat()
    assert len(list(path.parent.iterdir())) == 1
    return path.read_text(), found.st_uid, found.st_gid, stat.S_IMODE(found.st_mode)


def test_a_failed_write_leaves_the_old_file(old):
    before = state(old)
    with pytest.raises(ZeroDivisionError), atomic_file(old) as file:
        file.write(b"half")
        file.write(1 / 0)
    assert state(old) == before


def test_a_read_only_file_is_refused(old):
    old.chmod(0o444)
    before = state(old)
    with pytest.raises(PermissionError, match=r"read-only.*model"):
        save(old)
    assert state(old) == before


@as_root
@pytest.mark.parametrize("may_give_away", [True, False])
def test_a_file_keeps_its_owner_and_mode(old, monkeypatch, may_give_away):
    def refuse(*_):
        raise PermissionError

    os.chown(old, OTHER, OTHER)
    old.chmod(0o660)
    if not may_give_away:
        monkeypatch.setattr(os, "chown", refuse)
    save(old)
    assert state(old) == ("new", OTHER, OTHER, 0o660)


def test_a_link_stays_a_link(old):
    (link := old.with_name("link")).symlink_to("model")
    save(link)
    assert (link.is_symlink(), old.read_text()) == (True, "new")


@pytest.mark.parametrize("path", ["/dev/stdout", "/dev/fd/1", "link"])
def test_standard_output_is_written_to_and_not_replaced(old, path):
    old.with_name("link").symlink_to("/dev/stdout")
    script = (
        "from plgp._support.files import atomic_file\nprint(' before')\n"
        f"with atomic_file({path!r}) as file: file.write(b'saved ')\nprint('after')"
    )
    with old.open("a") as log:
        subprocess.run([sys.executable, "-c", script], stdout=log, cwd=old.parent, check=True)
    assert old.read_text() == "old before\nsaved after\n"
