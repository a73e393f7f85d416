//! Integrals to a tolerance, by a fixed rule, and of a Python function.

use pyo3::{
    prelude::*,
    types::{PyBytes, PyDict, PyFloat, PyInt, PyString},
};
use rayon::prelude::*;
use warpquad::{Definition, Integral, Rows, Rule, Tolerance};

use crate::{arrays::View, device::Device, errors::OrRaise, owned::HostArray, rows::Broadcast};

/// rtol, atol and the most evaluations.
type Wanted = (f64, f64, usize);
/// The value, the error, the evaluations, the status, and whether it is proved.
type One = (f64, f64, u32, u8, bool);

fn tolerance((rtol, atol, evaluations): Wanted) -> PyResult<Tolerance> {
    Tolerance::new(rtol, atol).and_then(|tolerance| tolerance.with_evaluations(evaluations)).or_raise()
}

fn strs(texts: &[String]) -> Vec<&str> {
    texts.iter().map(String::as_str).collect()
}

/// The fields of a `Definition`, in a tuple.
#[derive(FromPyObject)]
struct Texts(String, String, String, Vec<String>, Option<String>, bool, bool, Vec<String>);

impl Texts {
    fn compile<T>(&self, compile: impl FnOnce(&Definition) -> T) -> T {
        let &Self(ref integrand, ref lower, ref upper, ref points, ref weight, is_log, is_principal, ref gradient) =
            self;
        compile(&Definition {
            integrand,
            lower,
            upper,
            points: &strs(points),
            weight: weight.as_deref(),
            is_log,
            is_principal,
            gradient: &strs(gradient),
        })
    }
}

#[pyclass(frozen)]
pub struct RunningQuad(warpquad::RunningQuad);

#[pymethods]
impl RunningQuad {
    #[new]
    fn new(py: Python, texts: Texts) -> PyResult<Self> {
        py.detach(|| texts.compile(warpquad::RunningQuad::of)).map(Self).or_raise()
    }

    /// As [`Quad::run`]. The lines lie along the last axis.
    fn run(&self, py: Python, device: &Device, rows: Broadcast, wanted: Wanted, mut out: View) -> PyResult<usize> {
        let quad = self.0.with_tolerance(tolerance(wanted)?);
        device.run(py, |device| quad.run_into(device, &rows.rows()?, rows.last_axis.max(1), out.output()))
    }
}

#[pyclass(frozen)]
pub struct Quad(warpquad::Quad);

#[pymethods]
impl Quad {
    #[new]
    fn new(py: Python, texts: Texts) -> PyResult<Self> {
        py.detach(|| texts.compile(warpquad::Quad::of)).map(Self).or_raise()
    }

    /// Fills `out` with integrals, and gives how many failed.
    fn run(&self, py: Python, device: &Device, rows: Broadcast, wanted: Wanted, mut out: View) -> PyResult<usize> {
        let quad = self.0.with_tolerance(tolerance(wanted)?);
        device.run(py, |device| quad.run_and_count_failures(device, &rows.rows()?, out.output()))
    }

    /// The same, where no count is wanted and so a GPU need not be waited for.
    fn enqueue(&self, py: Python, device: &Device, rows: Broadcast, wanted: Wanted, mut out: View) -> PyResult<()> {
        let quad = self.0.with_tolerance(tolerance(wanted)?);
        device.run(py, |device| quad.enqueue(device, &rows.rows()?, out.output()))
    }

    /// One row on the CPU, or `None` unless the `operands` are all plain numbers. It spares one integral all set-up.
    fn run_one(&self, operands: &Bound<PyDict>, wanted: Wanted) -> PyResult<Option<One>> {
        let number = |value: &Bound<PyAny>| {
            (value.is_instance_of::<PyFloat>() || value.is_instance_of::<PyInt>())
                .then(|| value.extract::<f64>().ok())?
        };
        let rows = || {
            operands.iter().try_fold(Rows::new(), |rows, (name, value)| {
                rows.with(
                    name.cast::<PyString>().ok()?.to_str().ok().filter(|name| !["x", "pi", "inf"].contains(name))?,
                    number(&value)?,
                )
                .ok()
            })
        };
        // More work than usual might outlast a user's patience, and so needs watching.
        let is_small = wanted.2 <= Tolerance::DEFAULT_EVALUATIONS && self.0.results_per_row() == 1;
        let Some(rows) = rows().filter(|_| is_small) else { return Ok(None) };
        let (quad, mut out) = (self.0.with_tolerance(tolerance(wanted)?), [Integral::default()]);
        operands.py().detach(|| quad.run_into(&warpquad::Device::cpu(), &rows, out.as_mut_slice())).or_raise()?;
        Ok(Some((out[0].value, out[0].error, out[0].evaluations, out[0].status() as u8, out[0].is_proved())))
    }
}

