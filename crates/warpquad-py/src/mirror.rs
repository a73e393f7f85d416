//! Runs a plain function on [`Echo`]s. It reaches other objects only through mirrors, so no echo can be left in one.

use pyo3::{
    intern,
    prelude::*,
    pyclass::CompareOp,
    types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple, PyType},
};

use crate::echo::{Echo, Log, Value, is_number, refusal};

/// A longer sequence is not unpacked into names.
const MOST_UNPACKED: usize = 64;

/// What only Python can say.
#[pyclass(frozen)]
pub struct Mirrors(Rules);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Rules {
    function: Py<PyType>,
    method: Py<PyType>,
    cell: Py<PyType>,
    array: Py<PyType>,
    float64: Py<PyType>,
    builtins: Py<PyDict>,
    /// Gives the global names of some code, or `None` unless it is plain.
    globals_of: Py<PyAny>,
    /// Whether a callable is a step of a formula.
    is_step: Py<PyAny>,
}

#[pymethods]
impl Mirrors {
    #[new]
    fn new(rules: Rules) -> Self {
        Self(rules)
    }

    /// The steps of `function(x, *args)` and the numbers that they meet, or `None` unless it is plain.
    fn log_of<'py>(
        own: &Bound<'py, Self>,
        function: Value<'py>,
        x_type: Value<'py>,
        args: &Bound<'py, PyTuple>,
    ) -> PyResult<Option<(Bound<'py, PyTuple>, Bound<'py, PyList>)>> {
        let (py, rules) = (own.py(), &own.get().0);
        let (steps, numbers) = (PyList::empty(py), PyList::empty(py));
        let log = Log { steps: steps.clone().unbind(), numbers: numbers.clone().unbind() };
        let mirror = Mirror { real: function.unbind(), mirrors: own.clone().unbind(), log };
        let input = |kind: &Value<'py>| Ok(Bound::new(py, mirror.log.step(py, kind, &[])?)?.into_any());
        let argument = |value: Value<'py>| match value.get_type() {
            kind if kind.is(&rules.array) => input(&kind),
            // Whether a list is an array depends on what it holds.
            _ if value.is_instance_of::<PyList>() => Err(refusal()),
            kind => steps.append(kind).and_then(|()| mirror.of(value)),
        };
        let run = || {
            let args = [input(&x_type)].into_iter().chain(args.iter().map(argument)).collect::<PyResult<Vec<_>>>()?;
            steps.append(mirror.__call__(&PyTuple::new(py, args)?, None)?.cast_exact::<Echo>()?.get().place)
        };
        match run() {
            Ok(()) => Ok(Some((steps.to_tuple(), numbers))),
            Err(error) if error.is_instance_of::<pyo3::exceptions::PyException>(py) => Ok(None),
            Err(interrupt) => Err(interrupt),
        }
    }
}

/// An object of which a plain function may only read attributes and items, or call it if it is plain too.
#[pyclass(frozen)]
struct Mirror {
    real: Py<PyAny>,
    mirrors: Py<Mirrors>,
    log: Log,
}

