"""graphrt.ops against PyTorch and torchvision, on the CPU of each."""

import numpy as np
import ops_scenes as scenes
import pytest
from ops_oracle import assert_same_bits

from graphrt import ops

torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision")


def torchvision_nms(boxes, scores, iou):
    # On the CPU it compares with a double, which this makes the float32 that graphrt uses.
    tensors = map(torch.from_numpy, (boxes, scores))
    return torchvision.ops.nms(*tensors, float(np.float32(iou))).numpy()


def torchvision_per_class(boxes, scores, labels, iou):
    """Class by class: its batched_nms shifts the coordinates, which changes their rounding."""
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    kept = np.sort(np.hstack([m[torchvision_nms(boxes[m], scores[m], iou)] for m in members]))
    return kept[np.argsort(-scores[kept], kind="stable")]


@pytest.mark.parametrize("descending", [False, True])
def test_argsort_equals_pytorchs(target, descending):
    x = scenes.awkward_values((7, 500), "f4", np.random.default_rng(0))
    _, expected = torch.sort(torch.from_numpy(x), stable=True, descending=descending)
    assert_same_bits(target.call(ops.argsort, x, descending=descending), expected.numpy())


@pytest.mark.parametrize("scene", [scenes.clustered, scenes.sparse, scenes.lattice])
@pytest.mark.parametrize("iou", [0.3, 0.5, 0.7])
def test_nms_equals_torchvisions(target, scene, iou):
    boxes, scores = scenes.detections(3000, scene=scene)
    assert_same_bits(target.call(ops.nms, boxes, scores, iou), torchvision_nms(boxes, scores, iou))


def test_batched_nms_equals_torchvisions(target):
    boxes, scores = scenes.detections(900, scene=scenes.lattice)  # Integers shift exactly.
    arrays = boxes, scores, np.random.default_rng(0).integers(5, size=len(scores))
    expected = torchvision.ops.batched_nms(*map(torch.from_numpy, arrays), 0.5)
    assert_same_bits(target.call(ops.batched_nms, *arrays, 0.5), expected.numpy())


@pytest.fixture(scope="module")
def yolox(corpus):
    with np.load(corpus / "yolox" / "candidates.npz") as file:
        return file["boxes"], file["scores"]


@pytest.mark.parametrize(("threshold", "iou"), [(0.001, 0.65), (0.25, 0.45)])
def test_yolox_candidates_give_torchvisions_detections(target, yolox, threshold, iou):
    found = ops.Detections(*target.call(ops.multiclass_nms, *yolox, iou, score_threshold=threshold))
    assert found.counts.sum() > len(found.counts)
    for image, (boxes, scores) in enumerate(zip(*yolox)):
        index, label = (torch.from_numpy(scores) > threshold).nonzero().numpy().T
        boxes, scores = boxes[index], scores[index, label]
        kept = torchvision_per_class(boxes, scores, label, iou)
        assert_same_bits(target.call(ops.batched_nms, boxes, scores, label, iou), kept)
        agnostic = torchvision_nms(boxes, scores, iou)
        assert_same_bits(target.call(ops.nms, boxes, scores, iou), agnostic)
        assert_same_bits(
            tuple(field[image, : found.counts[image]] for field in found[:4]),
            tuple(field[kept[:300]] for field in (boxes, scores, label, index)),
        )
