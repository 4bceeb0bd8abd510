"""Loading device code and launching its kernels."""

import shutil
import struct
import subprocess

import numpy as np
import pytest

import graphrt as tvm
from support import TESTS, assert_same, cuda_record, factory_blob, flat_blob, raises, sample
from support.cuda_models import DEVICE_CODE, KERNELS, PTX, SHAPE, WEIGHTS, cuda_graph, reference
from support.models import assert_computes, create, create_single, from_factory

pytestmark = pytest.mark.gpu


@pytest.fixture
def create_with_code(build_cuda_library):
    def create_model(*records):
        path = build_cuda_library(factory_blob(cuda_graph(), WEIGHTS, *records))
        return from_factory(path, tvm.cuda())

    return create_model


def architecture():
    return int(tvm.cuda().compute_version.replace(".", ""))


def run_tool(name, *arguments):
    if shutil.which(name) is None:
        pytest.skip(f"needs {name}")
    subprocess.run([name, *arguments], check=True)


def assemble(folder, sm):
    cubin = folder / "kernels.cubin"
    run_tool("ptxas", f"-arch=sm_{sm}", TESTS / "models" / "kernels.ptx", "-o", cubin)
    return cubin


class TestDeviceCode:
    def test_ptx_in_a_flat_blob(self, build_cuda_library):
        path = build_cuda_library(flat_blob(DEVICE_CODE))
        assert_computes(create(cuda_graph(), path, tvm.cuda(), **WEIGHTS), reference, SHAPE)

    def test_cubin(self, create_with_code, tmp_path):
        code = assemble(tmp_path, architecture()).read_bytes()
        assert_computes(create_with_code(cuda_record(code, KERNELS, "cubin")), reference, SHAPE)

    def test_fatbin(self, create_with_code, tmp_path):
        sm, fatbin = architecture(), tmp_path / "kernels.fatbin"
        image = f"--image3=kind=elf,sm={sm},file={assemble(tmp_path, sm)}"
        run_tool("fatbinary", "-64", f"--create={fatbin}", image)
        module = create_with_code(cuda_record(fatbin.read_bytes(), KERNELS, "cubin"))
        assert_computes(module, reference, SHAPE)

    def test_kernel_in_the_second_of_two_modules(self, create_with_code):
        first = cuda_record(PTX, {"scale_kernel": KERNELS["scale_kernel"]})
        second = cuda_record(PTX, {"cuda_add_kernel": KERNELS["cuda_add_kernel"]})
        assert_computes(create_with_code(first, second), reference, SHAPE)

    def test_ptx_too_new_for_the_driver_fails_at_creation(self, create_with_code):
        code = cuda_record(PTX.replace(".version 6.0", ".version 9.9"), KERNELS)
        with raises(tvm.DeviceError, "Unsupported .version 9.9", "driver"):
            create_with_code(code)
        assert_computes(create_with_code(DEVICE_CODE), reference, SHAPE)

    def test_ptx_for_a_newer_gpu_names_both(self, create_with_code):
        if architecture() >= 120:
            pytest.skip("needs a GPU older than sm_120")
        code = PTX.replace(".version 6.0", ".version 8.7").replace("sm_50", "sm_120")
        with raises(tvm.DeviceError, "sm_120", tvm.cuda().device_name):
            create_with_code(cuda_record(code, KERNELS))

    @pytest.mark.real_gpu
    def test_invalid_ptx_gives_the_compilers_log(self, create_with_code):
        with raises(tvm.DeviceError, "INVALID_PTX", "frobnicate"):
            create_with_code(cuda_record(PTX.replace("mul.rn.f32", "frobnicate.f32"), KERNELS))

    @pytest.mark.real_gpu
    def test_cubin_for_another_gpu(self, create_with_code, tmp_path):
        code = assemble(tmp_path, 80 if architecture() // 10 == 7 else 75).read_bytes()
        with raises(tvm.DeviceError, "NO_BINARY_FOR_GPU", tvm.cuda().device_name):
            create_with_code(cuda_record(code, KERNELS, "cubin"))

    def test_kernel_that_is_listed_but_absent_fails_at_creation(self, create_with_code):
        with raises(tvm.TVMError, "cuda_add_kernel"):
            create_with_code(cuda_record(PTX.replace("cuda_add_kernel", "sum_kernel"), KERNELS))

    @pytest.mark.parametrize(
        ("types", "tags", "culprit"),
        [(["float16"], [], "float16"), (["int32x4"], [], "int32x4"), ([], ["warp.x"], "warp.x")],
    )
    def test_signature_that_cannot_be_launched(self, create_with_code, types, tags, culprit):
        with raises(tvm.TVMError, "cuda_add_kernel", culprit):
            create_with_code(cuda_record(PTX, {"cuda_add_kernel": (types, tags)}))


class TestLaunch:
    @pytest.fixture
    def single(self, cuda_library):
        def create_on_gpu(function, shape, dtype="float32", output=None):
            return create_single(function, cuda_library, shape, dtype, tvm.cuda(), output)

        return create_on_gpu

    def test_every_parameter_type(self, single):
        module = single("cuda_scalars", (28,), "uint8")
        for _ in range(2):
            (stored,) = module(np.zeros(28))
            assert stored.tobytes() == struct.pack("<qdifI", -(2**40) - 3, 0.2, -7, 0.1, 4 * 10**9)

    @pytest.mark.parametrize(
        ("given", "grid_and_block"),
        [((2, 3, 4, 5, 6, 7), [6, 3, 5, 4, 7, 2]), ((2, 0, 0, 5, 0, 7), [1, 1, 5, 1, 7, 2])],
        ids=["every tag", "zero means one"],
    )
    def test_launch_tags(self, single, given, grid_and_block):
        module = single("cuda_extents", given, output=((6,), "int32"))
        for _ in range(2):
            assert list(module(np.zeros(given))[0]) == grid_and_block

    @pytest.mark.parametrize("kib", [1, 48, 60])
    def test_dynamic_shared_memory(self, single, kib):
        if kib > 48 and architecture() < 70:
            pytest.skip("needs sm_70")
        shape = (kib * 256,)
        assert_computes(single("cuda_reverse", shape), lambda x: x[::-1], shape)

    def test_shared_memory_limit_covers_every_user_of_a_kernel(self, single):
        if architecture() < 70:
            pytest.skip("needs sm_70")
        for shape in [(52 * 256,), (64 * 256,), (50 * 256,), (64 * 256,)]:
            assert_computes(single("cuda_reverse", shape), lambda x: x[::-1], shape)

    @pytest.mark.parametrize("shape", [(0,), (1,), (700_001,)], ids=str)
    def test_workspaces(self, single, shape):
        assert_computes(single("cuda_quintuple", shape), lambda x: 5 * x, shape)

    def test_global_barrier_is_reset_in_every_run(self, single):
        module = single("cuda_arrive_twice", (1,), "int32")
        assert [module([step])[0][0] for step in (3, 5, 7, 11)] == [6, 10, 14, 22]

    def test_refused_launch_is_an_ordinary_error(self, single, cuda_model):
        too_many_threads = (1, 1, 2048, 1, 1, 1)
        module = single("cuda_extents", too_many_threads, output=((6,), "int32"))
        for _ in range(2):
            with raises(tvm.TVMError, "only_node", "extents_kernel", 2048):
                module(np.zeros(too_many_threads))
        assert_same(cuda_model(sample(SHAPE))[0], reference(sample(SHAPE)))

    def test_launch_with_too_few_values(self, single):
        with raises(tvm.TVMError, "only_node", "extents_kernel", 7, 1):
            single("cuda_forget_launch_extents", (6,))(np.zeros(6))
