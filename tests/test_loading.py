"""Each form of library that TVM 0.5 to 0.19 exported."""

import ctypes
import gc
import os
import shutil

import numpy as np
import pytest

import graphrt as tvm
from graphrt.contrib import graph_executor
from support import (
    Graph,
    assert_same,
    constants_record,
    cuda_record,
    factory_blob,
    factory_record,
    flat_blob,
    library_record,
    params_file,
    raises,
    run_script,
    sample,
    tree_blob,
)
from support.models import (
    SHAPE,
    WEIGHTS,
    affine_blob,
    affine_graph,
    assert_computes,
    create,
    create_single,
    from_factory,
)

LINKAGES = ["pointers", "c_back_end", "system_lib", "hidden_system_lib", "prefixed_system_lib"]
UNUSED_DEVICE_CODE = cuda_record("// PTX", {"kernel0": (["handle", "int32"], ["blockIdx.x"])})
OTHER_WEIGHTS = {"scale": np.full(SHAPE, 2, "float32"), "bias": np.ones(SHAPE, "float32")}


@pytest.fixture(scope="module")
def link(build_library, tmp_path_factory):
    """Builds models/arithmetic.c with one of LINKAGES."""
    hide_all = tmp_path_factory.mktemp("link") / "hide_all.map"
    hide_all.write_text("{ local: *; };")
    hidden = [f"-Wl,--version-script={hide_all}"]

    def build(linkage, blob=None):
        if linkage == "pointers":
            return build_library("arithmetic.c", blob=blob)
        flags = ["-DTVM_ABI_DIRECT_CALLS"]
        if linkage == "c_back_end":
            return build_library("arithmetic.c", blob=blob, flags=flags)
        if linkage == "prefixed_system_lib":
            flags.append('-DPREFIX="net_"')
        link_flags = [] if linkage == "system_lib" else hidden
        return build_library(
            "arithmetic.c", "system_lib.c", blob=blob, flags=flags, link_flags=link_flags
        )

    return build


@pytest.mark.parametrize("linkage", LINKAGES)
class TestLinkage:
    def test_library_graph_and_params(self, link, linkage):
        library = tvm.runtime.load_module(str(link(linkage)))
        module = graph_executor.create(affine_graph(), library, tvm.cpu())
        module.load_params(bytearray(params_file(WEIGHTS)))
        assert_computes(module)

    def test_factory(self, link, linkage):
        assert_computes(from_factory(link(linkage, affine_blob())))

    def test_packed_function(self, link, linkage):
        assert_computes(create_single("sort_rows", link(linkage), SHAPE), np.sort)

    def test_error_message(self, link, linkage):
        with raises(tvm.OperatorError, "wrong number of arguments"):
            create_single("add", link(linkage), SHAPE)(sample(SHAPE))


@pytest.mark.parametrize("option", ["-Wl,-z,now", "-Wl,--hash-style=sysv", "-s"])
def test_linker_options(build_library, option):
    path = build_library("arithmetic.c", flags=["-DTVM_ABI_DIRECT_CALLS"], link_flags=[option])
    assert_computes(create(affine_graph(), path, **WEIGHTS))


def test_prefixed_function_by_its_full_name(link):
    module = create_single("net_sort_rows", link("prefixed_system_lib"), SHAPE)
    assert_computes(module, np.sort)


def test_system_libraries_do_not_share_a_registry(link):
    first = tvm.runtime.load_module(link("hidden_system_lib", affine_blob(name="first")))
    second = tvm.runtime.load_module(link("hidden_system_lib"))
    assert (list(first.model_names), list(second.model_names)) == (["first"], [])


@pytest.mark.parametrize(
    "blob", [None, flat_blob(), flat_blob(UNUSED_DEVICE_CODE)], ids=["none", "empty", "cuda"]
)
def test_nnvm_model_with_three_argument_operators(build_library, blob):
    graph = Graph()
    data, offset = graph.input("data", (2, 3, 4)), graph.input("offset", (2, 3, 4))
    text = graph.json(graph.op("fuse_subtract", data, offset, flatten=True))
    module = create(text, build_library("three_arguments.c", blob=blob))
    weight = sample((2, 3, 4), seed=9)
    module.load_params(params_file({"offset": weight}))
    assert_computes(module, lambda x: x - weight, (2, 3, 4))