impl Mirror {
    /// What the function gets in the place of a value.
    fn of<'py>(&self, value: Value<'py>) -> PyResult<Value<'py>> {
        let py = value.py();
        if self.is_inert(&value) {
            return Ok(value);
        }
        let mirror = Self { real: value.unbind(), mirrors: self.mirrors.clone_ref(py), log: self.log.clone_ref(py) };
        Ok(Bound::new(py, mirror)?.into_any())
    }

    /// Whether it runs none of the user's code, and can hold nothing.
    fn is_inert(&self, value: &Value) -> bool {
        value.is_exact_instance_of::<PyFloat>()
            || value.is_exact_instance_of::<PyInt>()
            || value.is_exact_instance_of::<PyBool>()
            || value.is_exact_instance_of::<PyString>()
            || value.is_exact_instance(self.mirrors.get().0.float64.bind(value.py()))
    }

    fn container<'py>(&self, py: Python<'py>) -> PyResult<&Value<'py>> {
        let real = self.real.bind(py);
        let is_known = real.is_exact_instance_of::<PyTuple>()
            || real.is_exact_instance_of::<PyList>()
            || real.is_exact_instance_of::<PyDict>()
            || real.is_exact_instance(self.mirrors.get().0.array.bind(py));
        is_known.then_some(real).ok_or_else(refusal)
    }

    /// The same code as a Python `function`, with a mirror of each of its globals, defaults and closed-over variables.
    fn copy<'py>(&self, function: &Value<'py>) -> PyResult<Value<'py>> {
        let (py, rules) = (function.py(), &self.mirrors.get().0);
        let code = function.getattr(intern!(py, "__code__"))?;
        let names = rules.globals_of.bind(py).call1((&code,))?.cast_into::<PyTuple>()?;
        // Which numbers are written into a formula depends on the code.
        self.log.steps.bind(py).append(&code)?;
        let (real, globals) = (function.getattr(intern!(py, "__globals__"))?.cast_into::<PyDict>()?, PyDict::new(py));
        for name in names {
            let value = real.get_item(&name)?.or(rules.builtins.bind(py).get_item(&name)?).ok_or_else(refusal)?;
            globals.set_item(name, self.of(value)?)?;
        }
        // A warning is filtered by its module's name, and shown once by its registry. Imports need the builtins.
        for name in [intern!(py, "__builtins__"), intern!(py, "__name__"), intern!(py, "__warningregistry__")] {
            real.get_item(name)?.map_or(Ok(()), |value| globals.set_item(name, value))?;
        }
        let each = |name, mirrored: &dyn Fn(Value<'py>) -> PyResult<Value<'py>>| {
            let Ok(own) = function.getattr(name)?.cast_into::<PyTuple>() else { return Ok(None) };
            PyTuple::new(py, own.iter().map(mirrored).collect::<PyResult<Vec<_>>>()?).map(Some)
        };
        let defaults = each(intern!(py, "__defaults__"), &|value| self.of(value))?;
        let contents = |cell: Value<'py>| self.of(cell.getattr(intern!(py, "cell_contents"))?);
        let cells = each(intern!(py, "__closure__"), &|cell| rules.cell.bind(py).call1((contents(cell)?,)))?;
        rules.function.bind(py).call1((code, globals, py.None(), defaults, cells))
    }
}

#[pymethods]
impl Mirror {
    fn __getattribute__<'py>(&self, name: &Bound<'py, PyString>) -> PyResult<Value<'py>> {
        // NumPy would ask for its protocols.
        if name.to_cow()?.starts_with('_') && name.to_cow()?.ends_with("__") {
            return Err(refusal());
        }
        self.of(self.real.bind(name.py()).getattr(name)?)
    }

    fn __getitem__<'py>(&self, key: &Value<'py>) -> PyResult<Value<'py>> {
        if self.is_inert(key) { self.of(self.container(key.py())?.get_item(key)?) } else { Err(refusal()) }
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Value<'py>> {
        let items = self.container(py)?.try_iter()?.take(MOST_UNPACKED).map(|item| self.of(item?));
        Ok(PyTuple::new(py, items.collect::<PyResult<Vec<_>>>()?)?.try_iter()?.into_any())
    }

    fn __bool__(&self) -> PyResult<bool> {
        Err(refusal())
    }

    fn __richcmp__(&self, _other: &Value, _comparison: CompareOp) -> PyResult<bool> {
        Err(refusal())
    }

    #[pyo3(signature = (*args, **named))]
    fn __call__<'py>(&self, args: &Bound<'py, PyTuple>, named: Option<&Bound<'py, PyDict>>) -> PyResult<Value<'py>> {
        let (py, rules) = (args.py(), &self.mirrors.get().0);
        let real = self.real.bind(py);
        if real.is_exact_instance(rules.function.bind(py)) {
            return self.copy(real)?.call(args, named);
        }
        if real.is_exact_instance(rules.method.bind(py)) {
            let [function, owner] =
                [intern!(py, "__func__"), intern!(py, "__self__")].map(|name| self.of(real.getattr(name)?));
            return rules.method.bind(py).call1((function?, owner?))?.call(args, named);
        }
        let operands = Vec::from_iter(args);
        if named.is_some() || !rules.is_step.bind(py).call1((real,))?.is_truthy()? {
            Err(refusal())
        } else if operands.iter().all(is_number) {
            // Whether NumPy has a part in the call must show in the log.
            self.log.steps.bind(py).append(real).and_then(|()| real.call1(args))
        } else {
            Ok(Bound::new(py, self.log.step(py, real, &Vec::from_iter(&operands))?)?.into_any())
        }
    }
}
