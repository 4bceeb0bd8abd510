"""Helpers that make what TVM's compiler makes, with no TVM and no graphrt."""

from .checks import assert_same, raises, sample, warns_once
from .formats import (
    Record,
    constants_record,
    cuda_record,
    factory_blob,
    factory_record,
    flat_blob,
    library_record,
    params_file,
    tree_blob,
)
from .graphs import Graph
from .libraries import CORPUS, ROOT, TESTS, LibraryBuilder
from .scripts import run_python, run_script

__all__ = [
    "CORPUS",
    "ROOT",
    "TESTS",
    "Graph",
    "LibraryBuilder",
    "Record",
    "assert_same",
    "constants_record",
    "cuda_record",
    "factory_blob",
    "factory_record",
    "flat_blob",
    "library_record",
    "params_file",
    "raises",
    "run_python",
    "run_script",
    "sample",
    "tree_blob",
    "warns_once",
]
