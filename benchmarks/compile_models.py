"""Compiles the benchmark's networks. Run it with a Python that has TVM 0.19 and onnx."""

from __future__ import annotations

import functools
import sys
from pathlib import Path

import networks
import tvm
from settings import make_parser
from tvm import autotvm, relay
from workloads import BUILDS, library_path

TARGETS = {
    "cpu": "llvm -mcpu={mcpu}",
    "cuda": "cuda -arch={arch}",
    "cuda-thrust": "cuda -arch={arch} -libs=thrust",
}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--builds", nargs="+", choices=list(TARGETS), default=list(TARGETS))
    parser.add_argument("--mcpu", default=tvm.target.codegen.llvm_get_system_cpu())
    parser.add_argument("--arch", default="sm_90")
    args = parser.parse_args()

    definitions = {
        "fastdepth": networks.fastdepth,
        "yolov3": networks.yolov3,
        "yolox": lambda: networks.yolox(args.corpus / "yolox" / "yolox_nano.onnx"),
    }
    args.models.mkdir(parents=True, exist_ok=True)
    for network in args.networks:
        module = definitions[network]()
        for build in args.builds:
            if build in BUILDS[network]:
                target = tvm.target.Target(TARGETS[build].format(mcpu=args.mcpu, arch=args.arch))
                library = library_path(args.models, network, build)
                compile_library(module, target, library)
                print(f"{library}: {target}", flush=True)


def compile_library(module: tvm.IRModule, target: tvm.target.Target, library: Path) -> None:
    with tuning_logs(target.kind.name), tvm.transform.PassContext(opt_level=3):
        factory = relay.build(module, target)
    factory.export_library(str(library))
    library.with_suffix(".json").write_text(factory.get_graph_json())


@functools.lru_cache(maxsize=None)
def tuning_logs(kind: str) -> autotvm.task.DispatchContext:
    """TopHub's schedules. Without them TVM silently emits far slower convolutions."""
    logs = autotvm.tophub.context(kind)
    if not getattr(logs, "best_by_targetkey", None):
        sys.exit(f"TopHub's log for {kind} is not in {autotvm.tophub.AUTOTVM_TOPHUB_ROOT_PATH}")
    return logs


if __name__ == "__main__":
    main()
