import json
import shutil
from pathlib import Path

import pytest
from programs import TUNABLE, report


@pytest.fixture
def driver_stub(tmp_path):
    """Engines that are compiled at run time are listed only if some libcuda.so.1 loads."""
    toolkit = Path(shutil.which("nvcc") or "/").resolve().parents[1]
    stubs = sorted(toolkit.glob("**/stubs/libcuda.so"))
    if not stubs:
        pytest.skip("the toolkit has no driver stub")
    (tmp_path / "libcuda.so.1").symlink_to(stubs[0])
    return tmp_path


@pytest.fixture(scope="session")
def clocked():
    """A report of two problems from a plugin whose clock is made up, with two algorithms each."""
    return report(f"dnnbench --backend {TUNABLE} --conv c4w8k1s1,name=first --conv c4w9k1s1")


@pytest.fixture
def save(tmp_path):
    def write(name, parsed):
        (tmp_path / name).write_text(json.dumps(parsed))
        return tmp_path / name

    return write
