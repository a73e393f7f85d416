import concurrent.futures
import multiprocessing
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import warpquad as wq

RATES = np.linspace(1, 2, 20_000)
ENDLESS = [
    "wq.quad('cos(k*sin(x))', 0, 1, {'k': np.broadcast_to(1e9, 10**7)}, device=device)",
    "wq.fixed_quad('cos(k*x)', 0, 1, {'k': np.ones(10**7)}, n=10**6, device=device)",
    "wq.select('sin(u*v) > 2', {'u': np.ones((10**6, 1)), 'v': np.ones(10**6)}, count=True)",
]


def integrals(device="cpu"):
    return wq.quad(lambda x, a: np.exp(-a * x), 0, np.inf, (RATES,), device=device).value


def test_threads_may_call_at_once(device):
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        for values in pool.map(integrals, [device] * 8):
            assert_array_equal(values, integrals(device))


def test_other_threads_run_during_a_call():
    """The call goes on until another thread has run, which it could not if the GIL were held."""
    started, has_run = threading.Event(), threading.Event()
    threading.Thread(target=lambda: started.wait() and has_run.set()).start()

    def report(share):
        assert 0 <= share <= 1
        if has_run.is_set():
            raise InterruptedError
        started.set()

    with pytest.raises(InterruptedError):
        wq.quad("cos(k*sin(x))", 0, 1, {"k": np.full(10_000, 1e9)}, progress=report)


@pytest.mark.parametrize("call", ENDLESS)
def test_ctrl_c_stops_a_call_that_would_take_hours(call, device):
    # A shell starts a background job with the signal ignored.
    timer = "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    timer += "threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()"
    script = f"import os, signal, threading, numpy as np, warpquad as wq\ndevice = {device!r}\n{timer}\n{call}"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60, check=False)
    assert done.stderr.endswith("KeyboardInterrupt\n") and done.returncode == -signal.SIGINT


def in_a_child(device):
    try:
        return integrals(device), wq.gauss_legendre(100_000)[1].sum(), wq.moments(np.ones((900, 900)), 300)[0, 0]
    except RuntimeError as error:
        return str(error)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_works_or_says_why_not(device):
    expected = in_a_child(device)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        found = pool.apply_async(in_a_child, (device,)).get(timeout=60)
    if device == "cpu":
        assert_array_equal(found[0], expected[0])
        assert found[1:] == expected[1:]
    else:
        assert "spawn" in found


def many(device=None):
    return wq.quad("exp(-k*x)/(1 + x)", 0, np.inf, {"k": np.linspace(1, 2, 200_000)}, device=device, threads=1).value


@pytest.mark.gpu
@pytest.mark.filterwarnings("ignore:.*fork")
def test_the_default_device_is_a_gpu_where_that_pays_and_the_cpu_after_a_fork():
    on_cpu, on_gpu = many("cpu"), many("cuda")
    assert (on_cpu != on_gpu).any()
    assert_array_equal(many(), on_gpu)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(many).get(timeout=60), on_cpu)


def test_a_long_call_shows_a_bar(capsys):
    with pytest.warns(wq.IntegrationWarning):
        wq.quad("cos(k*sin(x))", 0, 1, {"k": np.full(200, 1e9)}, progress=True, threads=1)
    assert capsys.readouterr().err.endswith("#| 100%\n")


def test_the_package_carries_the_command():
    command = [sys.executable, "-m", "warpquad", "integrate", "1/x", "--from", "0", "--to", "1"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (3, "value,error,status\nNaN,NaN,divergent\n")
