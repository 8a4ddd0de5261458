"""How a fit lives in its process: threads, signals, forks, memory and output."""

import multiprocessing
import os
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl
from numpy.testing import assert_array_equal

import gramian
from gramian import KernelPCA, KernelRidge, RobustCovariance


def test_a_fit_and_a_transform_release_the_gil(rng):
    X = rng.normal(size=(3000, 6))
    model = KernelPCA(2, rank=300, n_jobs=1).fit(X)
    request = gramian._core.Request({"rank": 300.0}, gramian._core.OwnStages(), None)
    resources = gramian._core.resources({"n_jobs": 1.0}, lambda stage, done: True)
    for work in (
        lambda: gramian._core.fit_kernel_pca(X, request, resources),
        lambda: model.transform(X),
    ):
        assert any(_main_thread_sees_it_running(work) for _ in range(5))  # a busy machine may wake it late


def _main_thread_sees_it_running(work):
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # a thread now loses the GIL only by releasing it
    try:
        worker = threading.Thread(target=work)
        worker.start()
        running = worker.is_alive()
        worker.join()
        return running
    finally:
        sys.setswitchinterval(interval)


def test_ctrl_c_does_not_wait_for_the_current_task(rng):
    X = rng.normal(size=(3000, 2))
    released = threading.Event()
    calls, workers = [], set()

    def kernel(A, B):
        calls.append(len(A))
        workers.add(threading.current_thread())
        if len(calls) == 1:  # like a long LAPACK call, this one ends only after the test has gone on
            os.kill(os.getpid(), signal.SIGINT)
            assert released.wait(60)
        return A @ B.T

    model = KernelPCA(2, kernel=kernel, n_jobs=1)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X)
    (worker,) = workers
    assert worker.is_alive()
    assert not hasattr(model, "report_")
    worker.join(0.1)  # the library polls at most every 50 ms
    released.set()
    worker.join()
    abandoned = len(calls)
    model.fit(X)
    assert abandoned < (len(calls) - abandoned) / 2


def test_ctrl_c_stops_a_fit_that_would_take_hours(python):
    script = """if True:
        import os, signal, threading, numpy as np, gramian
        X = np.random.default_rng(0).standard_t(3, size=(20_000, 400))
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            gramian.robust_gram(X, updates=1000)
        except KeyboardInterrupt:
            print("stopped")
    """
    assert python("-c", script) == "stopped\n"  # and the interpreter ends cleanly


def test_work_on_the_calling_thread_hears_signals(rng):
    X = rng.standard_t(3, size=(5000, 1000))
    heard = []

    def interrupt_at_the_third(number, frame):  # signals that wait for the call's end would merge into one
        heard.append(frame.f_code.co_name)
        if heard.count("polarize") == 3:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGALRM, interrupt_at_the_third)
    signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
    try:
        with pytest.raises(KeyboardInterrupt):
            gramian.polarize(X, n_jobs=1)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def _fit_and_predict(X, y):
    return KernelRidge(rank=50, n_jobs=2).fit(X, y).predict(X)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fit_fork_and_fit_in_the_child(rng):
    X, y = rng.normal(size=(3000, 3)), rng.normal(size=3000)
    expected = _fit_and_predict(X, y)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(_fit_and_predict, (X, y)).get(timeout=120), expected)
    assert_array_equal(_fit_and_predict(X, y), expected)


def test_threads_share_a_model_and_do_not_change_it(rng):
    X = rng.standard_t(3, size=(2000, 4))
    expected = KernelPCA(3, kernel="poly", degree=2, contamination=0.05, n_jobs=1).fit(X)
    with ThreadPoolExecutor(3) as pool:
        shared = pool.map(expected.transform, [X] * 3)
        own = pool.map(
            lambda jobs: KernelPCA(**expected.get_params() | {"n_jobs": jobs}).fit_transform(X), [2, 3, -1]
        )
        for scores in (*shared, *own):
            assert_array_equal(scores, expected.transform(X))


