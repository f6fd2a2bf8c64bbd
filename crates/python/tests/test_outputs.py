"""How `save` puts its file in place."""

import os
import signal
import struct
import subprocess
import sys

import pytest
from support import assert_same_bits, run, smooth

import warpfuse

FIELD = smooth(12, 30, 70)


def open_files(pid):
    with os.scandir(f"/proc/{pid}/fd") as entries:
        for entry in entries:
            try:
                yield os.readlink(entry)
            except FileNotFoundError:
                continue


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_the_old_file_and_no_other(tmp_path, number):
    (path := tmp_path / "a.wf").write_bytes(b"old")
    # The array takes no memory, and far longer to save than the test lets it.
    source = """if True:
        import signal, sys, numpy, warpfuse
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        warpfuse.save(sys.argv[1], numpy.broadcast_to(numpy.float32(1), 1 << 36))
    """
    with subprocess.Popen([sys.executable, "-c", source, path]) as child:
        while not any(name.startswith(str(tmp_path)) for name in open_files(child.pid)):
            assert child.poll() is None
        child.send_signal(number)
    assert child.returncode == -number
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


def test_the_folder_is_synced_once_the_file_has_its_name(tmp_path, root):
    mock, path = tmp_path / "mock.so", tmp_path / "a.wf"
    run("cc", "-shared", "-fPIC", "-o", mock, root / "crates/cli/tests/cli/file_system.c")
    source = "import sys, numpy, warpfuse; warpfuse.save(sys.argv[1], numpy.zeros(9))"
    environment = os.environ | {"LD_PRELOAD": str(mock), "SYNCS_OF": str(path)}
    syncs = subprocess.check_output(
        [sys.executable, "-c", source, path], env=environment, stderr=subprocess.STDOUT, text=True
    ).splitlines()
    assert (syncs[0], syncs[-1]) == ("sync file before", "sync folder after")


def test_a_descriptor_is_appended_to(tmp_path):
    warpfuse.save(plain := tmp_path / "plain.wf", FIELD)
    (path := tmp_path / "all").write_bytes(b"old")
    with open(path, "ab") as file:
        (link := tmp_path / "link").symlink_to(f"/proc/self/fd/{file.fileno()}")
        warpfuse.save(link, FIELD)
        warpfuse.save(link, FIELD)
    assert link.is_symlink()
    assert path.read_bytes() == b"old" + 2 * plain.read_bytes()


def test_a_new_file_has_the_mode_that_open_gives(tmp_path):
    (usual := tmp_path / "usual").touch()
    warpfuse.save(path := tmp_path / "a.wf", FIELD)
    assert path.stat().st_mode == usual.stat().st_mode


def test_a_replaced_file_keeps_its_access_control_list(tmp_path):
    # The owner may read and write, user 4321 may read, and the group and others may do nothing.
    entries = [(0x01, 6, -1), (0x02, 4, 4321), (0x04, 0, -1), (0x10, 4, -1), (0x20, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    (path := tmp_path / "a.wf").touch()
    try:
        os.setxattr(path, "system.posix_acl_access", acl)
    except OSError:
        pytest.skip("the file system has no access control lists")
    warpfuse.save(path, FIELD)
    assert os.getxattr(path, "system.posix_acl_access") == acl
    assert_same_bits(warpfuse.load(path), FIELD)


@pytest.mark.parametrize(
    ("name", "kind"),
    [("a.nc", "netCDF"), ("a.H5", "HDF5"), ("a.npy", "NumPy"), ("a.pt", "PyTorch")],
)
def test_the_name_of_another_format_is_refused(tmp_path, name, kind):
    (path := tmp_path / name).write_bytes(b"old")
    with pytest.raises(ValueError, match=rf"\({kind}\); end it in \.wf"):
        warpfuse.save(path, FIELD)
    assert path.read_bytes() == b"old"


def test_errors_quote_text_with_its_control_characters_escaped(tmp_path):
    hostile = "a\x1b[2J\x9b\u202e"
    for name, coder in [(f"{hostile}.nc", "fast"), ("a.wf", hostile)]:
        with pytest.raises(ValueError, match="202e") as caught:
            warpfuse.save(tmp_path / name, FIELD, coder=coder)
        assert str(caught.value).isprintable()
