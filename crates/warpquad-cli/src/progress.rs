//! What a command shows on standard error while it runs: a bar on a terminal, and with `--verbose` its phases.

use std::{
    io::{self, IsTerminal},
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::{options::Common, tell};

/// A job that ends sooner shows no bar.
const PATIENCE: Duration = Duration::from_millis(500);

pub struct Progress {
    verbose: bool,
    /// Rows printed to the same terminal would tear the bar, and show progress themselves.
    may_draw: bool,
    bar: ProgressBar,
    phases: Vec<(&'static str, Duration)>,
    last_lap: Instant,
}

impl Progress {
    pub fn new(common: &Common) -> Self {
        let may_draw = io::stderr().is_terminal() && (common.output.is_some() || !io::stdout().is_terminal());
        Self { verbose: common.verbose, may_draw, bar: ProgressBar::hidden(), phases: vec![], last_lap: Instant::now() }
    }

    /// Counts the time since the last lap as part of `phase`.
    pub fn lap(&mut self, phase: &'static str) {
        let spent = std::mem::replace(&mut self.last_lap, Instant::now()).elapsed();
        match self.phases.iter_mut().find(|(name, _)| *name == phase) {
            Some((_, total)) => *total += spent,
            None => self.phases.push((phase, spent)),
        }
    }

    pub fn name_device(&self, device: &warpquad::Device) {
        if self.verbose {
            tell(format_args!("device: {device}"));
        }
    }

    /// Says how many items are coming, if that is known, and what they are.
    pub fn expect(&mut self, total: Option<usize>, unit: &'static str) {
        total.into_iter().for_each(|total| self.bar.set_length(total as u64));
        self.bar.set_message(unit);
    }

    /// Shows that `done` items are finished.
    pub fn advance(&mut self, done: usize) {
        self.bar.set_position(done as u64);
        if self.may_draw && self.bar.elapsed() > PATIENCE {
            self.may_draw = false;
            let layout = self
                .bar
                .length()
                .map_or("{human_pos} {msg}", |_| "{wide_bar} {percent}% {human_pos} {msg}, {eta} left");
            self.bar.set_style(ProgressStyle::with_template(layout).expect("the layout is valid"));
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
            self.bar.tick();
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
        if self.verbose {
            self.phases
                .iter()
                .for_each(|(phase, spent)| tell(format_args!("{phase}: {:.3} ms", 1e3 * spent.as_secs_f64())));
        }
    }
}
