//! The files that are being written, which a signal that ends the process must not leave behind.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use tempfile::NamedTempFile;

static DRAFTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub fn create_in(folder: &Path) -> io::Result<NamedTempFile> {
    let mut drafts = DRAFTS.lock().unwrap_or_else(PoisonError::into_inner);
    #[cfg(unix)]
    if drafts.is_empty() {
        remove_when_ended()?;
    }
    let draft = tempfile::Builder::new().prefix(".warpquad-").make_in(folder, |draft| File::create_new(draft))?;
    drafts.push(draft.path().into());
    Ok(draft)
}

/// Catching the file-size signal turns it into an ordinary failed write. Schedulers send the last four before a kill.
#[cfg(unix)]
fn remove_when_ended() -> io::Result<()> {
    use signal_hook::{consts::signal::*, iterator::Signals, low_level::emulate_default_handler};
    let ending = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU];
    let mut signals = Signals::new(ending.into_iter().filter(|&signal| !is_ignored(signal)).chain([SIGXFSZ]))?;
    std::thread::Builder::new().spawn(move || {
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            let drafts = DRAFTS.lock().unwrap_or_else(PoisonError::into_inner);
            drafts.iter().for_each(|draft| _ = std::fs::remove_file(draft));
            let _ = emulate_default_handler(signal);
        }
    })?;
    Ok(())
}

/// As `nohup` leaves a hang-up.
#[cfg(unix)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills in the present one.
    unsafe {
        let mut present: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut present) == 0 && present.sa_sigaction == libc::SIG_IGN
    }
}
