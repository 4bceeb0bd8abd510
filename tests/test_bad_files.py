"""Files that cannot be loaded: each gives an error that names the file and the reason."""

import platform
import struct

import pytest

import graphrt as tvm
from support import (
    Graph,
    Record,
    cuda_record,
    factory_blob,
    factory_record,
    flat_blob,
    library_record,
    params_file,
    raises,
    sample,
    tree_blob,
)
from support.formats import string, u64, vector
from support.models import WEIGHTS, affine_blob, affine_graph, create, from_factory


@pytest.fixture
def image(build_library):
    return bytearray(build_library("arithmetic.c", blob=affine_blob()).read_bytes())


@pytest.fixture
def load_bytes(tmp_path):
    def load(data):
        (tmp_path / "bad.so").write_bytes(data)
        return tvm.runtime.load_module(tmp_path / "bad.so")

    return load


def test_missing_file(tmp_path):
    with raises(tvm.FileError, tmp_path / "absent.so", "No such file"):
        tvm.runtime.load_module(tmp_path / "absent.so")


def test_folder(tmp_path):
    with raises(tvm.FileError, tmp_path):
        tvm.runtime.load_module(tmp_path)


def test_not_a_path():
    with raises(TypeError, "NoneType"):
        tvm.runtime.load_module(None)


def test_empty_file(load_bytes):
    with raises(tvm.FileError, "bad.so", "empty"):
        load_bytes(b"")


@pytest.mark.parametrize(
    ("data", "found"),
    [(affine_graph().encode(), "JSON"), (b"MZ" + bytes(200), "Windows"), (bytes(4096), "got")],
    ids=["json", "dll", "zeros"],
)
def test_not_a_library(load_bytes, data, found):
    with raises(tvm.FileError, "bad.so", "expected a shared library", found):
        load_bytes(data)