@pytest.mark.parametrize("key", ["GraphRuntimeFactory", "GraphExecutorFactory"])
@pytest.mark.parametrize("name", ["default", "face_detector"])
def test_factory_keys_and_names(build_library, key, name):
    path = build_library("arithmetic.c", blob=affine_blob(key=key, name=name))
    library = tvm.runtime.load_module(path)
    assert list(library.model_names) == [name]
    assert_computes(graph_executor.GraphModule(library[name](tvm.cpu())))
    assert_computes(graph_executor.GraphModule(library.get_function(name)(tvm.cpu())))


def test_several_factories(build_library):
    second = factory_record(affine_graph(), OTHER_WEIGHTS, library_record(), name="second")
    first = factory_record(affine_graph(), WEIGHTS, library_record(), second, name="first")
    path = build_library("arithmetic.c", blob=tree_blob(first))
    assert sorted(tvm.runtime.load_module(path).model_names) == ["first", "second"]
    assert_computes(from_factory(path, name="first"))
    assert_computes(from_factory(path, name="second"), lambda x: 2 * x + 1)


def test_unknown_factory_lists_the_known_ones(build_library):
    path = build_library("arithmetic.c", blob=affine_blob(name="face_detector"))
    library = tvm.runtime.load_module(path)
    for look_up in (library.__getitem__, library.get_function):
        with raises(tvm.MissingFunctionError, "default", "face_detector"):
            look_up("default")


def test_plain_library_has_no_factory(arithmetic):
    with raises(tvm.MissingFunctionError, "default"):
        arithmetic["default"]


def test_executors_of_one_factory_have_their_own_weights(build_library):
    factory = tvm.runtime.load_module(build_library("arithmetic.c", blob=affine_blob()))["default"]
    changed, untouched = (graph_executor.GraphModule(factory(tvm.cpu())) for _ in range(2))
    changed.set_input("scale", OTHER_WEIGHTS["scale"])
    changed.get_input("bias").copyfrom(OTHER_WEIGHTS["bias"])
    assert_computes(changed, lambda x: 2 * x + 1)
    assert_computes(untouched)
    assert_computes(graph_executor.GraphModule(factory(tvm.cpu())))


@pytest.mark.parametrize("key", ["metadata", "const_loader"])
@pytest.mark.parametrize("has_constants", [False, True])
def test_constants_record_between_factory_and_library(build_library, key, has_constants):
    contents = ({"add_const_0": sample(5)}, {"add": ["add_const_0"]}) if has_constants else ({}, {})
    loader = constants_record(*contents, library_record(), key=key)
    blob = tree_blob(factory_record(affine_graph(), WEIGHTS, loader))
    assert_computes(from_factory(build_library("arithmetic.c", blob=blob)))


def test_operator_that_needs_its_constants_handed_over_is_refused(build_library):
    # The initialiser takes a C++ array object. Skipping it would compute with no constants.
    initialiser = "int __init_add(void) { return 0; }\n"
    loader = constants_record({"c": sample(5)}, {"add": ["c"]}, library_record())
    blob = tree_blob(factory_record(affine_graph(), WEIGHTS, loader))
    with raises(tvm.UnsupportedError, "add"):
        from_factory(build_library("arithmetic.c", initialiser, blob=blob))


def test_several_library_records(build_library):
    blob = tree_blob(library_record(library_record(), UNUSED_DEVICE_CODE))
    assert_computes(create(affine_graph(), build_library("arithmetic.c", blob=blob), **WEIGHTS))


