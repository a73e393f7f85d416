//! Tells formats apart by their first bytes and by their endings, so that none is taken for CSV.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};

use crate::naming::ending;

/// So many bytes tell any format here.
pub const TELLING_BYTES: u64 = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    Npy,
    Png,
    Tiff,
    Jpeg,
    /// Its name, and a line of Python or of shell that converts it.
    Foreign(&'static str, &'static str),
}

const FROM_PICTURE: &str = "PIL.Image.open(\"FILE\").save(\"image.tif\")";
const FROM_EXCEL: &str = "pandas.read_excel(\"FILE\").to_csv(\"table.csv\", index=False)";

/// Endings that name a format which no command writes with `-o`.
const FOREIGN_ENDINGS: &str = "7z arrow avif avro bmp bz2 cdf db dcm doc docx dta ecsv eps feather fit fits geojson gif gz h5 \
    hdf hdf5 heic htm html ipynb jld2 jp2 json jsonl lz4 mat md mtx nc nc4 ndjson nii npz numbers ods orc parq parquet pbm pdf \
    pgm pickle pkl ppm pq ps pt pth rar rda rdata rds root rtf safetensors sas7bdat sav sqlite svg tar tex tgz toml vtk webp \
    xls xlsb xlsm xlsx xml xz yaml yml zarr zip zst";

impl Format {
    pub fn of_start(start: &[u8], path: &Path) -> Self {
        use Format::*;
        match start {
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Npy,
            [0x89, b'P', b'N', b'G', ..] => Png,
            [0xff, 0xd8, ..] => Jpeg,
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Tiff,
            [b'P', b'A', b'R', b'1', ..b' ', ..] if !start[4].is_ascii_whitespace() => {
                Foreign("Parquet", "pandas.read_parquet(\"FILE\").to_csv(\"table.csv\", index=False)")
            }
            [b'P', b'K', 3, 4, ..] if ending(path) == "npz" => {
                Foreign("an archive of arrays", "numpy.save(\"array.npy\", numpy.load(\"FILE\")[\"NAME\"])")
            }
            [b'P', b'K', 3, 4, ..] if ending(path) == "zip" => Foreign("a ZIP archive", "unzip FILE"),
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                Foreign("an Excel workbook or another spreadsheet", FROM_EXCEL)
            }
            [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] => {
                Foreign("Feather", "pandas.read_feather(\"FILE\").to_csv(\"table.csv\", index=False)")
            }
            [0x89, b'H', b'D', b'F', ..] => Foreign("HDF5", "numpy.save(\"array.npy\", h5py.File(\"FILE\")[\"NAME\"])"),
            [b'C', b'D', b'F', 1 | 2 | 5, ..] => {
                Foreign("NetCDF", "numpy.save(\"array.npy\", xarray.open_dataset(\"FILE\")[\"NAME\"])")
            }
            _ if start.starts_with(b"SIMPLE  =") => {
                Foreign("FITS", "numpy.save(\"array.npy\", astropy.io.fits.getdata(\"FILE\"))")
            }
            _ if start.starts_with(b"MATLAB 5.0 MAT") => {
                Foreign("a MATLAB file", "numpy.save(\"array.npy\", scipy.io.loadmat(\"FILE\")[\"NAME\"])")
            }
            [0x1f, 0x8b, ..] => Foreign("compressed with gzip", "gunzip FILE"),
            [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', ..] => Foreign("compressed with bzip2", "bunzip2 FILE"),
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Foreign("compressed with xz", "unxz FILE"),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Foreign("compressed with Zstandard", "unzstd FILE"),
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Foreign("a GIF", FROM_PICTURE),
            [b'B', b'M', _, _, _, _, 0, 0, 0, 0, ..] => Foreign("a BMP", FROM_PICTURE),
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Foreign("a WebP", FROM_PICTURE),
            [b'{' | b'[', ..] if matches!(&*ending(path), "json" | "jsonl") => {
                Foreign("JSON", "pandas.read_json(\"FILE\").to_csv(\"table.csv\", index=False)")
            }
            _ => Text,
        }
    }

    /// What `-o` writes under this name. `None` if that names a format which we do not write.
    pub fn of_ending(path: &Path) -> Option<Self> {
        Some(match &*ending(path) {
            "npy" => Self::Npy,
            "png" => Self::Png,
            "tif" | "tiff" => Self::Tiff,
            "jpg" | "jpeg" => Self::Jpeg,
            ending if FOREIGN_ENDINGS.split_whitespace().any(|own| own == ending) => return None,
            _ => Self::Text,
        })
    }

    pub fn is_picture(self) -> bool {
        matches!(self, Self::Png | Self::Tiff | Self::Jpeg)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Npy => "a .npy",
            Self::Png => "a PNG",
            Self::Tiff => "a TIFF",
            Self::Jpeg => "a JPEG",
            Self::Foreign(name, _) => name,
        }
    }

    pub fn check_readable(self, path: &Path) -> Result<()> {
        let Self::Foreign(name, line) = self else { return Ok(()) };
        bail!("this is {name}, which is not read; convert it with {}", line.replace("FILE", &path.to_string_lossy()))
    }
}

/// Refuses an `output` that would get another format than its name says, or than it has as one of the `inputs`.
pub fn check_output(output: &Path, writes_pictures: bool, inputs: &[PathBuf]) -> Result<()> {
    let (name, choices) =
        (output.display(), if writes_pictures { ".png, .tif, .jpg, .npy or .csv" } else { ".csv, .tsv or .npy" });
    let Some(format) = Format::of_ending(output).filter(|format| writes_pictures || !format.is_picture()) else {
        bail!("-o {name}: the results cannot be written as .{}; use {choices}", ending(output));
    };
    // Only an ordinary file is looked at, since reading would drain a pipe.
    let is_same = |input: &PathBuf| match input.to_str() {
        Some("-") => same_file::Handle::stdin()
            .is_ok_and(|own| same_file::Handle::from_path(output).is_ok_and(|other| own == other)),
        _ => input.is_file() && same_file::is_same_file(input, output).unwrap_or(false),
    };
    if output.is_file() && inputs.iter().any(is_same) {
        let mut start = Vec::new();
        File::open(output)?.take(TELLING_BYTES).read_to_end(&mut start)?;
        let own = Format::of_start(&start, output);
        ensure!(
            own == format,
            "-o {name}: that is an input, and {}; it would be replaced by {}, so choose another name",
            own.name(),
            format.name()
        );
    }
    Ok(())
}
