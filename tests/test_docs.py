"""Every code block of the README and of docs/ runs, and every link leads somewhere."""

import re
import shutil

import numpy as np
import pytest
from PIL import Image

import graphrt
from graphrt.demo import scenes
from support import ROOT, factory_blob, run_python
from support.archives import tar_bytes, write_files
from support.demo import EXAMPLES, import_example, make_model
from support.doc_examples import blocks_of, path_with_commands, run_in_checkout
from support.formats import read_params_file

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need more than Python, and have tests of their own.
RUN_ELSEWHERE = {"c-api.md": "test_c_library.py", "ray.md": "ecosystem/test_ray.py"}
# A test below supplies each, but for the last, which is in peers/test_benchmark_page.py.
NEEDS = {
    "ops.md": "PyTorch and a GPU",
    "ops-speed.md": "the peers and a GPU",
    "development.md": "compute-sanitizer",
    "performance.md": "two releases of TVM",
}
RUN_HERE = [page for page in PAGES if page.name not in RUN_ELSEWHERE and blocks_of(page)]


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def files(build_library, tmp_path_factory):
    """The files that the pages speak of: the demo's detector in each form, and inputs for it."""
    folder = tmp_path_factory.mktemp("docs")
    demo = make_model(folder / "build" / "demo")
    graph, params = (demo / "detector.json").read_text(), (demo / "detector.params").read_bytes()
    source, flags = EXAMPLES / "detector" / "operators.c", ["-O2"]
    blob = factory_blob(graph, read_params_file(params))
    code = tar_bytes({"lib0.o": build_library.objects(source, flags=flags)[0]})
    three = {"deploy_lib.tar": code, "deploy_graph.json": graph, "deploy_param.params": params}
    package = {"mod.so": demo / "detector.so", "mod.json": graph, "mod.params": params}
    library = build_library(source, blob=blob, flags=flags)
    write_files(folder, {"model.so": library, "module.tar": tar_bytes(package, "")})
    write_files(folder / "model", three)
    run_python(EXAMPLES / "detector" / "packaged.py", "--onnx", folder / "model.onnx")

    picture = Image.fromarray(scenes.generate(3, size=384)[0])
    picture.save(folder / "picture.png")
    picture.save(demo / "scene.png")
    x = import_example("pictures").to_input(picture, 128)
    np.save(folder / "input.npy", x)
    np.savez(folder / "inputs.npz", image=x)
    np.save(folder / "expected.npy", graphrt.load(demo, optimize=False)(x)[0])
    return folder


def run_page(page, files, tmp_path, monkeypatch, *available):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    variables = {
        "PATH": path_with_commands(tmp_path),
        "PYTHONWARNINGS": "error::UserWarning",
    }
    run_python("-m", "support.doc_examples", page, *available, env=variables)


@each(RUN_HERE)
def test_examples_run(page, files, tmp_path, monkeypatch):
    run_page(page, files, tmp_path, monkeypatch)


@pytest.mark.real_gpu
def test_examples_that_need_a_gpu(files, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    run_page(ROOT / "docs" / "ops.md", files, tmp_path, monkeypatch, "PyTorch and a GPU")


@pytest.mark.real_gpu
def test_the_commands_that_time_the_operators(tmp_path):
    for package in ("torchvision", "onnxruntime", "cv2", "matplotlib"):
        pytest.importorskip(package)
    printed = run_in_checkout("ops-speed.md", NEEDS["ops-speed.md"], tmp_path)
    assert printed.count("| `nms`, 1,000 clustered |") == 4  # Each command gives both devices.
    assert "topk" in (tmp_path / "figures.svg").read_text()


@pytest.mark.real_gpu
@pytest.mark.timeout(1200)
@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="needs compute-sanitizer")
def test_the_kernels_under_nvidias_checkers(tmp_path):
    printed = run_in_checkout("development.md", NEEDS["development.md"], tmp_path)
    assert "ERROR SUMMARY: 0 errors" in printed
    assert "RACECHECK SUMMARY: 0 hazards" in printed


def test_a_broken_example_is_noticed(files, tmp_path, monkeypatch):
    page = write_files(tmp_path, {"a.md": "```sh\ngraphrt run absent.so\ntrue\n```\n"}) / "a.md"
    with pytest.raises(AssertionError, match=r"absent\.so"):
        run_page(page, files, tmp_path, monkeypatch)


@each(RUN_HERE)
def test_no_block_is_passed_over_without_cause(page):
    for block in blocks_of(page):
        assert block.language in ("python", "sh", "text")
        commands = [line.split("#")[0].strip() for line in block.code.splitlines()]
        if block.treatment.startswith("run by "):
            scripts = "".join((ROOT / name).read_text() for name in block.treatment.split()[2:])
            whole = {command: rf"{re.escape(command)}(?![\w-])" for command in commands}
            assert [each for each in commands if not re.search(whole[each], scripts)] == []
        elif block.treatment.startswith("needs "):
            assert block.treatment == f"needs {NEEDS[page.name]}"
        else:
            assert block.treatment.startswith("save as ") or not block.treatment


def text_of(page):
    """Without its code blocks, whose comments look like titles."""
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@each([*PAGES, EXAMPLES / "README.md"])
def test_links(page):
    broken = []
    prose = re.sub(r"`[^`]*`", "", text_of(page))
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_architecture_names_files_that_exist():
    page = (ROOT / "docs" / "architecture.md").read_text()
    named = set(re.findall(r"\w[\w/]*\.(?:c|h|py)\b", page)) - {"Python.h"}
    folders = [ROOT / name for name in ("csrc", "kernels", "python")]
    paths = [str(path) for folder in folders for path in folder.rglob("*")]
    assert {name for name in named if not any(p.endswith(f"/{name}") for p in paths)} == set()


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[docs/(.*?)\]", PAGES[0].read_text(), re.MULTILINE)
    assert sorted(listed) == [page.name for page in PAGES[1:]]
