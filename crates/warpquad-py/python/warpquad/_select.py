"""Selection that keeps order."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from . import _core, _devices
from ._arrays import labelled, lazy
from ._arrays.libraries import dtype_name, native_dtype, packages_of
from ._arrays.ready import ready
from ._arrays.space import Options, Space, is_ready
from ._checks import refuse_constants
from ._integrand import required_arguments
from ._tracing.call import Call
from ._tracing.formula import formula_of
from ._tracing.trace import Trace

Formula = str | Callable[..., Any]
# Up to this many rows, a GPU makes room for all and so needs one pass. Past it, the kept rows are counted first.
FEW_ROWS = 1 << 20

# Looking a name up in NumPy is a measurable part of a small call.
_from_buffer = np.frombuffer
_compiled = functools.lru_cache(maxsize=256)(_core.Selection)


@functools.lru_cache(maxsize=256)
def _of_column(condition: str, dtype: Any) -> _core.Selection:
    return _compiled(condition, "x", dtype_name(dtype))


class Choice(NamedTuple):
    condition: str
    # What to give for each kept row, or `None` for its number.
    of: str | None
    counts: bool


def select(
    where: Formula,
    data: Any,
    *,
    of: Formula | None = None,
    index: bool = False,
    count: bool = False,
    device: object = None,
    threads: int | None = None,
) -> Any:
    """The elements for which ``where`` is not 0, in C order, as a flat array. The condition is evaluated in f64.

    Parameters
    ----------
    where, of
        Formulas, or functions whose arguments are named as in ``data``. The result holds ``of`` for each kept element.
    data
        One array, which is called ``x``, or a dict of arrays. Those broadcast without being expanded, and without
        ``of`` the result is a dict of what is kept of each. A DataFrame gives its kept rows.
    index, count
        Give the flat indices of the kept elements, or only how many there are.
    """
    is_plain = of is device is threads is None and not (index and count) and type(where) is str
    if is_plain and is_ready(data) and data.ndim:
        dtype = np.int64 if index or count else data.dtype
        selection = _compiled(where, None, None) if index or count else _of_column(where, dtype)
        if not count and (brief := selection.run_briefly(data)) is not None:
            return _from_buffer(brief, dtype)
        job = _devices.native(_devices.AUTO, None), ({"x": data}, data.shape)
        return selection.count(*job) if count else np.asarray(selection.run(*job)).view(dtype)
    if is_plain and not (index or count) and (found := ready({"x": data})):
        library, gpu, card, rows = found
        if rows[1] and (room := math.prod(rows[1])) <= FEW_ROWS:
            out = library.empty((room,), dtype := dtype_name(data.dtype), gpu)
            filled = _of_column(where, dtype).run_into(card, rows, library.lend(out))
            return out if filled == room else out[:filled]
    if (of is not None) + bool(index) + bool(count) > 1:
        raise ValueError("give only one of `of`, `index` and `count`")
    return _select_from(data, where, of, index, count, Options(device, threads))


def _select_from(data: Any, where: Formula, of: Formula | None, index: bool, count: bool, options: Options) -> Any:
    is_table = isinstance(data, Mapping) or hasattr(data, "columns")
    columns = {name: data[name] for name in data} if is_table else {"x": data}
    condition, kept, captured = _texts(where, of, columns, is_table)
    refuse_constants(columns)
    if is_table and not isinstance(data, Mapping):
        used = {*_core.names(condition), *_core.names(kept or "0")}
        columns = {name: column for name, column in columns.items() if name in used} or columns
    operands = columns | captured
    if kept or index or count:
        return _select(Choice(condition, kept, count), options, operands)
    if hasattr(data, "iloc") and is_table:
        return data.iloc[_select(Choice(condition, None, False), options, operands)]
    if not is_table:
        return _select(Choice(condition, "x", False), options, operands)
    each = Choice(condition, "_kept", False)
    return {name: _select(each, options, operands | {"_kept": column}) for name, column in columns.items()}


def _texts(
    where: Formula, of: Formula | None, columns: Mapping[str, Any], is_table: bool
) -> tuple[str, str | None, dict[str, Any]]:
    """Both as formulas, with what they captured."""
    if isinstance(where, str) and (of is None or isinstance(of, str)):
        return where, of, {}
    first, second = (Trace(advice="compute it beforehand, and pass it in `data`") for _ in range(2))
    # The two formulas take their parameters from one set.
    second.words.prefix = "_d"
    texts = _text(first, where, columns, is_table), None if of is None else _text(second, of, columns, is_table)
    return *texts, first.words.captured | second.words.captured


def _text(trace: Trace, formula: Formula, columns: Mapping[str, Any], is_table: bool) -> str:
    if isinstance(formula, str):
        return formula
    if not callable(formula):
        raise TypeError(f"`where` and `of` are formulas or functions, not {type(formula).__name__}")
    if is_table:
        names = required_arguments(formula, columns)
        call = Call(formula, (), {}, {name: name for name in names})
        return formula_of(trace, call, {name: columns.get(name) for name in names})
    return formula_of(trace, Call(formula, (None,), {}, {0: "x"}), columns)


def _kept_type(choice: Choice, arrays: Mapping[str, Any]) -> tuple[str, bool]:
    """The type of the result, and whether that is a column's own."""
    column = arrays.get(choice.of.strip()) if choice.of else None
    if getattr(column, "ndim", 0):
        return native_dtype(choice.of or "", column), True
    return "float64" if choice.of else "int64", False


