"""Millions of integrals at once, on a GPU or on every CPU core, each right or saying why not.

>>> import numpy as np, warpquad as wq
>>> wq.quad(lambda x, a: np.exp(-a * x), 0, np.inf, args=([1, 2, 4],)).value.round(8)
array([1.  , 0.5 , 0.25])

Every function but ``compile``, ``opaque``, ``devices`` and ``gauss_legendre`` takes ``device`` and ``threads``. Arrays on
a GPU are worked on there, and others on a GPU only if that is quicker, unless ``device`` is ``"cpu"``, ``"cuda"`` or
``"cuda:N"``. Results come back as the caller's kind of array.
"""

from ._core import VERSION, FormulaError
from ._devices import devices
from ._fixed import fixed_quad
from ._integrand import Integrand, Opaque, compile, opaque
from ._integrate import quad, quad_vec
from ._legendre import gauss_legendre, legendre, moments, reconstruct
from ._nested import dblquad, nquad, tplquad
from ._result import STATUSES, IntegrationWarning, Result
from ._running import cumulative_quad
from ._select import select
from ._sums import cumsum, sum
from ._table import Table
from ._tracing.errors import TraceError

__version__ = VERSION
__all__ = [
    "STATUSES",
    "FormulaError",
    "Integrand",
    "IntegrationWarning",
    "Opaque",
    "Result",
    "Table",
    "TraceError",
    "compile",
    "cumsum",
    "cumulative_quad",
    "dblquad",
    "devices",
    "fixed_quad",
    "gauss_legendre",
    "legendre",
    "moments",
    "nquad",
    "opaque",
    "quad",
    "quad_vec",
    "reconstruct",
    "select",
    "sum",
    "tplquad",
]