def test_thread_counts_are_as_before_any_fit(sample):
    X, y = sample
    before = threadpoolctl.threadpool_info()
    KernelRidge(n_jobs=3).fit(X, y).predict(X)
    with pytest.raises(ValueError, match="inf"):
        KernelRidge(n_jobs=3).fit(X, y).predict(X * np.inf)
    with pytest.raises(ValueError, match="inf"):
        KernelRidge(n_jobs=3).fit(X * np.inf, y)
    assert threadpoolctl.threadpool_info() == before


def test_a_fit_obeys_threadpoolctl(rng):
    threads = set()

    def kernel(A, B):
        threads.add(threading.get_ident())
        return A @ B.T

    with threadpoolctl.threadpool_limits(1):
        assert gramian.platform().threads == 1
        KernelPCA(2, kernel=kernel).fit(rng.normal(size=(5000, 3)))
    assert len(threads) == 1


def test_a_mapped_file_is_read_in_place_and_results_are_not_copied(python, rng, tmp_path):
    script = """if True:
        import sys, numpy as np, gramian

        def peak():
            return next(int(line.split()[1]) * 1024 for line in open("/proc/self/status") if "VmHWM" in line)

        X = np.load(sys.argv[1], mmap_mode="r")
        y = X.sum(axis=1)
        before = peak()
        model = gramian.KernelRidge(1.0, kernel="linear", method="empirical", memory="20MB", n_jobs=1)
        model.fit(X, y).predict(X)
        print((peak() - before) / X.nbytes)
        K = gramian.kernel_matrix(X, X[:64], kernel="linear", n_jobs=1)
        print((peak() - before) / K.nbytes)
    """
    np.save(tmp_path / "rows.npy", rng.random((200_000, 64)))
    fitting, result = map(float, python("-c", script, tmp_path / "rows.npy").split())
    assert fitting < 0.7
    assert result < 1.7


def test_verbose_shows_progress_and_the_report(rng, capfd):
    X = rng.normal(size=(100, 3))
    RobustCovariance().fit(X)
    assert capfd.readouterr() == ("", "")
    RobustCovariance(verbose=True).fit(X)
    output, errors = capfd.readouterr()
    assert output == ""
    assert "RobustCovariance: done after" in errors
    assert "trace_ratio" in errors


def test_verbose_names_the_stage(rng, capfd):
    def slow_kernel(A, B):
        threading.Event().wait(0.03)
        return (1 + A @ B.T) ** 6

    KernelPCA(2, kernel=slow_kernel, method="empirical", verbose=True, n_jobs=1).fit(
        rng.normal(size=(300, 4))
    )
    assert "% choosing landmarks" in capfd.readouterr().err


def test_matplotlib_is_optional(python):
    script = """if True:
        import sys
        sys.modules["matplotlib"] = None
        import gramian
        try:
            gramian.plot
        except ModuleNotFoundError as error:
            print(error)
    """
    assert "pip install matplotlib" in python("-c", script)


def test_too_little_address_space_is_an_error_at_import():
    program = """
import resource, sklearn.base
mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + 100_000_000,) * 2)
import gramian
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
    assert "MemoryError: OpenBLAS needs" in done.stderr


@pytest.mark.parametrize("has_other_thread", [False, True])
def test_openblas_is_not_reset_under_another_thread(has_other_thread):
    """An OpenBLAS that was loaded earlier, and has fallen back on slow kernels."""
    linked = subprocess.check_output(["ldd", gramian._core.__file__], text=True)
    if not gramian.platform().simd.startswith("AVX"):
        pytest.skip("there are no faster kernels")
    program = f"""
import ctypes, os, threading
os.environ.update(OPENBLAS_CORETYPE="Prescott", OPENBLAS_NUM_THREADS="1")
blas = ctypes.CDLL({re.search(r"=> (/[^ ]*openblas[^ ]*)", linked)[1]!r})
del os.environ["OPENBLAS_CORETYPE"]
if {has_other_thread}:
    threading.Thread(target=threading.Event().wait, daemon=True).start()
ctypes.CDLL({gramian._core.__file__!r})
blas.openblas_get_corename.restype = ctypes.c_char_p
print(blas.openblas_get_corename().decode(), ctypes.CDLL(None).getenv(b"OPENBLAS_CORETYPE"))
"""
    core, setting = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert (core == "Prescott") == has_other_thread
    assert setting == "0"
