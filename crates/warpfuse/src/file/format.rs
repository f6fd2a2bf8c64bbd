//! Well-known file formats, so that neither their names nor their bytes are taken for something
//! else.

use std::path::Path;

/// A file format that can be told by its extension, and perhaps by its first bytes.
#[derive(Debug, PartialEq, Eq)]
pub struct Format {
    /// Its usual name, such as `netCDF`.
    pub name: &'static str,
    /// A program or library that converts it, unless the command line reads it itself.
    pub converter: Option<&'static str>,
    /// Without their dots, and separated by spaces. The usual one is first.
    extensions: &'static str,
    /// Each is an offset and the bytes there. They are long enough that numbers rarely match one.
    signatures: Signatures,
}

impl Format {
    /// How many bytes [`starting_with`](Self::starting_with) looks at.
    pub const START_LEN: usize = 4096;

    /// The format that the extension of `path` stands for.
    pub fn named_by(path: &Path) -> Option<&'static Self> {
        let extension = path.extension()?;
        let has = |known: &str| extension.eq_ignore_ascii_case(known);
        FORMATS.iter().find(|format| format.extensions.split(' ').any(has))
    }

    /// The format whose files start as `start` does.
    pub fn starting_with(start: &[u8]) -> Option<&'static Self> {
        let start = &start[..start.len().min(Self::START_LEN)];
        let has = |&(at, bytes): &(usize, &[u8])| start.get(at..at + bytes.len()) == Some(bytes);
        let signed = FORMATS.iter().find(|format| format.signatures.iter().any(has));
        signed.or(is_safetensors(start).then_some(&SAFETENSORS)).or(is_text(start).then_some(&TEXT))
    }

    /// Its usual extension, without the dot.
    pub fn extension(&self) -> &'static str {
        self.extensions.split(' ').next().unwrap_or_default()
    }
}

/// Refuses to give a `.wf` file a name under which programs would expect another format.
pub fn check_name(path: &Path) -> super::Result<()> {
    let Some(format) = Format::named_by(path).filter(|&format| *format != WARPFUSE) else {
        return Ok(());
    };
    let (extension, name) = (path.extension().unwrap_or_default().display(), format.name);
    let path = path.to_string_lossy();
    let path = path.escape_debug();
    Err(super::invalid(format!("{path} would not be a .{extension} file ({name}); end it in .wf")))
}

/// Whether `start` is a length, and then JSON that describes a tensor.
fn is_safetensors(start: &[u8]) -> bool {
    const KEY: &[u8] = b"\"data_offsets\"";
    start.get(8) == Some(&b'{') && start.windows(KEY.len()).any(|text| text == KEY)
}

/// Whether `start` is numbers written out in ASCII.
fn is_text(start: &[u8]) -> bool {
    const MIN_LEN: usize = 32;
    start.len() >= MIN_LEN
        && start.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
        && start.iter().any(u8::is_ascii_digit)
        && start.iter().any(|byte| b"\n\t ,".contains(byte))
}

type Signatures = &'static [(usize, &'static [u8])];

const fn ours(name: &'static str, extensions: &'static str, signatures: Signatures) -> Format {
    Format { name, converter: None, extensions, signatures }
}

const fn other(
    name: &'static str,
    converter: &'static str,
    extensions: &'static str,
    signatures: Signatures,
) -> Format {
    Format { name, converter: Some(converter), extensions, signatures }
}

const HDF5: &[u8] = b"\x89HDF\r\n\x1a\n";
pub(super) const WARPFUSE: Format = ours("warpfuse", "wf", &[(0, b"WFUS")]);
const SAFETENSORS: Format = ours("safetensors", "safetensors", &[(8, b"{\"__metadata__\"")]);
const TEXT: Format = other("text", "NumPy or pandas", "txt text asc", &[]);

