//! A scratch folder, and a shell in it where `warpquad` is the command under test.

use std::{fs, path::PathBuf, process::Command};

use tempfile::TempDir;

pub struct Scratch {
    folder: TempDir,
    pub device: &'static str,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Scratch {
    pub fn new(device: &'static str) -> Self {
        Self { folder: tempfile::tempdir().unwrap(), device }
    }

    /// Runs a line of shell. `warpquad` uses the folder's device, and `$WARPQUAD` is the bare program.
    pub fn shell(&self, line: &str) -> Ran {
        let script = format!("warpquad() {{ \"$WARPQUAD\" --device {} \"$@\"; }}; {line}", self.device);
        let mut shell = Command::new("bash");
        shell
            .args(["-o", "pipefail", "-c", &script])
            .current_dir(&self.folder)
            .env("WARPQUAD", env!("CARGO_BIN_EXE_warpquad"));
        let output = shell.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }

    /// The loader's trace names each library that is looked for, whether or not it exists.
    pub fn looks_for_driver(&self, arguments: &str) -> bool {
        self.shell(&format!("LD_DEBUG=libs $WARPQUAD {arguments}")).err.contains("libcuda")
    }

    /// What a line prints when it succeeds quietly.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let ran = self.shell(line);
        assert!(ran.code == 0 && ran.err.is_empty(), "{line}: {ran:?}");
        ran.out
    }

    /// The line must exit with 1 and one line that holds `words`, leaving its output file and the folder as they were.
    #[track_caller]
    pub fn refuses(&self, line: &str, words: &str) {
        for output in ["kept.csv", "kept.npy"] {
            self.write(output, "precious");
            let before = self.listing();
            let ran = self.shell(&format!("{line} -o {output}"));
            let (first, caret) = ran.err.split_once('\n').unwrap_or_default();
            assert!(ran.code == 1 && first.starts_with("error: ") && first.contains(words), "{line}: {ran:?}");
            assert!(caret.is_empty() || (caret.lines().count() == 2 && caret.ends_with("^\n")), "{line}: {ran:?}");
            assert_eq!((self.read(output), self.listing()), (b"precious".to_vec(), before), "{line}");
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    /// Brings in one of the sample files.
    pub fn copy(&self, name: &str) {
        fs::copy(sample(name), self.path(name)).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn listing(&self) -> String {
        self.ok("ls -A")
    }

    /// A `.npy` file's shape and values, through an independent reader.
    pub fn load<T: npyz::Deserialize>(&self, name: &str) -> (Vec<u64>, Vec<T>) {
        let bytes = self.read(name);
        let file = npyz::NpyFile::new(&bytes[..]).unwrap();
        (file.shape().to_vec(), file.into_vec().unwrap())
    }
}

pub fn sample(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests", "files", name].iter().collect()
}

/// The bytes of a `.npy` file. `descr` and `shape` are Python literals.
pub fn npy(descr: &str, fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!(
        "{{'descr': {descr}, 'fortran_order': {}, 'shape': {shape}, }}\n",
        if fortran { "True" } else { "False" }
    );
    let latin1: Vec<u8> = header.chars().map(|c| c as u8).collect();
    [b"\x93NUMPY\x01\x00", &(latin1.len() as u16).to_le_bytes()[..], &latin1, data].concat()
}
