//! A kernel's source, and its way to machine code.

use std::fmt::{Display, Write};

use super::{cache::Cache, nvrtc::Nvrtc};
use crate::error::Result;

macro_rules! files {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("kernels/", $name)))),+] };
}

const FILES: &[(&str, &str)] = &files![
    "bessel.cuh",
    "coefficients.cuh",
    "series.cuh",
    "special.cuh",
    "table.cuh",
    "exp.cuh",
    "pow.cuh",
    "functions.cuh",
    "pack.cuh",
    "rows.cuh",
    "warp.cuh",
    "wide.cuh",
    "chain.cuh",
    "lookback.cuh",
    "tile.cuh",
    "quadrature.cuh",
    "single.cuh",
    "steps.cuh",
    "quick.cuh",
    "interpreter.cuh",
    "product_step.cuh",
    "adaptive.cu",
    "columns.cu",
    "integrate.cu",
    "legendre.cu",
    "product.cu",
    "scan.cu",
    "select.cu"
];

/// One of the files in `kernels/`, specialised by macros and by a generated `formula.cuh`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Source {
    pub file: &'static str,
    /// Lines of `#define`.
    pub macros: String,
    pub formula: String,
    /// Lines of `static_assert`.
    pub checks: String,
    pub is_optimised: bool,
}

impl Source {
    pub fn new(file: &'static str, formula: String, is_optimised: bool) -> Self {
        Self { file, macros: String::new(), formula, checks: String::new(), is_optimised }
    }

    /// The kernel then compiles only if its struct of this name has the size of `T`, whose bytes it is given.
    pub fn sharing<T>(mut self, name: &str) -> Self {
        writeln!(self.checks, "static_assert(sizeof({name}) == {});", size_of::<T>()).expect("a string takes any text");
        self
    }

    pub fn with(mut self, name: &str, value: impl Display) -> Self {
        writeln!(self.macros, "#define {name} {value}").expect("a string takes any text");
        self
    }

    pub fn compile(&self, nvrtc: &Nvrtc, architecture: i32, cache: Option<&Cache>) -> Result<Vec<u8>> {
        // Multiply-adds are fused only where the source says so: the CPU could not repeat the compiler's choices.
        let options =
            [&format!("-arch=sm_{architecture}"), "-std=c++17", "-fmad=false", "-default-device"].map(String::from);
        let options =
            [&options[..], &[format!("--ptxas-options=-O{}", if self.is_optimised { 3 } else { 0 })]].concat();
        // This leaves textures and the runtime's calls out of the headers that every compilation reads.
        let options = [options, Vec::from_iter((nvrtc.version >= (12, 4)).then(|| "--minimal".into()))].concat();
        let main = format!("{}#include \"{}\"\n{}", self.macros, self.file, self.checks);
        let headers = [FILES, &[("formula.cuh", &self.formula)]].concat();

        let key = format!("{:?}", (nvrtc.version, &options, &main, &headers));
        if let Some(cubin) = cache.and_then(|cache| cache.load(&key)) {
            return Ok(cubin);
        }
        let cubin = nvrtc.compile(&main, &headers, &options)?;
        if let Some(cache) = cache {
            // A read-only home only means compiling again next time.
            let _ = cache.store(&key, &cubin);
        }
        Ok(cubin)
    }
}

#[cfg(test)]
mod tests {
    use rayon::prelude::*;

    use super::*;
    use crate::cuda::{adaptive, integrate, legendre, product, scan, select};

    #[test]
    #[ignore = "needs NVRTC, which tools/test installs"]
    fn every_kernel_compiles_only_with_the_sizes_of_its_structs() {
        let source = legendre::source(crate::ElementType::F32).sharing::<u8>("Job");
        let error = source.compile(&Nvrtc::find(13, 90).unwrap(), 90, None).unwrap_err();
        assert!(error.to_string().contains("static assertion failed"), "{error}");
    }

    #[test]
    #[ignore = "needs NVRTC, which tools/test installs"]
    fn every_kernel_compiles() {
        let sources = [
            vec![legendre::source(crate::ElementType::F32)],
            product::tests::sources(),
            adaptive::tests::sources(),
            integrate::tests::sources(),
            scan::tests::sources(),
            select::tests::sources(),
        ]
        .concat();
        for (file, _) in FILES.iter().filter(|(file, _)| file.ends_with(".cu")) {
            assert!(sources.iter().any(|source| source.file == *file), "nothing here compiles {file}");
        }
        for architecture in [75, 80, 90] {
            let nvrtc = Nvrtc::find(13, architecture).unwrap();
            // The longest formulas take most of the time, and have no code that depends on the card.
            sources.par_iter().filter(|source| architecture == 90 || source.formula.len() < 100_000).for_each(
                |source| {
                    let cubin = source
                        .compile(&nvrtc, architecture, Cache::of_user().as_ref())
                        .unwrap_or_else(|error| panic!("{error}"));
                    assert!(cubin.starts_with(b"\x7fELF"));
                },
            );
        }
    }
}
