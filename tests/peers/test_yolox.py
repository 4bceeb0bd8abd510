"""YOLOX-Nano, as benchmarks/compile_models.py leaves it, detects objects with no TVM about."""

import json

import numpy as np
import pytest

from support import run_script

# The best detections in dog.jpg according to ONNX Runtime: the score, and the box in pixels.
EXPECTED = {
    "dog": (0.829, [133, 207, 325, 542]),
    "car": (0.809, [467, 78, 692, 172]),
    "bicycle": (0.808, [46, 132, 572, 431]),
}
PIXELS_PER_INPUT_PIXEL = 768 / 416

DETECT = """
    import json, sys
    sys.modules["tvm"] = None  # Importing it now fails, even where it is installed.

    import numpy as np
    import graphrt
    from graphrt.contrib import graph_executor

    library, device, picture = sys.argv[1:]
    dog = np.load(picture)["input"].astype("float32")
    factory = graphrt.runtime.load_module(library)["default"]
    module = graph_executor.GraphModule(factory(graphrt.device(device)))
    (empty,) = module(np.full_like(dog, 114))
    (rows,) = module(dog)  # On a GPU, a replay of what the first call captured.
    assert "libtvm" not in open("/proc/self/maps").read()
    assert module.is_replayed == (device == "cuda"), module.replay_blocker
    print(json.dumps([empty[0].tolist(), rows[0].tolist()]))
"""


@pytest.mark.parametrize(
    "build",
    [
        "cpu",
        pytest.param("cuda", marks=pytest.mark.real_gpu),
        pytest.param("cuda-thrust", marks=pytest.mark.real_gpu),
    ],
)
def test_yolox_finds_the_dog_the_car_and_the_bicycle(build, models, corpus):
    library = models / f"yolox-{build}.so"
    if not library.exists():
        pytest.skip(f"needs {library}")
    done = run_script(DETECT, library, build.split("-")[0], corpus / "yolox" / "dog.npz")
    empty, rows = np.array(json.loads(done.stdout))
    classes = (corpus / "yolox" / "coco_classes.txt").read_text().splitlines()

    assert empty[:, 1].max() < 0.5
    found = rows[rows[:, 1] > 0.5]
    assert [classes[int(row[0])] for row in found] == list(EXPECTED)
    for row, (score, box) in zip(found, EXPECTED.values()):
        assert row[1] == pytest.approx(score, abs=0.001)
        assert row[2:] * PIXELS_PER_INPUT_PIXEL == pytest.approx(box, abs=1)
