//! Finds NVRTC, NVIDIA's run-time compiler, and calls it.

use std::{
    env,
    ffi::{CString, c_char, c_int, c_void},
    fmt,
    path::{Path, PathBuf},
    ptr,
    sync::{Once, OnceLock},
};

use libloading::Library;

use crate::error::{Error, Result};

/// Before this a kernel could take only 4 KiB of arguments.
const OLDEST: (i32, i32) = (12, 1);

/// Library names by CUDA's major version, newest first.
const LIBRARIES: [(i32, &str); 2] = if cfg!(windows) {
    [(13, "nvrtc64_130_0.dll"), (12, "nvrtc64_120_0.dll")]
} else {
    [(13, "libnvrtc.so.13"), (12, "libnvrtc.so.12")]
};

const BUILTINS: &str = if cfg!(windows) { "nvrtc-builtins64_*.dll" } else { "libnvrtc-builtins.so.*" };

/// Where a toolkit and a conda environment keep the library below their prefix, on Unix and then on Windows.
const FOLDERS: [&str; 6] = ["lib64", "lib", "bin", "bin/x64", "Library/bin", "Library/bin/x64"];
/// Where an environment keeps Python's packages, and where among those the wheels keep the library.
const SITES: [&str; 2] = ["lib/python3*/*-packages", "Lib/site-packages"];
const WHEEL_FOLDERS: [&str; 3] = ["nvidia/*/lib", "nvidia/*/bin", "nvidia/*/bin/x86_64"];

/// Folders of Python packages, among which a wheel may have put the library.
pub static PACKAGE_FOLDERS: OnceLock<Vec<PathBuf>> = OnceLock::new();

type Program = *mut c_void;

pub struct Nvrtc {
    library: Library,
    /// NVRTC opens this by name, which fails outside the loader's path unless it is already loaded.
    _builtins: Vec<Library>,
    path: PathBuf,
    pub version: (i32, i32),
}

/// Calls an NVRTC function; the caller's `unsafe` block vouches for the types.
macro_rules! call {
    ($nvrtc:expr, $name:ident($($argument:expr => $kind:ty),*)) => {
        match $nvrtc.library.get::<unsafe extern "C" fn($($kind),*) -> c_int>(stringify!($name)) {
            Ok(function) => match function($($argument),*) {
                0 => Ok(()),
                code => Err(Error::Gpu(format!("{} failed with code {code}", stringify!($name)))),
            },
            Err(_) => Err(Error::Gpu(format!("{} has no {}", $nvrtc.path.display(), stringify!($name)))),
        }
    };
}

impl Nvrtc {
    /// The first NVRTC that knows `architecture` and whose output a driver for CUDA `driver_major` can load.
    pub fn find(driver_major: i32, architecture: i32) -> Result<Self> {
        let chosen = env::var_os("WARPQUAD_NVRTC").filter(|path| !path.is_empty()).map(PathBuf::from);
        let suits =
            |nvrtc: &Self| nvrtc.version >= OLDEST && nvrtc.version.0 <= driver_major && nvrtc.supports(architecture);
        let found = match &chosen {
            Some(path) => Self::open(path).filter(suits),
            None => candidates(driver_major).filter_map(|path| Self::open(&path)).find(suits),
        };
        found.ok_or_else(|| {
            let is_new = driver_major >= 13 && architecture >= 75;
            let wheel = if is_new { "\"nvidia-cuda-nvrtc==13.*\"" } else { "--upgrade nvidia-cuda-nvrtc-cu12" };
            let wanted =
                format!("NVRTC of version 12.1 or later for sm_{architecture} and a CUDA {driver_major} driver");
            Error::NoGpu(match chosen {
                Some(path) => format!("WARPQUAD_NVRTC is {}, which is not an {wanted}", path.display()),
                None => {
                    format!("no {wanted} was found; run `pip install {wheel}`, or set WARPQUAD_NVRTC to the library")
                }
            })
        })
    }

    fn open(path: &Path) -> Option<Self> {
        // SAFETY: these are NVIDIA's libraries, or the one that the user named.
        let load = |path: &Path| unsafe { Library::new(path) }.ok();
        let library = load(path)?;
        let folder = path.parent().filter(|folder| folder.is_dir());
        let builtins = folder.into_iter().flat_map(|folder| matches(folder, BUILTINS));
        let _builtins = builtins.filter_map(|path| load(&path)).collect();
        let mut nvrtc = Self { library, _builtins, path: path.to_owned(), version: (0, 0) };
        let (mut major, mut minor) = (0, 0);
        // SAFETY: the signature is that of nvrtc.h.
        unsafe { call!(nvrtc, nvrtcVersion(&mut major => *mut c_int, &mut minor => *mut c_int)) }.ok()?;
        nvrtc.version = (major, minor);
        Some(nvrtc)
    }

    fn supports(&self, architecture: i32) -> bool {
        let mut count = 0;
        // SAFETY: the signatures are those of nvrtc.h, and the list has the length that NVRTC asked for.
        unsafe {
            call!(self, nvrtcGetNumSupportedArchs(&mut count => *mut c_int)).is_ok() && {
                let mut known = vec![0; count as usize];
                call!(self, nvrtcGetSupportedArchs(known.as_mut_ptr() => *mut c_int)).is_ok()
                    && known.contains(&architecture)
            }
        }
    }

