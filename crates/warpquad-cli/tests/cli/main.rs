//! The command as users run it. Tests that compute run on the CPU and on the GPU, or are skipped where there is none.

mod adaptive;
mod bad_input;
mod files;
mod images;
mod integrate;
mod moments;
mod outputs;
mod scratch;
mod sums;
mod text;

use libtest_mimic::{Arguments, Trial};
use scratch::Scratch;

pub type Test = (&'static str, fn(&Scratch));

/// Lists test functions with their names.
#[macro_export]
macro_rules! tests {
    ($list:ident: $($test:ident),+ $(,)?) => {
        pub const $list: &[$crate::Test] = &[$((concat!(module_path!(), "::", stringify!($test)), $test)),+];
    };
}

fn main() {
    let no_gpu = warpquad::gpus().map_or(true, |cards| cards.is_empty());
    let on_each =
        [adaptive::ON_EACH_DEVICE, integrate::ON_EACH_DEVICE, sums::ON_EACH_DEVICE, moments::ON_EACH_DEVICE].concat();
    let on_cpu = [
        &on_each,
        adaptive::ONCE,
        integrate::ONCE,
        files::ONCE,
        bad_input::ONCE,
        sums::ONCE,
        moments::ONCE,
        text::ONCE,
        images::ONCE,
        outputs::ONCE,
    ]
    .concat();
    let on_gpu = [&on_each, integrate::ON_THE_GPU].concat();
    let mut trials = Vec::new();
    for (device, tests) in [("cpu", on_cpu), ("cuda", on_gpu)] {
        for (name, test) in tests {
            let trial = Trial::test(name.replacen("cli", device, 1), move || {
                test(&Scratch::new(device));
                Ok(())
            });
            trials.push(trial.with_ignored_flag(device == "cuda" && no_gpu));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
