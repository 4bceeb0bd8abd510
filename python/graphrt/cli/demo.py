"""`graphrt demo`: the packaged detector on a generated scene."""

from __future__ import annotations

import argparse
import importlib.util
import shlex
import time
from typing import Any, Sequence

import numpy as np
import numpy.typing as npt

import graphrt
from graphrt._device import Device
from graphrt._files.destination import Destination
from graphrt._messages import warn
from graphrt.cli import Parser, _option_types, _output
from graphrt.contrib.graph_executor import GraphModule
from graphrt.demo import MODEL_PATH, scenes

_PICTURE = "detections.png"
_PICTURE_SIDE = 768


def _parser() -> Parser:
    parser = Parser(
        prog="graphrt demo",
        description="Find the shapes in a generated scene with a detector that comes with graphrt, "
        "check\nthe answer against the scene, and draw it if Pillow is installed.",
        epilog="The exit status is 1 if the answer is wrong.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        type=_option_types.path,
        help=f"save the picture as this PNG (default: {_PICTURE})",
    )
    parser.add_argument(
        "--seed",
        type=_option_types.integer(0),
        default=scenes.DEMO_SEED,
        help="the scene to generate; the detector errs on a few",
    )
    parser.add_argument(
        "--device",
        type=_option_types.device,
        help="cpu, cuda or cuda:N (default: a GPU if there is one that it can run on)",
    )
    _output.add_json_option(parser)
    return parser


def _load(device: Device | None) -> GraphModule:
    if device is None and graphrt.cuda().exist:
        try:
            return graphrt.load(MODEL_PATH, graphrt.cuda())
        except (graphrt.UnsupportedError, graphrt.OutOfMemoryError, graphrt.DeviceError) as error:
            warn(f"running on the CPU, because the GPU would not do: {error}")
    return graphrt.load(MODEL_PATH, device)


def _as_input(pixels: npt.NDArray[Any], side: int) -> Any:
    blocks = pixels.reshape(1, side, len(pixels) // side, side, -1, 3)
    return blocks.mean(axis=(2, 4)) / 127.5 - 1


def _draw(pixels: npt.NDArray[Any], rows: npt.NDArray[Any], path: str) -> str:
    destination = Destination(path, "a PNG picture", rb"\x89PNG")
    picture = graphrt.draw_detections(pixels, rows, labels=scenes.CLASSES, normalized=True)
    with destination.writing() as partial:
        picture.save(partial, "PNG")
    return path


def _draw_if_possible(pixels: npt.NDArray[Any], rows: npt.NDArray[Any]) -> str | None:
    """A picture that nobody asked for is no cause to fail."""
    try:
        return _draw(pixels, rows, _PICTURE) if importlib.util.find_spec("PIL") else None
    except graphrt.FileError as error:
        warn(f"{error}; choose another place with -o")
        return None


def _print(document: dict[str, Any]) -> None:
    print(f"The detector ran on {document['device']} in {document['run_ms']:.2f} ms.\n")
    _output.print_table(
        ["Class", "Score", "Left", "Top", "Right", "Bottom"],
        ([row["class"], f"{row['score']:.2f}", *row["box"]] for row in document["detections"]),
    )
    print()
    if document["picture"]:
        print(_output.printable(f"Wrote {document['picture']}"))
    elif not importlib.util.find_spec("PIL"):
        print("For a picture of them, install Pillow: pip install 'graphrt[pictures]'")
    print(_output.printable(f"To learn more: graphrt bench {shlex.quote(document['model'])}"))


def main(arguments: Sequence[str]) -> None:
    options = _parser().parse_args(arguments)
    pixels, shapes = scenes.generate(options.seed, _PICTURE_SIDE)
    model = _load(options.device)
    image = _as_input(pixels, model.get_input_info()[0]["image"][1]).astype(np.float32)
    model(image)  # The first run also starts threads, or records the replay.
    start = time.perf_counter()
    (rows,) = model(image)
    seconds = time.perf_counter() - start
    path = options.output
    document = {
        "model": str(MODEL_PATH),
        "device": str(model.device),
        "run_ms": 1000 * seconds,
        "detections": [
            {
                "class": scenes.CLASSES[int(label)],
                "score": score,
                "box": [round(edge * _PICTURE_SIDE) for edge in box],
            }
            for label, score, *box in rows.tolist()
        ],
        "picture": _draw(pixels, rows, path) if path else _draw_if_possible(pixels, rows),
    }
    if options.json:
        _output.print_json(document)
    else:
        _print(document)
    missed, spurious = scenes.compare(rows, shapes)
    if missed or spurious:
        raise graphrt.TVMError(
            f"wrong: {len(missed)} of {len(shapes)} shapes missed, {len(spurious)} invented"
        )
    if not options.json:
        print(f"Correct: found the scene's {len(shapes)} shapes and nothing else.")