    /// Machine code for `source`, which may include any of the named `headers`.
    pub fn compile(&self, source: &str, headers: &[(&str, &str)], options: &[String]) -> Result<Vec<u8>> {
        // While NVRTC parses its first program, Ctrl-C ends the whole process. So that program is empty.
        static FIRST: Once = Once::new();
        FIRST.call_once(|| _ = self.run("", &[], options));
        self.run(source, headers, options)
    }

    fn run(&self, source: &str, headers: &[(&str, &str)], options: &[String]) -> Result<Vec<u8>> {
        let source = Strings::new([source]);
        let names = Strings::new(headers.iter().map(|header| header.0));
        let texts = Strings::new(headers.iter().map(|header| header.1));
        let flags = Strings::new(options.iter().map(String::as_str));
        let mut program: Program = ptr::null_mut();
        // SAFETY: the signatures are those of nvrtc.h, the strings outlive the calls, and each buffer has the
        // size that NVRTC asked for.
        unsafe {
            call!(self, nvrtcCreateProgram(
                &mut program => *mut Program, source.pointers[0] => *const c_char, ptr::null() => *const c_char,
                headers.len() as c_int => c_int, texts.list() => *const *const c_char, names.list() => *const *const c_char
            ))?;
            macro_rules! fetch {
                ($size:ident, $get:ident) => {{
                    let mut size = 0;
                    call!(self, $size(program => Program, &mut size => *mut usize)).and_then(|()| {
                        let mut bytes = vec![0u8; size];
                        call!(self, $get(program => Program, bytes.as_mut_ptr() => *mut u8)).map(|()| bytes)
                    })
                }};
            }
            let compiled = call!(self, nvrtcCompileProgram(
                program => Program, options.len() as c_int => c_int, flags.list() => *const *const c_char
            ));
            let cubin = match compiled {
                Ok(()) => fetch!(nvrtcGetCUBINSize, nvrtcGetCUBIN),
                Err(_) => fetch!(nvrtcGetProgramLogSize, nvrtcGetProgramLog).and_then(|log| {
                    let log = String::from_utf8_lossy(&log);
                    Err(Error::Gpu(format!(
                        "{self} could not compile a kernel: {}",
                        log.trim_end_matches(['\0', '\n'])
                    )))
                }),
            };
            call!(self, nvrtcDestroyProgram(&mut program => *mut Program)).and(cubin)
        }
    }
}

impl fmt::Display for Nvrtc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "NVRTC {}.{} ({})", self.version.0, self.version.1, self.path.display())
    }
}

/// Each library by its bare name, for the system's loader, and then wherever an installation may have put it.
fn candidates(driver_major: i32) -> impl Iterator<Item = PathBuf> {
    let mut prefixes: Vec<PathBuf> =
        ["CUDA_HOME", "CUDA_PATH"].iter().filter_map(env::var_os).map(Into::into).collect();
    let mut program_folders: Vec<PathBuf> =
        env::current_exe().iter().flat_map(|exe| exe.parent()).map(Into::into).collect();
    program_folders.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    prefixes.extend(program_folders.iter().filter_map(|folder| folder.parent()).map(Into::into));
    prefixes.extend(env::home_dir().map(|home| home.join(".local")));
    prefixes.push("/usr/local/cuda".into());
    // A relative prefix would load a library from whatever folder the user happens to be in.
    prefixes.retain(|prefix| prefix.is_absolute());

    LIBRARIES.into_iter().filter(move |(major, _)| *major <= driver_major).flat_map(move |(_, name)| {
        let packages = PACKAGE_FOLDERS.get().into_iter().flatten().filter(|folder| folder.is_absolute());
        let in_prefixes = prefixes.clone().into_iter().flat_map(move |prefix| in_prefix(&prefix, name));
        [PathBuf::from(name)].into_iter().chain(packages.flat_map(move |site| in_site(site, name))).chain(in_prefixes)
    })
}

fn in_prefix(prefix: &Path, name: &str) -> Vec<PathBuf> {
    let in_wheels = SITES.iter().flat_map(|site| matches(prefix, site)).flat_map(|site| in_site(&site, name));
    FOLDERS.iter().flat_map(|folder| matches(prefix, &format!("{folder}/{name}"))).chain(in_wheels).collect()
}

fn in_site(site: &Path, name: &str) -> Vec<PathBuf> {
    WHEEL_FOLDERS.iter().flat_map(|folder| matches(site, &format!("{folder}/{name}"))).collect()
}

fn matches(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let folder = glob::Pattern::escape(&folder.to_string_lossy());
    glob::glob(&format!("{folder}/{pattern}")).into_iter().flatten().flatten().collect()
}

/// C strings, with the list of pointers that C expects.
struct Strings {
    _owned: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl Strings {
    fn new<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let owned: Vec<_> = texts.into_iter().map(|text| CString::new(text).expect("our source has no NUL")).collect();
        Self { pointers: owned.iter().map(|text| text.as_ptr()).collect(), _owned: owned }
    }

    fn list(&self) -> *const *const c_char {
        self.pointers.as_ptr()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_layouts_of_linux_and_windows_are_searched() {
        for folder in [
            "lib64",
            "bin/x64",
            "lib/python3.12/site-packages/nvidia/cu13/lib",
            "Lib/site-packages/nvidia/cuda_nvrtc/bin",
            "Lib/site-packages/nvidia/cu13/bin/x86_64",
        ] {
            let prefix = tempfile::tempdir().unwrap();
            let library = prefix.path().join(folder).join("nvrtc");
            std::fs::create_dir_all(library.parent().unwrap()).unwrap();
            std::fs::write(&library, "").unwrap();
            assert_eq!(in_prefix(prefix.path(), "nvrtc"), [library]);
        }
    }
}
