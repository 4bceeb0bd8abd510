"""`graphrt build`: an ONNX model, saved as a file that loads without `onnx`."""

from __future__ import annotations

import argparse
import os
import re
import time
from typing import Sequence

import graphrt
from graphrt._built import PRECISIONS
from graphrt._files.destination import Destination
from graphrt._files.file import BUILT_SIGNATURE, BUILT_SUFFIX
from graphrt._inspection.report import inspect_model
from graphrt._messages import size_text
from graphrt.cli import Parser, _option_types, _output, _shapes
from graphrt.cli._fields import print_fields
from graphrt.cli._model_fields import model_fields
from graphrt.cli._progress import progress

_DESCRIPTION = """\
Build an ONNX model, and save it as one file of data. That loads without the
onnx package, and runs on the CPU or a GPU. No compiler is needed."""

_EXAMPLES = """\
examples:
  graphrt build resnet18.onnx
  graphrt build bert.onnx -o bert-128.grt --shape ids=1,128 --shape mask=1,128"""


def _parser() -> Parser:
    parser = Parser(
        prog="graphrt build",
        description=_DESCRIPTION,
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("model", metavar="MODEL", type=_option_types.path, help="an ONNX file")
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        type=_option_types.path,
        help=f"where to save it (default: its name with {BUILT_SUFFIX}, in the current folder)",
    )
    _shapes.add_option(parser)
    parser.add_argument(
        "--precision",
        choices=PRECISIONS,
        default="fp32",
        help="how a GPU multiplies; the CPU always uses float32 (default: fp32)",
    )
    _output.add_json_option(parser)
    return parser


def main(arguments: Sequence[str]) -> None:
    options = _parser().parse_args(arguments)
    path = options.output or os.path.splitext(os.path.basename(options.model))[0] + BUILT_SUFFIX
    Destination(path, "a built model", re.escape(BUILT_SIGNATURE), [options.model])
    start = time.perf_counter()
    with progress(f"building {options.model}"), _shapes.advice_as_options():
        library = graphrt.build(options.model, options.shapes, options.precision)
    with progress(f"writing {path}"):
        library.export_library(path)
    seconds, size = time.perf_counter() - start, os.path.getsize(path)
    del library
    with progress(f"reading {path} back"):
        (model,) = inspect_model(path)["models"]
    if options.json:
        facts = {"model": options.model, "saved": path, "bytes": size, "build_ms": 1000 * seconds}
        _output.print_json({**facts, **model})
    else:
        print_fields(model_fields(model))
        print()
        print(_output.printable(f"Wrote {path}, {size_text(size)}, in {seconds:.1f} s"))
