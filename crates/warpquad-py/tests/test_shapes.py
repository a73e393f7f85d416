"""Sums, prefix sums and selections whose size or layout gives them a path of their own."""

import itertools
import math
import operator

import numpy as np
import pytest

import warpquad as wq

FLOATS = ["float32", "float64"]
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
VIEWS = {
    "plain": lambda v: v,
    "transposed": np.transpose,
    "reversed": lambda v: v[::-1, ::-1],
    "every other": lambda v: v[:, ::2],
    "every third, backwards": lambda v: v[:, ::-3],
    "a block": lambda v: v[1:, 2:-1],
    "short rows": lambda v: v[:, 1:4],
    "repeated": lambda v: np.broadcast_to(v[:, :1], v.shape),
}


def cancelling(shape, dtype):
    """Terms whose sum is so much smaller than they are that its bits show the order of additions."""
    random = np.random.default_rng(1)
    half = random.normal(size=(shape[0] // 2, *shape[1:])) * 2.0 ** random.integers(0, 90, (shape[0] // 2, *shape[1:]))
    return random.permuted(np.concatenate([half, -half, np.ones((shape[0] % 2, *shape[1:]))]), axis=0).astype(dtype)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("length", [1, 2, 4, 7, 13, 16, 17, 30, 33, 35, 96, 129, 2000, 8193, 16384, 16390])
def test_a_column_has_the_bits_of_a_line(dtype, length):
    v = cancelling((length, 45), dtype)
    v[:, 0], v[0, 1], v[-1, 2], v[0, 3], v[-1, 3] = -0.0, np.inf, np.nan, np.inf, -np.inf
    lines = np.ascontiguousarray(v.T)
    assert wq.sum(v, 0).tobytes() == wq.sum(lines, 1).tobytes()
    for terms, exclusive in itertools.product((v, np.abs(v)), (False, True)):
        alone = np.array([wq.cumsum(line.copy(), exclusive=exclusive) for line in terms.T])
        assert wq.cumsum(terms, 0, exclusive=exclusive).tobytes() == alone.T.tobytes()
        assert wq.cumsum(terms.T.copy(), 1, exclusive=exclusive).tobytes() == alone.tobytes()


@pytest.mark.parametrize("count", [8, 13, 700])
def test_short_rows_have_the_bits_of_single_lines(count):
    for length in (17, 31, 32, 33, 48, 80, 112, 113, 241, 256, 257):
        rows = np.ascontiguousarray(cancelling((length, count), "float64").T)
        rows[0], rows[1, 0], rows[2, -1] = -0.0, np.inf, np.nan
        assert wq.sum(rows, 1).tobytes() == np.array([wq.cumsum(row)[-1] for row in rows]).tobytes()


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0), (1, 3, 0, 2)])
def test_several_axes_have_the_bits_of_one(device, order):
    v = cancelling((10, 9, 4, 11), "float64").transpose(order)
    for axes in (axes for count in range(5) for axes in itertools.combinations(range(4), count)):
        lines = np.moveaxis(v, axes, range(4 - len(axes), 4))
        expected = wq.sum(lines.reshape(*lines.shape[: 4 - len(axes)], -1).copy(), -1)
        np.testing.assert_array_equal(wq.sum(v, axes[::-1], device=device), expected, strict=True)
        kept = wq.sum(v, axes, keepdims=True, device=device)
        np.testing.assert_array_equal(kept, np.expand_dims(expected, axes), strict=True)