class TestLinkedParams:
    LINKED = np.arange(1, 7, dtype="float32").reshape(SHAPE)

    @pytest.fixture
    def module(self, build_library):
        path = build_library("arithmetic.c", "linked_params.c")
        return create(affine_graph(), path, bias=WEIGHTS["bias"])

    def test_are_weights(self, module):
        assert "scale" not in module.input_names
        assert_same(module.get_input("scale"), self.LINKED)
        assert_computes(module, lambda x: x * self.LINKED + WEIGHTS["bias"])

    def test_can_be_replaced_although_read_only_in_the_library(self, module):
        module.load_params(params_file(WEIGHTS))
        assert_computes(module)


class TestPrivateCopy:
    @pytest.fixture
    def path(self, build_library, tmp_path):
        return shutil.copy(build_library("arithmetic.c", blob=affine_blob()), tmp_path / "net.so")

    def test_loading_twice_and_dropping_the_first(self, path):
        first, second = (create_single("sort_rows", path, SHAPE) for _ in range(2))
        assert_computes(first, np.sort)  # The library now holds a function handle.
        del first
        gc.collect()
        assert_computes(second, np.sort)

    def test_deleting_the_file(self, path):
        library = tvm.runtime.load_module(path)
        path.unlink()
        assert_computes(graph_executor.GraphModule(library["default"](tvm.cpu())))

    def test_rewriting_the_file_in_place(self, path, build_library):
        old = from_factory(path)
        other = build_library("arithmetic.c", blob=factory_blob(affine_graph(), OTHER_WEIGHTS))
        path.write_bytes(other.read_bytes())
        new = from_factory(path)
        path.write_bytes(b"")
        assert_computes(old)
        assert_computes(new, lambda x: 2 * x + 1)

    def test_a_library_is_never_mistaken_for_a_released_one(self, build_library):
        # This one cannot be unmapped, so the dynamic loader remembers the name it was opened by.
        tvm.runtime.load_module(build_library("three_arguments.c", link_flags=["-Wl,-z,nodelete"]))
        gc.collect()
        assert_computes(create(affine_graph(), build_library("arithmetic.c"), **WEIGHTS))

    def test_the_same_file_opened_by_another_runtime_is_untouched(self, path):
        pointer = ctypes.c_void_p.in_dll(ctypes.CDLL(str(path)), "__TVMBackendAllocWorkspace")
        assert_computes(from_factory(path))
        assert pointer.value is None

    def test_relative_path(self, path, monkeypatch):
        monkeypatch.chdir(path.parent)
        assert_computes(from_factory(path.name))

    def test_no_descriptor_or_mapping_is_left(self, path, tmp_path):
        def held():
            gc.collect()
            with open("/proc/self/maps") as maps:
                return len(os.listdir("/proc/self/fd")), maps.read().count("memfd:")

        damaged = tmp_path / "damaged.so"
        damaged.write_bytes(path.read_bytes()[:2000])
        before = held()
        for _ in range(20):
            assert_computes(from_factory(path))
            with raises(tvm.FileError):
                tvm.runtime.load_module(damaged)
        assert held() == before


@pytest.mark.parametrize("order", ["before", "after"])
def test_beside_a_runtime_that_exports_the_same_symbols(build_library, link, order):
    script = """
        import ctypes, sys
        order, other_path, their_model, *paths = sys.argv[1:]

        def open_other():
            return ctypes.CDLL(other_path, ctypes.RTLD_GLOBAL)

        if order == "before":
            open_other()
        from support.models import WEIGHTS, affine_graph, assert_computes, create
        modules = [create(affine_graph(), path, **WEIGHTS) for path in paths]
        calls = ctypes.c_int.in_dll(open_other(), "other_runtime_calls")
        for module in modules:
            assert_computes(module)
        print(calls.value)
        ctypes.CDLL(their_model).add(None, None, 0)  # Reports an error to its own runtime.
        print(calls.value)
    """
    other = build_library("other_runtime.c")
    result = run_script(script, order, other, link("c_back_end"), *map(link, LINKAGES))
    assert result.stdout.split() == ["0", "1"]
