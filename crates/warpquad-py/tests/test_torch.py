"""Integrals as operations of PyTorch."""

import math

import numpy as np
import pytest

import warpquad as wq

torch = pytest.importorskip("torch")
close = torch.testing.assert_close


@pytest.fixture
def inputs(device):
    k, b = ([0.5, 1.0, 2.0], [[1.0], [3.0]])
    return [torch.tensor(own, dtype=torch.float64, device=device, requires_grad=True) for own in (k, b)]


def decay(k, b):
    return wq.quad("exp(-k*x)", 0, b, {"k": k}).value


def by_rule(k, b):
    return wq.fixed_quad("exp(-k*x)", 0.0, b, {"k": k}, 20)


def exact(k, b):
    return -torch.expm1(-k * b) / k


def gradients(function, inputs):
    return torch.autograd.grad(function(*inputs).square().sum(), inputs)


@pytest.mark.parametrize(
    "function",
    [
        decay,
        by_rule,
        lambda k, b: wq.quad("where(x < k, x, b), exp(1j*k*x)", 0, "2.5*b", {"k": k, "b": b}, rtol=1e-11).value,
        lambda k, b: wq.quad(lambda x: torch.exp(-k * x) * torch.where(x < b, x, 0.0), 0, np.inf, rtol=1e-11).value,
    ],
)
def test_gradcheck(function, inputs):
    assert torch.autograd.gradcheck(function, inputs, check_forward_ad=True, check_batched_grad=True)


def test_other_kinds_of_integral(inputs):
    (k, b), expected = inputs, gradients(exact, inputs)
    close(gradients(lambda k, b: wq.cumulative_quad("exp(-k*x)", b[:, 0], {"k": k}, initial=0).value, inputs), expected)
    close(gradients(lambda k, b: wq.dblquad(lambda y, x: torch.exp(-k * x), 0, b, 0, 1).value, inputs), expected)
    close(gradients(lambda k, b: wq.quad("-k*x", 0, b, {"k": k}, log=True).value.exp(), inputs), expected)
    close(gradients(decay, [k.float(), b.float()]), [own.float() for own in expected])


@pytest.mark.parametrize("function", [decay, by_rule])
def test_transforms(function, inputs):
    k, b = (own.detach() for own in inputs)
    for transform in (
        lambda f: torch.vmap(f, (0, None)),
        lambda f: torch.vmap(torch.vmap(f, (0, None)), (None, 1)),
        lambda f: torch.vmap(torch.func.grad(lambda k, b: f(k, b).sum(), (0, 1)), (0, None)),
        lambda f: torch.func.grad(lambda k, b: torch.vmap(f, (0, None))(k, b).sum(), (0, 1)),
        lambda f: torch.func.jacfwd(f, (0, 1)),
        lambda f: torch.func.jacrev(f, (0, 1)),
    ):
        close(transform(function)(k, b), transform(exact)(k, b))


def test_a_captured_parameter_gets_its_gradient(inputs):
    k, b = torch.nn.Parameter(inputs[0].detach()), inputs[1]
    close(gradients(lambda *_: wq.quad(lambda x: np.exp(-k * x), 0, b).value, [k, b]), gradients(exact, [k, b]))
    with pytest.raises((RuntimeError, TypeError, ValueError), match=r"grad|cpu"):
        wq.quad(lambda x: np.exp(-k) * x, 0, 1)
    with pytest.raises(wq.TraceError, match="torch's sum"):
        wq.quad(lambda x: torch.sum(k * x), 0, 1)
    with pytest.raises(TypeError, match="opaque"):
        wq.quad(wq.opaque(np.exp), 0, b)


def test_a_function_of_torch_is_checked_against_real_calls():
    with pytest.raises(wq.TraceError, match="but its trace gives"):
        wq.quad(lambda x: torch.exp(x) * torch.is_tensor(x), 0, 1)


def test_second_derivatives_are_refused(inputs):
    k, b = (own.detach() for own in inputs)
    first = torch.autograd.grad(decay(*inputs).sum(), inputs[0], create_graph=True)[0]
    named = wq.quad("exp(-k*x)", 0, b, {"k": inputs[0]}, gradient=["k"]).gradient["k"].value
    close(named.sum(0), first)
    for second in (
        first.sum().backward,
        named.sum().backward,
        lambda: torch.func.hessian(lambda k: decay(k, b).sum())(k),
        lambda: torch.func.jacrev(torch.func.jacfwd(decay))(k, b),
        lambda: torch.func.jacfwd(torch.func.jacfwd(decay))(k, b),
    ):
        with pytest.raises(NotImplementedError, match="first derivatives only"):
            second()


