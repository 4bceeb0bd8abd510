"""The thread pool, Python threads and fork."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import graphrt as tvm
from support import assert_same, raises, run_script, sample
from support.models import SHAPE, WEIGHTS, affine, affine_blob, affine_graph, create, create_single


@pytest.fixture(autouse=True)
def _four_threads(monkeypatch):
    monkeypatch.setenv("TVM_NUM_THREADS", "4")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.fixture
def executor_of(build_library):
    library = tvm.runtime.load_module(build_library("threads.c"))
    return lambda function, size: create_single(function, library, (size,), "int64")


def count_threads(module, tasks=0):
    """How many threads ran the tasks of `meet`, which finish only if they all run at once."""
    (ids,) = module(np.full(module.get_input(0).shape, tasks))
    assert len(set(ids[ids != 0])) == np.count_nonzero(ids)
    return np.count_nonzero(ids)


def in_threads(function, count=4):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(function, range(count)))


def test_thread_count_is_read_at_each_run(executor_of, monkeypatch):
    module = executor_of("meet", 16)
    for count in (3, 1, 7, 2):
        monkeypatch.setenv("TVM_NUM_THREADS", str(count))
        assert count_threads(module) == tvm.runtime.num_threads() == count


def test_omp_num_threads_is_the_second_choice(executor_of, monkeypatch):
    module = executor_of("meet", 16)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert count_threads(module) == 4
    monkeypatch.delenv("TVM_NUM_THREADS")
    assert count_threads(module) == 3


@pytest.mark.parametrize("setting", ["", "0", "-2", "many"])
def test_senseless_thread_count_gives_a_sensible_one(executor_of, monkeypatch, setting):
    monkeypatch.setenv("TVM_NUM_THREADS", setting)
    assert 1 <= count_threads(executor_of("meet", 1024)) <= len(os.sched_getaffinity(0))


def test_operator_that_names_its_number_of_tasks(executor_of):
    assert count_threads(executor_of("meet", 16), tasks=2) == 2


@pytest.mark.parametrize("count", [1, 2, 3])
def test_barrier(executor_of, monkeypatch, count):
    monkeypatch.setenv("TVM_NUM_THREADS", str(count))
    x = sample(count, "int64")
    assert_same(executor_of("rotate", count)(x)[0], np.roll(x, -101))


@pytest.mark.parametrize("failing_task", range(4))
def test_workspaces_and_errors_in_tasks(executor_of, failing_task):
    module = executor_of("copy_in_tasks", 4)
    x = np.arange(10, 14)
    with raises(tvm.OperatorError, "only_node", "a task met a negative value"):
        module(np.where(np.arange(4) == failing_task, -1, x))
    assert_same(module(x)[0], x)


def test_failed_task_does_not_strand_the_others_at_a_barrier(build_library):
    script = """
        import sys, graphrt
        from support.models import create_single
        module = create_single("leave_before_barrier", sys.argv[1], (4,), "int64")
        for x in ([-1, 2, 3, 4], [1, 2, 3, -4], [1, 2, 3, 4]):
            try:
                print(module(x)[0])
            except graphrt.OperatorError as error:
                print("left before the barrier" in str(error))
    """
    result = run_script(script, build_library("threads.c"), timeout=20)
    assert result.stdout.splitlines() == ["True", "True", "[1 2 3 4]"]


def test_separate_executors_run_at_the_same_time(executor_of):
    results = in_threads(lambda i: executor_of("copy_in_pairs", 1)([i + 5])[0][0], count=2)
    assert results == [5, 6]


def test_one_executor_runs_for_one_thread_at_a_time(executor_of):
    module = executor_of("copy_alone", 1)

    def serve(thread):
        for request in range(100 * thread, 100 * thread + 25):
            assert module([request])[0][0] == request
            module.run()

    in_threads(serve)


def test_parallel_operators_in_several_executors(arithmetic):
    def serve(thread):
        module = create(affine_graph(), arithmetic, **WEIGHTS)
        for request in range(25):
            x = sample(SHAPE, seed=100 * thread + request)
            assert_same(module(x)[0], affine(x))

    in_threads(serve)


def test_errors_stay_in_their_own_thread(arithmetic):
    def serve(thread):
        name = "add" if thread % 2 else "copy_unless_negative"
        module = create_single(name, arithmetic, (1,))
        for _ in range(200):
            with raises(tvm.OperatorError, "wrong number" if thread % 2 else "negative value"):
                module([-1])

    in_threads(serve)


def test_child_of_a_fork_runs_its_parents_executor(build_library):
    script = """
        import multiprocessing, sys
        from support.models import assert_computes, from_factory
        module = from_factory(sys.argv[1])
        assert_computes(module)  # Starts the pool's threads, which the child will not have.
        fork = multiprocessing.get_context("fork")
        child = fork.Process(target=assert_computes, args=[module], daemon=True)
        child.start()
        child.join(20)
        assert_computes(module)
        print(child.exitcode)
    """
    result = run_script(script, build_library("arithmetic.c", blob=affine_blob()))
    assert result.stdout == "0\n"


def test_fork_while_the_pool_is_busy(build_library):
    script = """
        import multiprocessing, sys, threading
        from support import assert_same, sample
        from support.models import SHAPE, affine, from_factory
        module, x, done = from_factory(sys.argv[1]), sample(SHAPE), threading.Event()
        busy = from_factory(sys.argv[1])
        busy.set_input("data", x)

        def check():
            assert_same(module(x)[0], affine(x))

        def keep_running():
            while not done.is_set():
                busy.run()

        threading.Thread(target=keep_running).start()
        for _ in range(10):
            child = multiprocessing.get_context("fork").Process(target=check, daemon=True)
            child.start()
            child.join(10)
            if child.exitcode != 0:
                break
        done.set()
        print(child.exitcode)
    """
    result = run_script(script, build_library("arithmetic.c", blob=affine_blob()))
    assert result.stdout == "0\n"


def test_fork_while_another_thread_is_inside_the_executor(build_library):
    script = """
        import multiprocessing, sys, threading, time, graphrt
        from support.models import create_single
        library = graphrt.runtime.load_module(sys.argv[1])
        module, partner = (create_single("copy_in_pairs", library, (1,), "int64") for _ in range(2))
        output = module.get_output(0)
        threading.Thread(target=module, args=[[5]]).start()
        while output.numpy()[0] != 5:  # From then on, the thread waits inside the operator.
            time.sleep(0.001)

        fork = multiprocessing.get_context("fork")
        child = fork.Process(target=lambda: sys.exit(int(module([7])[0][0])), daemon=True)
        child.start()
        partner([0])
        child.join(10)
        print(child.exitcode)
    """
    assert run_script(script, build_library("threads.c")).stdout == "7\n"


def test_exit_while_a_daemon_thread_is_running(build_library):
    script = """
        import sys, threading
        from support.models import assert_computes, from_factory
        module, running = from_factory(sys.argv[1]), threading.Event()
        assert_computes(module)

        def keep_running():
            while True:
                module.run()
                running.set()

        threading.Thread(target=keep_running, daemon=True).start()
        running.wait()
        sys.exit(7)
    """
    path = build_library("arithmetic.c", blob=affine_blob())
    assert run_script(script, path, status=7, timeout=20).stderr == ""