#[pyclass(frozen)]
pub struct Sampled(warpquad::SampledQuad);

#[pymethods]
impl Sampled {
    #[new]
    fn new(parameters: Vec<String>, lower: &str, upper: &str, points: Vec<String>) -> PyResult<Self> {
        warpquad::SampledQuad::with_points(&strs(&parameters), lower, upper, &strs(&points)).map(Self).or_raise()
    }

    /// As [`Quad::run`]. `function` takes the bytes of the points and of each parameter, and gives those of its values.
    fn run(
        &self,
        py: Python,
        device: &Device,
        rows: Broadcast,
        wanted: Wanted,
        mut out: View,
        function: Py<PyAny>,
    ) -> PyResult<usize> {
        let (quad, mut raised) = (self.0.with_tolerance(tolerance(wanted)?), None);
        let call = |xs: &[f64], parameters: &[&[f64]], values: &mut [f64]| {
            let called = Python::attach(|py| {
                let columns = [&[xs], parameters].concat().into_iter().map(|column| HostArray::from(column.to_vec()));
                let given = function.bind(py).call1((columns.collect::<Vec<_>>(),))?;
                bytemuck::cast_slice_mut(values).copy_from_slice(given.cast::<PyBytes>()?.as_bytes());
                PyResult::Ok(())
            });
            called.map_err(|error| raised = Some(error)).map_err(|()| warpquad::Error::Stopped)
        };
        let failures = device.run(py, |_| quad.try_run_into(&rows.rows()?, call, out.output()));
        raised.map_or(failures, Err)
    }
}

#[pyclass(frozen)]
pub struct FixedQuad(warpquad::FixedQuad);

#[pymethods]
impl FixedQuad {
    #[new]
    fn new(py: Python, device: &Device, texts: [String; 3], nodes: usize, gradient: Vec<String>) -> PyResult<Self> {
        let [integrand, lower, upper] = &texts;
        device
            .prepare(py, |_| warpquad::FixedQuad::with_gradient(integrand, lower, upper, nodes, &strs(&gradient)))
            .map(Self)
    }

    fn run(&self, py: Python, device: &Device, rows: Broadcast, mut out: View) -> PyResult<()> {
        device.run(py, |device| self.0.run_into(device, &rows.rows()?, out.output()))
    }

    /// Raises for the first row with an infinite limit.
    fn check_limits(&self, py: Python, device: &Device, rows: Broadcast) -> PyResult<()> {
        device.run(py, |_| self.0.check_limits(&rows.rows()?))
    }
}

/// Fills `out` with one word of each of the `records`, on the host. One thread would take longer over this than a GPU
/// does over the integrals.
#[pyfunction]
pub fn copy_word(py: Python, device: &Device, records: View, word: usize, mut out: View) -> PyResult<()> {
    const ROWS_ON_A_THREAD: usize = 1 << 17;
    let records = records.on_host::<f64>().par_chunks_exact(size_of::<Integral>() / size_of::<f64>());
    let pairs = out.on_host_mut::<f64>().par_iter_mut().zip(records).with_min_len(ROWS_ON_A_THREAD);
    device.prepare(py, |_| {
        pairs.for_each(|(out, record)| *out = record[word]);
        Ok(())
    })
}

/// The nodes, then the weights.
#[pyfunction]
pub fn gauss_legendre(py: Python, device: &Device, nodes: usize) -> PyResult<(HostArray, HostArray)> {
    let (nodes, weights): (Vec<_>, Vec<_>) =
        device.prepare(py, |_| Ok(Rule::new(nodes)?.pairs().iter().copied().unzip()))?;
    Ok((nodes.into(), weights.into()))
}
