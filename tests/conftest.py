"""Fixtures and markers for the whole suite."""

import pytest

import graphrt

pytest.register_assert_rewrite("support")

from support import CORPUS, LibraryBuilder  # noqa: E402
from support.models import affine_blob, from_factory  # noqa: E402
from support.targets import Target  # noqa: E402

STAND_IN_NAME = "Stand-in GPU"  # What tests/fake_cuda calls its devices.

MARKERS = {
    "gpu": "needs a GPU, or the stand-in driver of tests/fake_cuda",
    "real_gpu": "needs a real GPU: the stand-in driver will not do",
    "whole_gpu": "reads the GPU's free memory, so no other process may be using it",
    "stand_in": "needs the stand-in driver, to count or fail driver calls",
}


def pytest_configure(config):
    for name, meaning in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    config.addinivalue_line("markers", "sanitizer: small enough to run under compute-sanitizer")
    # A warning that a test does not expect is a fault: working scripts must run in silence.
    config.addinivalue_line("filterwarnings", "error::graphrt.GraphrtWarning")


def pytest_make_parametrize_id(val, argname):
    """Parallel workers must agree on each test's name, and an archive's bytes hold the time."""
    return argname if isinstance(val, bytes) else None


def pytest_runtest_setup(item):
    needs = {marker.name for marker in item.iter_markers()} & MARKERS.keys()
    if not needs:
        return
    device = graphrt.cuda(0)
    is_stand_in = device.exist and device.device_name == STAND_IN_NAME
    if "stand_in" in needs and not is_stand_in:
        pytest.skip("needs the stand-in driver (test_stand_in.py runs it)")
    if not device.exist or ("real_gpu" in needs and is_stand_in):
        pytest.skip("needs an NVIDIA GPU")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Keeps what the tests link out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRAPHRT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def build_library(tmp_path_factory):
    """`build_library("name.c", blob=..., flags=...)` gives the path of a shared library."""
    return LibraryBuilder(tmp_path_factory.mktemp("libraries"))


@pytest.fixture(scope="session")
def corpus():
    """The folder of real graphs and pictures, which is not part of the repository."""
    if not CORPUS.is_dir():
        pytest.skip("needs GRAPHRT_CORPUS, a folder with graphs/ and yolox/")
    return CORPUS


@pytest.fixture(scope="session")
def arithmetic(build_library):
    """models/arithmetic.c, loaded."""
    return graphrt.runtime.load_module(build_library("arithmetic.c"))


@pytest.fixture
def target(arithmetic):
    """The CPU, for tests that gpu/test_cuda_runtime_api.py repeats on a GPU."""
    return Target(graphrt.cpu(), arithmetic, "add")


@pytest.fixture
def model(build_library):
    """A new executor of `support.models.affine`, with its weights."""
    return from_factory(build_library("arithmetic.c", blob=affine_blob()))