def test_truncated_library(load_bytes, image):
    for size in (20, 64, 100, *range(1000, len(image) // 2, 1000)):
        with raises(tvm.FileError, "bad.so", "truncated"):
            load_bytes(image[:size])


def test_library_for_another_cpu(load_bytes, image):
    machine = 62 if platform.machine() == "aarch64" else 183
    struct.pack_into("<H", image, 18, machine)
    with raises(tvm.FileError, "bad.so", "x86-64", "AArch64"):
        load_bytes(image)


@pytest.mark.parametrize(
    ("start", "found"),
    [(b"MZ", "Windows"), (b"\xcf\xfa\xed\xfe", "macOS"), (b"\0asm", "WebAssembly")],
)
def test_library_for_another_system(load_bytes, start, found):
    with raises(tvm.FileError, "bad.so", found, "this machine runs Linux on"):
        load_bytes(start + bytes(200))


def test_library_for_android(build_library):
    note = r"""__asm__(".pushsection .note.android.ident, \"a\", %note\n.balign 4\n"
                       ".long 8, 4, 1\n.asciz \"Android\"\n.long 21\n.popsection");
    """
    with raises(tvm.FileError, "compiled for Android on", "this machine runs Linux on"):
        tvm.runtime.load_module(build_library("arithmetic.c", note))


def test_program_for_the_virtual_machine(load_bytes):
    with raises(tvm.FileError, "bad.so", "virtual machine"):
        load_bytes(u64(0xD225DE2F4214151D, 0))


def test_32_bit_library(load_bytes, image):
    image[4] = 1
    with raises(tvm.FileError, "bad.so", "32 bits"):
        load_bytes(image)


def test_symbol_that_nothing_supplies(build_library):
    path = build_library("int vendor_gemm(void);\nint dense(void) { return vendor_gemm(); }\n")
    with raises(tvm.FileError, path.name, "vendor_gemm"):
        tvm.runtime.load_module(path)


@pytest.mark.parametrize(
    "key",
    ["opencl", "vulkan", "tensorrt", "VMExecutable", "AotExecutorFactory", "relax.VMExecutable"],
)
def test_other_runtimes_are_refused_by_name(build_library, key):
    blob = tree_blob(library_record(Record(key, b"payload of unknown length")))
    path = build_library("arithmetic.c", blob=blob)
    with raises(tvm.UnsupportedError, path.name, key):
        tvm.runtime.load_module(path)


def test_unheard_of_module_in_a_flat_blob_is_named(build_library):
    path = build_library("arithmetic.c", blob=flat_blob(Record("acme_npu", b"payload")))
    with raises(tvm.UnsupportedError, path.name, "acme_npu"):
        tvm.runtime.load_module(path)


@pytest.mark.parametrize(
    "source",
    [
        "void *__TVMFFIFunctionCall;\n",
        "char __tvm_ffi__library_bin[8];\n",
        "int __tvm_ffi_main(void) { return 0; }\n",
        "int TVMFFIErrorSetRaised(void);\nint run(void) { return TVMFFIErrorSetRaised(); }\n",
    ],
    ids=["pointer", "blob", "function", "import"],
)
def test_the_tvm_ffi_abi_is_refused(build_library, source):
    path = build_library(source)
    with raises(tvm.UnsupportedError, path.name, "tvm-ffi"):
        tvm.runtime.load_module(path)


def import_tree(row_ptr, children):
    return Record("_import_tree", vector(row_ptr, u64) + vector(children, u64))


FACTORY = factory_record(affine_graph(), WEIGHTS)
KERNEL = cuda_record("//", {"k": (["handle"], ["blockIdx.x"])})


def with_tree(row_ptr, children):
    return flat_blob(FACTORY, library_record(), import_tree(row_ptr, children))


# Each with the field that its error names.
DAMAGED_BLOBS = {
    "size beyond the symbol": (u64(1 << 40) + affine_blob()[8:], "the module blob"),
    "huge record count": (string(u64(1 << 60) + string("_lib")), "the list of modules"),
    "huge key": (string(u64(1, 1 << 62)), "module 0: truncated or damaged: its kind"),
    "child out of range": (with_tree([0, 1, 1], [7]), "item 0 of the list of children is 7"),
    "row out of range": (with_tree([0, 2, 2], [1]), "item 1 of row_ptr is 2"),
    "too few rows": (with_tree([0], [1]), "row_ptr should have 3 items"),
    "huge launch tag": (
        flat_blob(KERNEL).replace(string("blockIdx.x"), u64(999) + b"blockIdx.x"),
        "module 'cuda': kernel 'k': item 0 of the launch tags",
    ),
    "weight": (
        affine_blob().replace(u64(2, 3, 24), u64(2, 4, 24), 1),
        "module 'GraphExecutorFactory': tensor 'scale'",
    ),
    "graph is not JSON": (
        factory_blob("{nodes", WEIGHTS),
        "model 'default': graph JSON: not valid",
    ),
    "graph is inconsistent": (
        factory_blob(affine_graph().replace("[[0, 0, 0], [1", "[[4, 0, 0], [1"), WEIGHTS),
        "model 'default': graph JSON is inconsistent: node 'product'",
    ),
}


@pytest.mark.parametrize("damage", DAMAGED_BLOBS)
def test_damaged_blob(build_library, damage):
    blob, field = DAMAGED_BLOBS[damage]
    path = build_library("arithmetic.c", blob=blob)
    with raises(tvm.FileError, f"{path}: ", field):
        from_factory(path)


def test_blob_cut_short_anywhere(build_library, load_bytes):
    blob = factory_blob("{}", WEIGHTS, KERNEL)
    image = bytearray(build_library("arithmetic.c", blob=blob).read_bytes())
    start = image.index(blob)
    for size in range(0, len(blob) - 8, 3):
        image[start : start + 8] = u64(size)
        with raises(tvm.FileError, "bad.so"):
            load_bytes(image)


def test_factory_weight_that_does_not_fit_its_graph(build_library):
    blob = factory_blob(affine_graph(), {**WEIGHTS, "bias": sample((5, 7))})
    path = build_library("arithmetic.c", blob=blob)
    with raises(tvm.TVMError, f"{path}: model 'default': weight 'bias'", "(2, 3)", "(5, 7)"):
        from_factory(path)


def test_a_file_is_named_though_the_message_has_its_letters(build_library, tmp_path, monkeypatch):
    blob = factory_blob(affine_graph(), {**WEIGHTS, "bias": sample((5, 7))})
    monkeypatch.chdir(tmp_path)
    (tmp_path / "w").write_bytes(build_library("arithmetic.c", blob=blob).read_bytes())
    with pytest.raises(tvm.TVMError, match=r"^w: model 'default': weight 'bias'"):
        from_factory("w")


def test_separate_files_are_not_taken_for_those_of_the_factory(build_library):
    path = build_library("arithmetic.c", blob=affine_blob())
    with pytest.raises(tvm.FileError, match=r"^graph JSON: "):
        create("{nodes", path)
    with pytest.raises(tvm.ArgumentError, match=r"^params file: weight 'bias'"):
        from_factory(path).load_params(params_file({"bias": sample((5, 7))}))


def test_graph_that_makes_a_linked_weight_larger_than_it_is(build_library):
    graph = Graph()
    graph.input("data", (1,))
    text = graph.json(graph.input("scale", (2**20,)))
    with raises(tvm.FileError, "linked parameters", "'scale' float32 (1048576,)"):
        create(text, build_library("arithmetic.c", "linked_params.c"))


def test_runtime_pointer_that_cannot_be_written(build_library):
    path = build_library("const long __TVMFuncCall = 1;\n")
    with raises(tvm.FileError, path, "'__TVMFuncCall' is not a variable"):
        tvm.runtime.load_module(path)
