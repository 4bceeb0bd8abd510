"""TVM's binary formats: parameter files and module blobs."""

import io
import re
import struct
from typing import NamedTuple, Sequence

import numpy as np

PARAMS_MAGIC = 0xF7E58D4F05049CB7
TENSOR_MAGIC = 0xDD5E40F096B4A13F
TYPE_CODES = {"int": 0, "uint": 1, "float": 2, "handle": 3, "bfloat": 4}


def u64(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def string(text):
    data = text.encode() if isinstance(text, str) else text
    return u64(len(data)) + data


def vector(items, write):
    return u64(len(items)) + b"".join(write(item) for item in items)


def dtype_bytes(name):
    name = {"bool": "uint1", "handle": "handle64"}.get(name, name)
    base, bits, lanes = re.fullmatch(r"([a-z]+)(\d+)(?:x(\d+))?", name).groups()
    return struct.pack("<BBH", TYPE_CODES[base], int(bits), int(lanes or 1))


def tensor(value):
    """`value` is an array, or (array of bits, type name) for a type that NumPy lacks."""
    array, dtype = value if isinstance(value, tuple) else (value, value.dtype.name)
    array = np.asarray(array)
    header = u64(TENSOR_MAGIC, 0) + struct.pack("<iii", 1, 0, array.ndim) + dtype_bytes(dtype)
    return header + u64(*array.shape) + string(array.tobytes())


def params_file(params):
    """The bytes of a .params file that holds {name: array}."""
    return u64(PARAMS_MAGIC, 0) + vector(params, string) + vector(params.values(), tensor)


def read_params_file(data):
    """The reverse of `params_file`, for well-formed files of NumPy's dtypes."""
    stream = io.BytesIO(data)

    def read(layout):
        return struct.unpack(f"<{layout}", stream.read(struct.calcsize(f"<{layout}")))

    def read_string():
        return stream.read(*read("Q"))

    def read_tensor():
        ndim, code, bits = read("24xiBB2x")
        shape = read(f"{ndim}q")
        return np.frombuffer(read_string(), f"{'iuf'[code]}{bits // 8}").reshape(shape)

    names = [read_string().decode() for _ in range(*read("16xQ"))]
    return dict(zip(names, [read_tensor() for _ in range(*read("Q"))]))


class Record(NamedTuple):
    """One module of a blob, with the modules that it imports."""

    key: str
    payload: bytes = b""
    imports: Sequence["Record"] = ()


def library_record(*imports):
    return Record("_lib", b"", imports)


def cuda_record(code, kernels, code_format="ptx"):
    """`kernels` is {name: (argument type names, launch tags)}."""

    def entry(name):
        types, tags = kernels[name]
        return string(name) + string(name) + vector(types, dtype_bytes) + vector(tags, string)

    return Record("cuda", string(code_format) + vector(kernels, entry) + string(code))


def factory_record(graph_json, params, *imports, name="default", key="GraphExecutorFactory"):
    tensors = b"".join(tensor(value) for value in params.values())
    weights = u64(len(params)) + vector(params, string) + tensors
    return Record(key, string(graph_json) + weights + string(name), imports)


def constants_record(constants, users, *imports, key="const_loader"):
    """`constants` is {name: array}, and `users` is {function: names of its constants}."""
    payload = vector(constants, string) + vector(constants.values(), tensor)
    payload += vector(users, string) + vector(users.values(), lambda names: vector(names, string))
    return Record(key, payload, imports)


def flat_blob(*records):
    """The blob of 0.5 and 0.6: a list in which every record is an import of the library."""
    return string(vector(records, lambda record: string(record.key) + record.payload))


def tree_blob(root):
    """The blob of 0.7 and later: the records under `root`, then their import tree."""
    records, row_ptr, children = [root], [0], []
    for record in records:  # Grows as it is walked, breadth first.
        children += range(len(records), len(records) + len(record.imports))
        records += record.imports
        row_ptr.append(len(children))
    return flat_blob(*records, Record("_import_tree", vector(row_ptr, u64) + vector(children, u64)))


def factory_blob(graph_json, params, *device_code, **options):
    """The usual blob of an exported model: factory, then library, then device code."""
    return tree_blob(factory_record(graph_json, params, library_record(*device_code), **options))