@pytest.mark.parametrize(("dtype", "sign"), [("int32", 1), ("int32", -1), ("uint32", 1)])
@pytest.mark.parametrize("at", [1, 16_383, 16_384, 40_000])
def test_a_prefix_of_32_bits_may_reach_the_limit_but_not_pass_it(device, dtype, sign, at):
    v, limit = np.zeros(40_001, dtype), np.iinfo(dtype).max if sign > 0 else np.iinfo(dtype).min
    v[0], v[at] = limit - sign, sign
    for terms, axis in ((v, None), (np.stack([v, v], 1), 0)):
        found = wq.cumsum(terms, axis, dtype, device=device)
        np.testing.assert_array_equal(found, np.cumsum(terms, axis, dtype), strict=True)
        terms[at] *= 2
        for add in (wq.sum, wq.cumsum):
            with pytest.raises(OverflowError, match=dtype):
                add(terms, axis, dtype, device=device)
        terms[at] = sign
    np.testing.assert_array_equal(wq.cumsum(v, None, dtype, exclusive=True)[1:], np.cumsum(v)[:-1])


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_the_moments_of_a_view_are_those_of_its_copy(device, view):
    v = view(np.random.default_rng(7).random((101, 203)))
    assert wq.moments(v, 9, device=device).tobytes() == wq.moments(v.copy(), 9, device=device).tobytes()


@pytest.mark.parametrize(
    "terms", [[1.5, 2], [2, True, 0.5], [np.float64(1.5), 2.0], [3, 4], [2**70, 0.5], [[1.0], [2.0]]]
)
def test_a_list_is_read_as_numpy_reads_it(terms):
    expected = np.cumsum(terms)
    np.testing.assert_array_equal(wq.cumsum(terms), expected.astype(float) if 2**70 in terms else expected, strict=True)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_a_view_has_the_bits_of_its_copy(dtype, view):
    for v in (view(cancelling((301, 203), dtype)), view(np.random.default_rng(2).random((301, 203), dtype))):
        for add, axis in itertools.product((wq.sum, wq.cumsum), (None, 0, 1)):
            assert add(v, axis).tobytes() == add(v.copy(), axis).tobytes()


@pytest.mark.parametrize("shape", [(1, 100_000), (2, 70_000), (3000, 100), (20_000, 40), (3, 500, 300), (700, 9, 20)])
@pytest.mark.parametrize("threads", [1, 3])
def test_the_columns_of_one_channel_have_the_bits_of_their_copy(shape, threads):
    v = cancelling((*shape, 3), "float32")[..., 1]
    for add in (wq.sum, wq.cumsum):
        assert add(v, -2, threads=threads).tobytes() == add(v.copy(), -2).tobytes()
        assert add(v, -2, float, threads=threads).tobytes() == add(v.astype(float), -2).tobytes()


def test_a_reversed_sum_is_within_an_ulp():
    v = np.random.default_rng(3).random(100_003)
    assert abs(wq.sum(v[::-1]) - math.fsum(v)) <= np.spacing(math.fsum(v))


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
@pytest.mark.parametrize("at", [1, 7, 8, 8191, 8192, 20_002])
@pytest.mark.parametrize("step", [1, -1])
def test_an_integer_prefix_may_reach_the_limit_but_not_pass_it(dtype, at, step):
    v, most = np.zeros(20_003, dtype)[::step], np.iinfo(dtype).max
    v[0], v[at] = most - 1, 1
    np.testing.assert_array_equal(wq.cumsum(v), np.cumsum(v))
    v[at] = 2
    with pytest.raises(OverflowError):
        wq.cumsum(v)
    # An exclusive scan never gives the sum with its last term.
    assert wq.cumsum(v[: at + 1], exclusive=True).tolist() == [0] + [most - 1] * at
    with pytest.raises(OverflowError):
        wq.cumsum(np.append(v, v[:1]), exclusive=True)


