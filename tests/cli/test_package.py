"""The installed package, away from any checkout and build tree."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from programs import BUILD, validated

ROOT = Path(__file__).parents[2]
MAIN_JOB = ["--conv", "n2c8h8k8r3p1", "--suite", "smoke", "--rounds", "1", "--max-time", "0.001"]
BARE = {"PATH": "/usr/bin:/bin"}


def call(*words, code=0, **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, **options)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout


def unpack(archive, directory):
    directory.mkdir()
    call("tar", "-xf", archive, "-C", directory, "--strip-components=1")
    return directory


def run_main_job(prefix, directory):
    """Returns the files of the libraries that it loaded."""
    outputs = ["--json", "-", "--html", "r.html"]
    parsed = validated(call(prefix / "bin/dnnbench", *MAIN_JOB, *outputs, cwd=directory, env=BARE))
    assert "PASSED" in (directory / "r.html").read_text()
    return [Path(library["path"]) for library in parsed["environment"]["libraries"]]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as it stands, committed elsewhere."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is no checkout")
    directory = tmp_path_factory.mktemp("repository")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", "-C", directory]
    call(*git, "init", "-q")
    call(*git, f"--work-tree={ROOT}", "add", ".")
    call(*git, "commit", "-qm", "All")
    return directory


@pytest.mark.parametrize("origin", ["tarball", "git"])
def test_a_fresh_build_installs_and_runs_without_its_sources(origin, repository, tmp_path):
    source = tmp_path / "source"
    if origin == "git":
        call("git", "clone", "-q", repository.as_uri(), source)
    else:
        call(
            "git",
            "-C",
            repository,
            "archive",
            "--prefix=dnnbench/",
            "-o",
            tmp_path / "s.tgz",
            "HEAD",
        )
        unpack(tmp_path / "s.tgz", source)
    environment = {key: value for key, value in os.environ.items() if key != "DNNBENCH_BUILD"}
    call(source / "scripts/build", "-DDNNBENCH_CUDA=OFF", "-DDNNBENCH_ONEDNN=OFF", env=environment)
    call("cmake", "--install", source / "build", "--prefix", tmp_path / "installed")
    shutil.rmtree(source)
    moved = (tmp_path / "installed").rename(tmp_path / "moved here")
    assert all(path.is_relative_to(moved) for path in run_main_job(moved, tmp_path))


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    directory = tmp_path_factory.mktemp("packages")
    call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", directory)
    return directory


@pytest.fixture(scope="module")
def prefix(packages):
    return unpack(next(packages.glob("*.tar.gz")), packages / "unpacked")


def test_the_tarball_and_the_deb_load_nothing_from_the_checkout(packages, prefix, tmp_path):
    call("dpkg-deb", "-x", next(packages.glob("*.deb")), tmp_path)
    for tree in (prefix, tmp_path / "usr"):
        loaded = run_main_job(tree, tmp_path)
        assert all(path.is_relative_to(tree) or path.is_relative_to("/usr") for path in loaded)


def test_an_outside_project_builds_a_plugin_and_calls_the_library(prefix, tmp_path):
    call("cmake", "-S", ROOT / "tests/outside", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert "PASSED" in call("cmake", "--build", tmp_path, "--target", "all", "check")
    parsed = validated(
        call(tmp_path / "caller", "activation c100,post=relu", tmp_path / "librelu.so", env=BARE)
    )
    assert parsed["results"][0]["algorithms"][0]["id"] == "outside/loop"
    assert "problems:1" in call(tmp_path / "caller", "conv n0", code=2)


@pytest.mark.parametrize(
    ("variable", "place"),
    [("CONDA_PREFIX", "lib"), ("VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cudnn/lib")],
)
def test_it_starts_without_cudnn_and_finds_it_in_conda_or_pip(variable, place, prefix, tmp_path):
    """The CPU's module stands in for CUDA's, and needs a cuDNN that no system has."""
    tree = shutil.copytree(prefix, tmp_path / "tree", copy_function=os.link)
    library = tmp_path / place / "libcudnn.so.99"
    library.parent.mkdir(parents=True)
    link = ["cc", "-shared", "-Wl,--no-as-needed", "-xc", "/dev/null", "-xnone", "-o"]
    call(*link, library, "-Wl,-soname,libcudnn.so.99")
    (tree / "lib/dnnbench/cuda.so").unlink(missing_ok=True)
    call(*link, tree / "lib/dnnbench/cuda.so", library, tree / "lib/dnnbench/cpu.so")
    listing = [tree / "bin/dnnbench", "list"]
    assert "unavailable: cannot load the cudnn backend: libcudnn.so.99" in call(*listing, env=BARE)
    call(*listing, "--backend", "cudnn", env=BARE | {variable: str(tmp_path)})


def test_no_library_is_taken_from_the_working_directory(prefix, tmp_path):
    for name in ("libstdc++.so.6", "libgomp.so.1"):
        (tmp_path / name).write_text("not a library")
    for tree in (BUILD, prefix):
        call(tree / "bin/dnncheck", "--backend", "cpu", "--conv", "c1w4", cwd=tmp_path, env=BARE)
