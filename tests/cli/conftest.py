import shutil
from pathlib import Path

import pytest


@pytest.fixture
def driver_stub(tmp_path):
    """Engines that are compiled at run time are listed only if some libcuda.so.1 loads."""
    toolkit = Path(shutil.which("nvcc") or "/").resolve().parents[1]
    stubs = sorted(toolkit.glob("**/stubs/libcuda.so"))
    if not stubs:
        pytest.skip("the toolkit has no driver stub")
    (tmp_path / "libcuda.so.1").symlink_to(stubs[0])
    return tmp_path