#[rustfmt::skip]
static FORMATS: &[Format] = &[
    WARPFUSE,
    SAFETENSORS,
    ours("NumPy", "npy", &[(0, b"\x93NUMPY")]),
    ours("Parquet", "parquet pq", &[(0, b"PAR1")]),
    ours("Arrow", "arrow arrows feather", &[(0, b"ARROW1")]),
    ours("Vortex", "vortex", &[(0, b"VTXF")]),

    // Arrays. A newer MATLAB file is an HDF5 file too, so its row comes first.
    other("MATLAB", "SciPy or h5py", "mat", &[(0, b"MATLAB ")]),
    other("netCDF", "xarray", "nc nc3 nc4 cdf netcdf",
        &[(0, b"CDF\x01"), (0, b"CDF\x02"), (0, b"CDF\x05")]),
    other("HDF5", "h5py or xarray", "h5 hdf5 he5 h5ad jld2 nxs cgns",
        &[(0, HDF5), (512, HDF5), (1024, HDF5), (2048, HDF5)]),
    other("HDF", "pyhdf or h5py", "hdf hdf4 h4", &[(0, b"\x0e\x03\x13\x01")]),
    other("Zarr", "zarr-python", "zarr n5", &[]),
    other("GRIB", "cfgrib", "grib grib1 grib2 grb grb2", &[(0, b"GRIB")]),
    other("FITS", "Astropy", "fits fit fts", &[(0, b"SIMPLE  =")]),
    other("ASDF", "asdf", "asdf", &[(0, b"#ASDF")]),
    other("ADIOS", "adios2", "bp", &[]),
    other("ROOT", "Uproot", "root", &[(0, b"root\0")]),
    other("SEG-Y", "segyio", "segy sgy", &[]),
    other("VTK", "PyVista", "vtk vti vtp vtr vts vtu", &[(0, b"# vtk DataFile")]),
    other("NIfTI", "NiBabel", "nii", &[(344, b"n+1\0"), (4, b"n+2\0")]),
    other("DICOM", "pydicom", "dcm", &[(128, b"DICM")]),
    other("MRC", "mrcfile", "mrc", &[(208, b"MAP ")]),
    other("NRRD", "pynrrd", "nrrd", &[(0, b"NRRD000")]),
    other("zipped NumPy", "NumPy", "npz", &[]),
    other("PyTorch", "PyTorch", "pt pth", &[(0, b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46")]),
    other("pickle", "Python", "pkl pickle joblib", &[]),
    other("GGUF", "gguf", "gguf", &[(0, b"GGUF")]),
    other("ONNX", "onnx", "onnx", &[]),
    other("R data", "R", "rds rda rdata", &[]),

    // Tables and text.
    TEXT,
    other("CSV", "pandas or DuckDB", "csv tsv", &[]),
    other("JSON", "pandas or DuckDB", "json jsonl ndjson", &[]),
    other("XML", "pandas", "xml", &[(0, b"<?xml")]),
    other("spreadsheet", "pandas", "xlsx xls ods", &[]),
    other("ORC", "PyArrow", "orc", &[]),
    other("Avro", "DuckDB", "avro", &[(0, b"Obj\x01")]),
    other("SQLite", "DuckDB", "sqlite sqlite3", &[(0, b"SQLite format 3\0")]),
    other("DuckDB", "DuckDB", "duckdb", &[(8, b"DUCK")]),

    // Pictures and sound.
    other("TIFF", "tifffile or GDAL", "tif tiff",
        &[(0, b"II*\0"), (0, b"MM\0*"), (0, b"II+\0\x08\0"), (0, b"MM\0+\0\x08")]),
    other("PNG", "Pillow", "png", &[(0, b"\x89PNG\r\n\x1a\n")]),
    other("JPEG", "Pillow", "jpg jpeg", &[(6, b"JFIF\0"), (6, b"Exif\0")]),
    other("image", "Pillow", "bmp gif webp pbm pgm ppm", &[(0, b"GIF87a"), (0, b"GIF89a")]),
    other("OpenEXR", "OpenEXR", "exr", &[(0, b"\x76\x2f\x31\x01")]),
    other("WAV", "SciPy", "wav", &[(8, b"WAVEfmt ")]),

    // Other files, packed.
    other("gzip", "gzip", "gz tgz", &[(0, b"\x1f\x8b\x08")]),
    other("Zstandard", "zstd", "zst zstd", &[(0, b"\x28\xb5\x2f\xfd")]),
    other("bzip2", "bzip2", "bz2", &[(4, b"1AY&SY")]),
    other("XZ", "xz", "xz lzma", &[(0, b"\xfd7zXZ\0")]),
    other("LZ4", "lz4", "lz4", &[(0, b"\x04\x22\x4d\x18")]),
    other("ZIP", "zip, NumPy or PyTorch", "zip", &[(0, b"PK\x03\x04")]),
    other("7z", "7-Zip", "7z", &[(0, b"7z\xbc\xaf\x27\x1c")]),
    other("tar", "tar", "tar", &[(257, b"ustar")]),
    other("zfp", "zfp", "zfp", &[]),
];
