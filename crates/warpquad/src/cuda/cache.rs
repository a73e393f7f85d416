//! Compiled kernels on disk. The cache only saves time, so every failure in it counts as a miss.

use std::{
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, Write},
    path::PathBuf,
};

use etcetera::BaseStrategy;
use sha2::{Digest, Sha256};

/// Past this many kernels, the oldest are removed.
const MOST_FILES: usize = 2000;
const SUFFIX: &str = ".kernel";

/// A short key for what this process keeps in memory.
pub fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A folder of files, each a digest of its key and contents followed by the contents.
pub struct Cache {
    folder: PathBuf,
}

impl Cache {
    /// `WARPQUAD_CACHE_DIR`, or `warpquad` in the user's cache folder.
    pub fn of_user() -> Option<Self> {
        let chosen = env::var_os("WARPQUAD_CACHE_DIR").filter(|path| !path.is_empty()).map(PathBuf::from);
        let usual = || Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("warpquad"));
        Some(Self { folder: chosen.or_else(usual)? })
    }

    pub fn load(&self, key: &str) -> Option<Vec<u8>> {
        let file = fs::read(self.path(key)).ok()?;
        let (stored_digest, contents) = file.split_first_chunk()?;
        (*stored_digest == digest(key, contents)).then(|| contents.to_vec())
    }

    /// Renames a whole file into place, so that readers and other writers never see a part of one.
    pub fn store(&self, key: &str, contents: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&digest(key, contents))?;
        file.write_all(contents)?;
        file.persist(self.path(key))?;
        self.keep_newest(MOST_FILES)
    }

    fn keep_newest(&self, count: usize) -> io::Result<()> {
        let ours = |entry: &fs::DirEntry| entry.file_name().to_string_lossy().ends_with(SUFFIX);
        let mut files: Vec<_> = fs::read_dir(&self.folder)?.flatten().filter(ours).collect();
        if files.len() > count {
            files.sort_by_cached_key(|file| file.metadata().and_then(|about| about.modified()).ok());
            files[..files.len() - count].iter().try_for_each(|file| fs::remove_file(file.path()))?;
        }
        Ok(())
    }

    fn path(&self, key: &str) -> PathBuf {
        self.folder.join(digest(key, &[]).map(|byte| format!("{byte:02x}")).concat() + SUFFIX)
    }
}

fn digest(key: &str, contents: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(key).chain_update(contents).finalize().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn empty_cache() -> (tempfile::TempDir, Cache) {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join("not/yet/made");
        (home, Cache { folder })
    }

    #[test]
    fn a_damaged_or_misplaced_file_is_a_miss_and_is_mended() {
        let (_home, cache) = empty_cache();
        cache.store("other", b"other code").unwrap();
        cache.store("key", b"machine code").unwrap();
        let whole = fs::read(cache.path("key")).unwrap();
        let mut flipped = whole.clone();
        flipped[40] ^= 1;
        for damaged in [vec![], whole[..35].to_vec(), flipped, fs::read(cache.path("other")).unwrap()] {
            fs::write(cache.path("key"), damaged).unwrap();
            assert_eq!(cache.load("key"), None);
            cache.store("key", b"machine code").unwrap();
            assert_eq!(cache.load("key").unwrap(), b"machine code");
        }
    }

    #[test]
    fn a_folder_that_cannot_be_written_is_a_miss() {
        // A file in the way stops even the superuser.
        let (home, cache) = empty_cache();
        fs::write(home.path().join("not"), "").unwrap();
        assert!(cache.store("key", b"machine code").is_err());
        assert_eq!(cache.load("key"), None);
    }

    #[test]
    fn concurrent_writers_leave_whole_files() {
        let (_home, cache) = empty_cache();
        std::thread::scope(|scope| {
            for writer in 0..8 {
                let cache = &cache;
                scope.spawn(move || {
                    for _ in 0..20 {
                        cache.store("key", &[writer; 50_000]).unwrap();
                        let read = cache.load("key").unwrap();
                        assert_eq!(read, [read[0]; 50_000]);
                    }
                });
            }
        });
        assert_eq!(fs::read_dir(&cache.folder).unwrap().count(), 1);
    }

    #[test]
    fn pruning_spares_files_that_are_not_ours() {
        let (_home, cache) = empty_cache();
        ["a", "b", "c"].iter().for_each(|key| cache.store(key, b"code").unwrap());
        fs::write(cache.folder.join("notes.txt"), "mine").unwrap();
        cache.keep_newest(1).unwrap();
        assert_eq!(fs::read_dir(&cache.folder).unwrap().count(), 2);
        assert!(cache.folder.join("notes.txt").exists());
    }
}
