//! Where bytes go. A file is written beside its target and takes its place only when whole.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use super::drafts;

pub struct Destination {
    name: String,
    target: Target,
    /// A pipe that is closed is no error, and takes all the rest unread.
    pub outlasts_reader: bool,
}

enum Target {
    /// Standard output, a pipe or a device: nothing that could be replaced.
    Stream(Box<dyn Write>),
    File {
        draft: NamedTempFile,
        path: PathBuf,
    },
}

impl Destination {
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path.filter(|path| *path != "-") else {
            return Ok(Self {
                name: "standard output".into(),
                target: Target::Stream(Box::new(io::stdout())),
                outlasts_reader: false,
            });
        };
        let name = path.display().to_string();
        Ok(Self {
            target: Target::open(path).with_context(|| format!("cannot write {name}"))?,
            name,
            outlasts_reader: false,
        })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let written = match &mut self.target {
            Target::Stream(stream) => stream.write_all(bytes),
            Target::File { draft, .. } => draft.as_file_mut().write_all(bytes),
        };
        if self.outlasts_reader && written.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            self.target = Target::Stream(Box::new(io::sink()));
            return Ok(());
        }
        written.with_context(|| format!("cannot write {}", self.name))
    }

    /// Goes back, so that the next bytes replace the first.
    pub fn rewind(&mut self) -> Result<()> {
        let name = self.name.clone();
        self.file().and_then(Seek::rewind).with_context(|| format!("cannot write {name}"))
    }

    /// Passes each 8-byte word from `start` to the end through `revise`.
    pub fn revise_words(&mut self, start: usize, revise: impl Fn(u64) -> Result<u64>) -> Result<()> {
        const STRETCH: u64 = 1 << 20;
        let file = self.file()?;
        let end = file.stream_position()?;
        for at in (start as u64..end).step_by(STRETCH as usize) {
            let mut words = vec![0u64; STRETCH.min(end - at) as usize / 8];
            file.seek(SeekFrom::Start(at))?;
            file.read_exact(bytemuck::cast_slice_mut(&mut words))?;
            words.iter_mut().try_for_each(|word| revise(*word).map(|revised| *word = revised))?;
            file.seek(SeekFrom::Start(at))?;
            file.write_all(bytemuck::cast_slice(&words))?;
        }
        Ok(())
    }

    fn file(&mut self) -> io::Result<&mut File> {
        match &mut self.target {
            Target::Stream(_) => Err(io::Error::other("a .npy must be an ordinary file")),
            Target::File { draft, .. } => Ok(draft.as_file_mut()),
        }
    }

    pub fn finish(self) -> Result<()> {
        let finished = match self.target {
            Target::Stream(mut stream) => stream.flush(),
            Target::File { draft, path } => replace(draft, &path),
        };
        finished.with_context(|| format!("cannot write {}", self.name))
    }
}

impl Target {
    fn open(path: &Path) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        if let Some(about) = &existing {
            // Opening it also respects a file that its owner has made read-only.
            let file = File::options().append(true).open(path)?;
            if !about.is_file() || path.starts_with("/dev/fd") || path == "/dev/stdout" {
                return Ok(Self::Stream(Box::new(file)));
            }
        }
        // A link stays a link, and the file that it names is replaced.
        let dangling = fs::read_link(path).map_or(path.into(), |target| path.with_file_name("").join(target));
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(dangling))?;
        let folder = path.parent().unwrap_or(&path);
        let draft = drafts::create_in(folder)?;
        if let Some(about) = existing {
            draft.as_file().set_permissions(about.permissions())?;
        }
        Ok(Self::File { draft, path })
    }
}

fn replace(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    // Some file systems report a full disk only now. That is worth the wait when there is a file to lose.
    if path.exists() {
        draft.as_file().sync_data()?;
    }
    draft.persist(path).map(drop).map_err(|failure| failure.error)
}
