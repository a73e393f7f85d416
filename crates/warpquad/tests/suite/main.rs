//! One suite for every device: each test runs on the CPU and on the GPU, or is skipped where there is none.

mod adaptive;
mod agreement;
mod corpus;
mod data;
mod formulas;
mod functions;
mod gpu;
mod gradients;
mod integrate;
mod known;
mod language;
mod legendre;
mod levels;
mod metamorphic;
mod mistakes;
mod moments;
mod nested;
mod outputs;
mod proved;
mod rule;
mod running;
mod scan;
mod select;
mod special;
mod support;
mod waves;

use libtest_mimic::{Arguments, Trial};
use warpquad::{Cpu, Device, Gpu};

/// Lists test functions with their names.
#[macro_export]
macro_rules! tests {
    ($kind:ty; $($test:ident),+ $(,)?) => {
        pub const TESTS: &[(&str, $kind)] = &[$((concat!(module_path!(), "::", stringify!($test)), $test)),+];
    };
}

fn trial(place: &str, name: &str, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(format!("{place}::{}", name.trim_start_matches("suite::")), || {
        test();
        Ok(())
    })
}

fn main() {
    let no_gpu = warpquad::gpus().map_or(true, |cards| cards.is_empty());
    let gpu = || Gpu::new(0).unwrap();
    let mut trials = Vec::new();
    for (name, test) in [levels::TESTS, mistakes::TESTS, rule::TESTS].concat() {
        trials.push(trial("host", name, test));
    }
    let at_every_level = [
        agreement::TESTS,
        functions::TESTS,
        integrate::TESTS,
        language::TESTS,
        legendre::TESTS,
        moments::TESTS,
        special::TESTS,
        scan::TESTS,
        select::TESTS,
    ];
    // These are slow where multiply-adds are emulated, and `levels` shows that no level changes an integral's bits.
    let at_the_widest = [
        adaptive::TESTS,
        corpus::TESTS,
        data::TESTS,
        gradients::TESTS,
        known::TESTS,
        metamorphic::TESTS,
        nested::TESTS,
        outputs::TESTS,
        proved::TESTS,
        running::TESTS,
        waves::TESTS,
    ];
    for (tests, levels) in [(at_every_level.concat(), usize::MAX), (at_the_widest.concat(), 1)] {
        for (name, test) in tests {
            for cpu in Cpu::every_simd_level().into_iter().take(levels) {
                trials.push(trial(cpu.simd(), name, move || test(&Device::Cpu(cpu))));
            }
            trials.push(trial("cuda", name, move || test(&Device::Gpu(gpu()))).with_ignored_flag(no_gpu));
        }
    }
    for (name, test) in gpu::TESTS {
        trials.push(trial("cuda", name, move || test(gpu())).with_ignored_flag(no_gpu));
    }
    let is_small =
        warpquad::gpus().map_or(true, |cards| cards.first().is_none_or(|card| card.memory < gpu::VAST_BYTES));
    let vast = trial("cuda", "gpu::more_than_2_to_the_32_elements", move || gpu::more_than_2_to_the_32_elements(gpu()));
    trials.push(vast.with_ignored_flag(is_small));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