def test_a_failure_warns_and_is_nan(device):
    k = torch.tensor([-1.0, 0.0, 1.0], device=device, requires_grad=True)
    with pytest.warns(wq.IntegrationWarning, match="1 of 3 derivatives by k"):
        result = wq.quad("abs(k)*x**-k", 0, 1, {"k": k})
    result.value.sum().backward()
    close(k.grad.cpu(), torch.tensor([-0.25, np.nan, np.nan]), equal_nan=True)
    assert result.code.tolist() == [0, 0, 3] and result.status.tolist() == ["ok", "ok", "divergent"]


def test_the_operation(inputs):
    calls = []

    def keep(graph, _):
        calls.extend(node.args[1:] for node in graph.graph.nodes if "warpquad" in str(node.target))
        return graph

    torch.compile(decay, backend=keep, fullgraph=True)(*inputs)
    ((call, by),) = calls
    torch.library.opcheck(torch.ops.warpquad.integrate.default, (inputs, call, list(by)))


def test_compiled_code(inputs):
    compiled = wq.compile(lambda x, k: np.exp(-k * x))
    for function, is_whole in (
        (decay, True),
        (by_rule, True),
        (lambda k, b: wq.quad(compiled, 0, b, (k,), rtol=1e-9)[0], True),
        (lambda k, b: torch.vmap(decay, (0, None), 1)(k, b)[..., 0], True),
        (lambda k, b: wq.quad(lambda x: torch.exp(-k * x), 0, b).value, False),
    ):
        torch.compiler.reset()
        function = torch.compile(function, backend="aot_eager", fullgraph=is_whole)
        close(gradients(function, inputs), gradients(exact, inputs))
        with torch.compiler.set_stance("fail_on_recompile"):
            doubled = [(2 * own).detach().requires_grad_() for own in inputs]
            close(gradients(function, doubled), gradients(exact, doubled))


def test_compiled_code_follows_its_numbers_and_gives_no_warning(device):
    @torch.compile(backend="aot_eager")
    def power(s, upper):
        result = wq.quad("x**s", 0, upper, {"s": s})
        return result.value, result.code

    for upper in (1.0, 2.0, 3.0):
        value, code = power(torch.tensor([1.0, -1.0], device=device), upper)
        close(value.cpu(), torch.tensor([upper**2 / 2, np.nan], dtype=torch.float64), equal_nan=True)
        assert code.tolist() == [0, 3]


@pytest.mark.gpu
def test_compiled_code_does_not_wait_for_its_stream():
    inputs = [torch.full((1000,), own, dtype=torch.float64, device="cuda", requires_grad=True) for own in (2.0, 3.0)]
    function, stream = torch.compile(decay, fullgraph=True), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        gradients(function, inputs), torch.cuda._sleep(1), inputs[0].detach().add_(0)
        torch.cuda._sleep(2_000_000_000)
        inputs[0].detach().add_(1)
        found = gradients(function, inputs)
        assert not stream.query()
        close(found, gradients(exact, inputs))


def test_the_gallery_recovers_a_moving_limit():
    import tube_voltage_torch as example

    truth = torch.tensor([2.0, 80.0], dtype=torch.float64)
    close(example.fitted(example.log_signal(*truth.log())), truth, rtol=2e-3, atol=0)


@pytest.mark.parametrize("wrap", [lambda function: function, wq.opaque])
@pytest.mark.parametrize("number", [float, math.exp, torch.Tensor.item])
def test_a_gradient_is_not_lost_in_a_plain_number(wrap, number):
    k = torch.tensor(0.5, requires_grad=True)
    with pytest.raises(wq.TraceError, match="gradient would be lost"):
        wq.quad(wrap(lambda x: number(k) * x), 0, 2)
    assert wq.quad(wrap(lambda x: number(k.detach()) * x), 0, 2).value == pytest.approx(2 * number(k.detach()))


def test_a_table_or_a_list_refuses_what_needs_a_gradient():
    values = torch.ones(3, requires_grad=True)
    with pytest.raises(ValueError, match="a table is a constant"):
        wq.Table([0, 1, 2], values)
    with pytest.raises(TypeError, match="stack them"):
        wq.quad("k*x", 0, 1, {"k": [values[0], values[1]]})


@pytest.mark.filterwarnings("ignore::warpquad.IntegrationWarning")
def test_a_failed_row_spoils_a_gradient_only_if_it_counts(device):
    k = torch.tensor(2.0, dtype=torch.float64, device=device, requires_grad=True)
    result = wq.quad("k*x**s", 0, 1, {"k": k, "s": torch.tensor([1.0, -1.0], device=device)})
    assert torch.autograd.grad(result.value[result.ok].sum(), k, retain_graph=True)[0].item() == pytest.approx(0.5)
    assert torch.autograd.grad(result.value.sum(), k)[0].isnan()
