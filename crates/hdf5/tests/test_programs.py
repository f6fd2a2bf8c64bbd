"""C programs that link the system's parallel HDF5."""

import re
from pathlib import Path

import h5py
import numpy as np
import pytest

import warpfuse.hdf5

HERE = Path(__file__).parent
FLAGS = "$(pkg-config --cflags --libs hdf5-openmpi)"


def test_two_ranks_write_one_dataset_collectively(shell):
    # The program names the filter as the manual does.
    manual = (HERE.parents[2] / "docs/hdf5.md").read_text()
    Path("set_filter.h").write_text(
        re.search(r"^```c\n(.*?)^```", manual, re.MULTILINE | re.DOTALL)[1]
    )
    shell(f"mpicc.openmpi -I. {HERE}/ranks.c {FLAGS} -lm -o ranks")
    local = "--mca btl self,vader --mca oob_tcp_if_include lo --oversubscribe --allow-run-as-root"
    shell(f"mpirun.openmpi {local} -n 2 ./ranks out.h5")

    expected = np.sin(np.arange(200)[:, None] / 20 + np.arange(300) / 50)
    expected[:, 7] = -9999
    with h5py.File("out.h5") as file:
        field = file["field"]
        assert np.abs(field[:] - expected).max() <= 0.01 and (field[:, 7] == -9999).all()
        assert field.id.get_storage_size() < field.nbytes / 5
        words = field.id.get_create_plist().get_filter(0)[2]
    assert words[1:5] == warpfuse.hdf5.Filter(abs=0.01).filter_options[1:]


STATIC = (
    "$(pkg-config --cflags --libs-only-L hdf5-openmpi) -l:libhdf5.a -lcurl -lcrypto -lsz -lz -lm"
)
EXPORTED = f"-rdynamic -Wl,--whole-archive {STATIC} -Wl,--no-whole-archive"


@pytest.mark.parametrize(
    ("flags", "words"),
    [(FLAGS, "created"), (EXPORTED, "created"), (STATIC, "refused")],
    ids=["shared", "static", "static and hidden"],
)
def test_any_program_reads_and_one_that_shows_its_hdf5_writes(shell, flags, words):
    with h5py.File("in.h5", "w") as file:
        values = np.linspace(0, 2.5, 64 * 1024, dtype="f4")
        file.create_dataset("field", data=values, **warpfuse.hdf5.Filter(abs=0.01))
    said = shell(f"mpicc.openmpi {HERE}/reader.c {flags} -o reader && ./reader in.h5")
    assert f"read 2.5, {words}" in said and ("-rdynamic" in said) == (words == "refused")


def test_chunks_that_are_still_cached_at_exit_are_written(shell):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset(
            "field", (200_000,), "f4", chunks=(200_000,), **warpfuse.hdf5.Filter(abs=1)
        )
    assert not shell(f"mpicc.openmpi {HERE}/leaver.c {FLAGS} -o leaver && ./leaver in.h5")
    with h5py.File("in.h5") as file:
        assert np.abs(file["field"][:] + np.arange(200_000)).max() <= 1
        assert file["field"].id.get_chunk_info(0).filter_mask == 0


def test_the_plugin_links_no_hdf5_and_exports_only_its_entry_points(shell):
    plugin = f"{warpfuse.hdf5.PLUGIN_PATH}/libwarpfuse_hdf5.so"
    assert "hdf5" not in shell(f"objdump -p {plugin} | grep NEEDED")
    exported = shell(f"nm --dynamic --defined-only --just-symbols {plugin}").split()
    assert exported == ["H5PLget_plugin_info", "H5PLget_plugin_type"]
