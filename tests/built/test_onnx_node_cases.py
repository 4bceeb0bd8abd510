"""ONNX's own node tests, built and run as a user's model is, and their counts in the docs."""

import functools
import re

import pytest

from support import ROOT
from support.onnx_text import load, onnx

# isort: split
from graphrt._onnx.walker import SUPPORTED_OPERATORS
from support.onnx_cases import cases_by_operator, is_float32, is_random, passes

PAGE = (ROOT / "docs" / "onnx-operators.md").read_text()
COUNTED_RELEASE = re.search(r"onnx (\d+\.\d+)", PAGE)[1]
# Earlier releases expect some results that ONNX has since corrected.
pytest.importorskip("onnx", COUNTED_RELEASE)


@functools.lru_cache(maxsize=None)
def results_of(operator, device):
    """`device` is the one in use."""
    return [(case, passes(case, load)) for case in cases_by_operator()[operator]]


def float32_results_of(operator, device):
    return [passed for case, passed in results_of(operator, device) if is_float32(case)]


@pytest.mark.parametrize("operator", sorted(SUPPORTED_OPERATORS))
def test_nine_in_ten_float32_cases_pass_and_none_is_wrong(operator, each_device):
    counted = [(case, ok) for case, ok in results_of(operator, each_device) if is_float32(case)]
    refused = [case.name for case, ok in counted if not ok and not is_random(case)]
    assert 10 * len(refused) <= len(counted), refused


def test_the_page_lists_the_supported_operators():
    rows = re.findall(r"^\| [^|]+ \| (.*\d/\d.*) \|$", PAGE, re.MULTILINE)
    listed = [entry.split()[0] for row in rows for entry in row.split(", ")]
    assert sorted(listed) == sorted(SUPPORTED_OPERATORS)


def test_the_pages_counts(each_device):
    if onnx.__version__.split(".")[:2] != COUNTED_RELEASE.split("."):
        pytest.skip(f"the page counts the cases of onnx {COUNTED_RELEASE}")
    plain = {name: float32_results_of(name, each_device) for name in SUPPORTED_OPERATORS}
    counts = {name: f"{sum(each)}/{len(each)}" for name, each in plain.items() if each}
    assert dict(re.findall(r"(\w+) (\d+/\d+)", PAGE)) == counts
    every = [passed for name in SUPPORTED_OPERATORS for _, passed in results_of(name, each_device)]
    in_float32 = [passed for each in plain.values() for passed in each]
    totals = [(str(sum(each)), str(len(each))) for each in (in_float32, every)]
    assert re.findall(r"\*\*(\d+) of (\d+)\*\*", PAGE) == totals
