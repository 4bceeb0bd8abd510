"""Runs the same files in both runtimes in one process: `peer_together.py FIRST SECOND FOLDER`.

The first runtime has loaded and run every library before the second is imported.
"""

import sys
from pathlib import Path

from peer_cases import CPU_CASES
from peer_deploy import assert_identical, load, run


def main(first, second, folder):
    stems = {name: Path(folder, name) for name in CPU_CASES}
    earlier = {name: load(first, CPU_CASES[name], stem) for name, stem in stems.items()}
    expected = {name: run(earlier[name], stem) for name, stem in stems.items()}
    assert second not in sys.modules

    for name, stem in stems.items():
        later = load(second, CPU_CASES[name], stem)
        assert_identical(run(later, stem), expected[name])
        assert_identical(run(earlier[name], stem), expected[name])
        del later
        assert_identical(run(earlier[name], stem), expected[name])
        print(name, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
