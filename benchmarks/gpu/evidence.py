"""Gathers the evidence that docs/gpu.md asks for. Run it through scripts/gpu-check --evidence."""

import argparse
import importlib
import sys
import time
from pathlib import Path

from harness import Part

# By module, since only one needs PyTorch.
PARTS = {
    **dict.fromkeys("tests sanitizer calibration fuzz robust accurate fixtures".split(), "alone"),
    **dict.fromkeys("opinion fast resnet llama".split(), "versus"),
}


def main() -> int:
    parser = argparse.ArgumentParser("gpu-check --evidence", description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; all")
    parser.add_argument("--seconds", type=float, default=540, help="for each part (540)")
    parser.add_argument("--rehearse", action="store_true", help="small problems, on the CPU")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no part is called {min(unknown)}; there are {', '.join(PARTS)}")
    arguments.directory.mkdir(parents=True, exist_ok=True)
    met = True
    for name in arguments.parts or PARTS:
        start = time.monotonic()
        bundle, directory = Path(__file__).parents[2], arguments.directory.resolve()
        part = Part(name, bundle, directory, start + arguments.seconds, arguments.rehearse)
        gather = getattr(importlib.import_module(PARTS[name]), name)
        (directory / f"{name}.md").unlink(missing_ok=True)
        part.say(f"## {name}{part.pick('', ', rehearsed on the CPU')}\n\n{gather.__doc__}\n")
        gather(part)
        part.say(f"\nThis took {time.monotonic() - start:.0f} s.\n")
        met &= part.met
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