def _select(choice: Choice, options: Options, operands: dict[str, Any]) -> Any:
    packages = packages_of(operands.values())
    if "xarray" in packages:
        return labelled.unlabelled(operands, functools.partial(_select, choice, options))[0]
    if "dask" in packages:
        return _select_lazily(choice, options, operands)
    space = Space(operands, options)
    rows, (dtype, is_column) = space.rows(), _kept_type(choice, space.arrays)
    selection = _compiled(choice.condition, choice.of, dtype if is_column else None)
    if choice.counts:
        return space.run(selection.count, rows)
    if not space.on_gpu:
        return space.returned(np.asarray(space.run(selection.run, rows)).view(dtype))
    room = math.prod(rows[1])
    if room > FEW_ROWS or space.on_gpu.is_immutable:
        room = space.run(selection.count, rows)
    out = space.empty((room,), dtype)
    kept = space.run(selection.run_into, rows, space.lend(out))
    return space.filled(out) if kept == room else out[:kept]


def _select_lazily(choice: Choice, options: Options, operands: dict[str, Any]) -> Any:
    """Blocks are whole slabs along the first axis, so that they follow each other in C order."""
    import dask
    import dask.array as da

    _select(choice, Options(), lazy.without_rows(operands))
    arrays, shape = lazy.aligned(operands, {})
    arrays = {name: array[(None,) * (max(len(shape), 1) - array.ndim)] for name, array in arrays.items()}
    numbers = {name: value for name, value in operands.items() if name not in arrays}
    lengths = max((array.chunks[0] for array in arrays.values()), key=lambda lengths: (sum(lengths) != 1, len(lengths)))
    slabs = {
        name: array.rechunk((lengths if len(array) != 1 else -1, *(-1,) * (array.ndim - 1))).to_delayed().ravel()
        for name, array in arrays.items()
    }
    dtype, starts = _kept_type(choice, arrays)[0], np.cumsum((0, *lengths)) * math.prod(shape[1:])
    pieces = []
    for at in range(len(lengths)):
        job = functools.partial(_select_from_slab, choice, options, int(starts[at]))
        piece = dask.delayed(lazy.call)(job, numbers, list(slabs), *(own[at % len(own)] for own in slabs.values()))
        pieces.append(da.from_delayed(piece, (1 if choice.counts else np.nan,), dtype))
    return da.concatenate(pieces).sum() if choice.counts else da.concatenate(pieces)


def _select_from_slab(choice: Choice, options: Options, start: int, operands: dict[str, Any]) -> Any:
    kept = _select(choice, lazy.on_worker(options, wants_gpu=False), operands)
    return np.array([kept]) if choice.counts else kept if choice.of else kept + start
