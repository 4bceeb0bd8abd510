"""The command-line options that the benchmark's commands share."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from workloads import BUILDS

DEFAULT_CORPUS = Path(__file__).resolve().parents[2] / "shared" / "corpus"


def make_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    add_setting(parser, "--models", "GRAPHRT_MODELS", "the folder of compiled models")
    add_setting(parser, "--corpus", "GRAPHRT_CORPUS", "the folder with yolox/", DEFAULT_CORPUS)
    parser.add_argument("--networks", nargs="+", choices=list(BUILDS), default=list(BUILDS))
    return parser


def add_setting(
    parser: argparse.ArgumentParser,
    option: str,
    variable: str,
    meaning: str,
    fallback: Path | None = None,
) -> None:
    """Adds a path that an option or an environment variable gives."""
    default = os.environ.get(variable) or fallback
    parser.add_argument(
        option, type=Path, default=default, required=not default, help=f"{meaning} (${variable})"
    )
