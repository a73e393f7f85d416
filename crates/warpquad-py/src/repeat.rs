//! A formula that an earlier call with the same log has left. `_tracing/repeats.py` says what for.

use pyo3::{
    prelude::*,
    types::{PyDict, PyList, PyString, PyTuple},
};

use crate::{
    echo::{Value, is_number},
    probe::Probe,
};

#[pyclass(frozen)]
pub struct Repeat(Known);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Known {
    probe: Py<Probe>,
    /// For each number of the log, the name of its parameter, or else the value that is written into the text.
    words: Vec<Py<PyAny>>,
    /// The place of each array in `args`, and its name.
    slots: Vec<(usize, Py<PyString>)>,
    /// A new trace would write these into the text.
    constants: Vec<f64>,
    /// The share by which the function may differ from the formula.
    agreement: f64,
    /// Gives an array's element at one end, or else a stand-in such as these.
    element: Py<PyAny>,
    typical: [f64; 2],
}

#[pymethods]
impl Repeat {
    #[new]
    fn new(known: Known) -> Self {
        Self(known)
    }

    /// The formula's parameters, if it takes these `numbers`, and agrees with `function` in the first row and the last.
    fn parameters<'py>(
        &self,
        numbers: &Bound<'py, PyList>,
        function: Value<'py>,
        args: Bound<'py, PyTuple>,
        lower: Value<'py>,
        upper: Value<'py>,
    ) -> PyResult<Option<Bound<'py, PyDict>>> {
        let (py, Known { probe, words, slots, constants, agreement, element, typical }) = (args.py(), &self.0);
        let captured = PyDict::new(py);
        for (word, number) in words.iter().map(|word| word.bind(py)).zip(numbers) {
            match number.extract::<f64>() {
                _ if !word.is_instance_of::<PyString>() && word.eq(&number)? => {}
                Ok(value) if word.is_instance_of::<PyString>() && value.is_finite() && !constants.contains(&value) => {
                    captured.set_item(word, value)?
                }
                _ => return Ok(None),
            }
        }
        let has_rows = !(slots.is_empty() && is_number(&lower) && is_number(&upper));
        for (end, typical) in [0, -1].into_iter().zip(typical).take(1 + usize::from(has_rows)) {
            let (mut row, mut own) = (captured.clone(), args.clone());
            if !slots.is_empty() {
                let mut items = Vec::from_iter(&args);
                row = captured.copy()?;
                for (at, name) in slots {
                    items[*at] = element.bind(py).call1((&items[*at], end, typical))?;
                    row.set_item(name, &items[*at])?;
                }
                own = PyTuple::new(py, items)?;
            }
            let limit = |limit: &Value<'py>, otherwise: f64| match is_number(limit) {
                true => limit.extract(),
                false => element.bind(py).call1((limit, end, otherwise))?.extract(),
            };
            let (Ok(lower), Ok(upper)) = (limit(&lower, f64::NEG_INFINITY), limit(&upper, f64::INFINITY)) else {
                return Ok(None);
            };
            if !probe.get().agrees_again((function.clone(), own), &row, [lower, upper], *agreement)? {
                return Ok(None);
            }
        }
        slots.iter().try_for_each(|(at, name)| captured.set_item(name, args.get_item(*at)?))?;
        Ok(Some(captured))
    }
}
