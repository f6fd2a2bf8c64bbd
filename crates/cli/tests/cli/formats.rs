//! The names and the bytes of other formats are not taken for raw values.

use std::fs;

use bytemuck::cast_slice;

use crate::{
    checkpoints::model_file,
    sandbox::{FLIGHTS, RELIEF, Sandbox, waves},
};

#[test]
fn the_name_of_another_format_is_refused_with_the_way() {
    let sandbox = Sandbox::with("a.npy", RELIEF);
    sandbox.write("t.parquet", FLIGHTS);
    sandbox.ok("compress a.npy -o a.wf");
    sandbox.ok("compress t.parquet -o t.wf");
    for (name, format, converter) in [
        ("x.nc", "netCDF", "xarray"),
        ("x.H5", "HDF5", "h5py"),
        ("x.csv", "CSV", "pandas"),
        ("x.zarr", "Zarr", "zarr-python"),
        ("x.npy.gz", "gzip", "gzip"),
        ("x.tif", "TIFF", "tifffile"),
        ("x.pt", "PyTorch", "PyTorch"),
    ] {
        let named = format!("{name} names the {format} format");
        sandbox.fails(&format!("decompress a.wf -o {name}"), 1, &named);
        sandbox.fails(&format!("decompress a.wf -o {name}"), 1, &format!("with {converter}"));
        sandbox.fails(&format!("decompress a.wf -o {name}"), 1, ".safetensors or raw file instead");
        sandbox.fails(&format!("decompress t.wf -o {name}"), 2, &named);
        sandbox.fails(&format!("decompress t.wf -o {name}"), 2, "use a .parquet or .arrow file");
        sandbox.fails(&format!("query t.wf --bitmap {name}"), 2, &named);
        for input in ["a.npy", "t.parquet"] {
            let cause = format!("({format}); end it in .wf");
            sandbox.fails(&format!("compress {input} -o {name}"), 2, &cause);
        }
        sandbox.write(name, &[0; 8]);
        sandbox.fails(&format!("compress {name} --dtype f32 --shape 2 --abs 1"), 1, &named);
        fs::remove_file(sandbox.path(name)).unwrap();
    }
    sandbox.fails("query t.wf --bitmap x.npy", 2, "names the NumPy format");
    for name in ["x", "x.raw", "x.bin", "x.dat", "x.f32", "x.0001"] {
        sandbox.ok(&format!("decompress a.wf -o {name}"));
        assert!(sandbox.read(name) == RELIEF[128..]);
    }
}

#[test]
fn another_format_is_known_by_its_start_even_if_its_length_fits() {
    let values = waves(1024);
    let starting = |start: &[u8]| [start, &cast_slice(&values)[start.len()..]].concat();
    for (bytes, cause) in [
        (starting(b"\x89HDF\r\n\x1a\n"), "as HDF5 files do; convert it to a .npy"),
        (starting(&[&[0; 512][..], b"\x89HDF\r\n\x1a\n"].concat()), "HDF5"),
        (starting(b"CDF\x02"), "netCDF"),
        (starting(b"\x1f\x8b\x08"), "gzip"),
        (starting(b"PK\x03\x04"), "ZIP"),
        (starting(&RELIEF[..128]), "give it the extension .npy"),
        (starting(&FLIGHTS[..128]), "give it the extension .parquet"),
        (starting(&model_file()[..256]), "give it the extension .safetensors"),
        (b"1.5,2.5\n".repeat(512), "as text files do"),
    ] {
        let sandbox = Sandbox::with("a.bin", &bytes);
        for command in ["compress", "bench"] {
            sandbox.fails(&format!("{command} a.bin --dtype f32 --shape 1024 --abs 1"), 1, cause);
            sandbox.fails(&format!("{command} a.bin"), 1, cause);
        }
        sandbox.ok("compress a.bin -o a.wf --dtype f32 --shape 1024 --raw");
        sandbox.ok("verify a.bin a.wf");
    }
}