@pytest.mark.parametrize("dtype", [*FLOATS, "uint16", "int64"])
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("shape", [(1, 4), (3, 5), (27, 19), (301, 203)])
def test_rare_and_common_values_are_selected(dtype, view, shape):
    v = view(np.random.default_rng(4).integers(0, 1000, shape).astype(dtype))
    # A lone comparison is not interpreted.
    for limit, condition in itertools.product((0, 2, 12, 500, 1000), ("x < {}", "abs(x) < {}")):
        where, kept = condition.format(limit), v < limit
        np.testing.assert_array_equal(wq.select(where, v), v[kept], strict=True)
        np.testing.assert_array_equal(wq.select(where, v, index=True), np.flatnonzero(kept))
        np.testing.assert_array_equal(wq.select(where, v, of="x + 1"), v[kept] + 1)
        assert wq.select(where, v, count=True) == kept.sum()


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("sign", "compare"), COMPARISONS.items())
def test_a_comparison_with_a_number_is_exact_in_f64(dtype, sign, compare):
    sizes = [0.0, 5e-324, 0.1, np.nextafter(0.1, 1), np.nextafter(0.1, 0), 1.0, np.finfo(float).max, np.inf, np.nan]
    edges = np.array([*sizes, *np.negative(sizes)])
    with np.errstate(over="ignore"):
        v = np.tile(edges, 5).astype(dtype)
    wide = v.astype(float)
    for limit in edges.tolist():
        found = wq.select(f"x {sign} c", {"x": v, "c": limit}, index=True)
        np.testing.assert_array_equal(found, np.flatnonzero(compare(wide, limit)))
        assert wq.select(f"x {sign} c", {"x": v, "c": limit}, count=True) == len(found)
        if math.isfinite(limit):
            assert wq.select(f"x {sign} {limit}", v).tobytes() == v[compare(wide, limit)].tobytes()
            assert wq.select(f"{limit} {sign} x", v).tobytes() == v[compare(limit, wide)].tobytes()


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int32", "uint32", "int64", "uint64"])
def test_integers_are_compared_as_their_f64_are(dtype):
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    edges = [least, least + 1, -1, 0, 1, 2, 255, 2**53, 2**53 + 1, most - 1, most]
    v = np.tile(np.array([own for own in edges if least <= own <= most], dtype), 20)
    for limit, (sign, compare) in itertools.product(
        [*edges, least - 1, most + 1, -0.5, 1.5, 1e300], COMPARISONS.items()
    ):
        expected = v[compare(v.astype(float), float(limit))]
        np.testing.assert_array_equal(wq.select(f"x {sign} {float(limit)!r}", v), expected, strict=True)
        assert wq.select(f"x {sign} {float(limit)!r}", np.tile(v, 400), count=True) == 400 * len(expected)


@pytest.mark.parametrize("size", [0, 10, 100_000])
def test_a_selection_can_be_written_to(size):
    v = np.ones(size)
    kept = wq.select("x > 0", v)
    kept += 1
    assert kept.flags.aligned and (kept == 2).all() and (v == 1).all()


@pytest.mark.parametrize("dtype", ["<f2", ">f2"])
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_float16_gives_the_sums_of_its_float32(dtype, view):
    v = view(np.random.default_rng(5).normal(0, 1e-3, (301, 204)).astype(dtype))
    for add, axis in itertools.product((wq.sum, wq.cumsum), (None, 0, 1)):
        np.testing.assert_array_equal(add(v, axis), add(v.astype(np.float32), axis), strict=True)
    assert wq.sum(v[:0]) == 0 and wq.sum(v[:1, :1].reshape(())) == v[0, 0]


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int32", "uint32"])
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_narrow_integers_add_exactly_at_their_limits(dtype, view):
    limits = np.iinfo(dtype)
    v = view(np.random.default_rng(6).choice(np.array([limits.min, limits.max, limits.max], dtype), (37, 9001)))
    for axis in (None, 0, 1):
        np.testing.assert_array_equal(
            wq.sum(v, axis), np.sum(v, axis, "int64" if limits.min else "uint64"), strict=True
        )


@pytest.mark.parametrize("threads", [None, 1])
def test_the_fields_of_many_rows_are_arrays_of_their_own(threads):
    a = np.arange(600_000.0).reshape(2, -1)
    result = wq.quad("a*x", 0, 2, {"a": a}, threads=threads)
    np.testing.assert_allclose(result.value, 2 * a, 1e-12)
    assert (result.error <= 1e-8 * a).all() and not np.shares_memory(result.value, result.estimate)
