import numpy as np
import pytest
from programs import algorithms, report, run

SPEC = "n2c40h6w7k5r1"


def convolve(x, w):
    return np.einsum("nchw,kc->nkhw", x.astype("f8"), w[:, :, 0, 0].astype("f8"))


def answer(directory, compute=convolve):
    for probe in directory.glob("*/in"):
        np.save(
            probe.parent / "out/y.npy", compute(np.load(probe / "x.npy"), np.load(probe / "w.npy"))
        )


def verdict(directory, code):
    return algorithms(report("dnncheck verify --dir", directory, code=code))["files/out"]


@pytest.fixture
def dump(tmp_path):
    run(f"dnncheck dump --conv {SPEC},nhwc --dir", tmp_path / "d")
    return tmp_path / "d"


@pytest.mark.parametrize("dtype", ["f64", "f32", "f16", "bf16"])
def test_a_dump_is_in_logical_order_and_a_right_answer_passes(tmp_path, dtype):
    run(f"dnncheck dump --conv {SPEC},nhwc,{dtype} --dir", tmp_path)
    x, w, y = (np.load(tmp_path / f"real/{name}.npy") for name in ("in/x", "in/w", "expected/y"))
    assert (x.dtype, y.dtype) == ("f8" if dtype == "f64" else "f4", "f8")
    np.testing.assert_allclose(y, convolve(x, w), atol=1e-13)
    answer(tmp_path)
    assert [probe["name"] for probe in verdict(tmp_path, 0)["check"]["probes"]] == [
        "integer",
        "real",
    ]


def test_a_dropped_channel_is_wrong(dump):
    answer(dump, lambda x, w: convolve(x[:, :-1], w[:, :-1]))
    assert verdict(dump, 1)["status"] == "wrong"


def test_shortened_inputs_are_diagnosed(dump):
    answer(dump, lambda x, w: convolve(x.astype("f2"), w.astype("f2")))
    found = verdict(dump, 1)
    assert found["status"] == "imprecise"
    assert found["reason"].startswith("asked for f32, behaves like TF32")


@pytest.mark.parametrize("stored", ["<f4", ">f8", "<f2", "i2", ">i8", "g"])
@pytest.mark.parametrize("order", "CF")
def test_outputs_are_read_in_any_type_and_order(dump, stored, order):
    answer(dump)
    path = dump / "integer/out/y.npy"
    np.save(path, np.array(np.load(path), dtype=stored, order=order))
    assert verdict(dump, 0)["status"] == "pass"


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("real/out/y.npy", lambda path: path.unlink(), "No such file"),
        (
            "real/out/y.npy",
            lambda path: np.save(path, np.zeros((2, 6, 7, 5))),
            "(2, 5, 6, 7) is needed",
        ),
        ("real/out/y.npy", lambda path: np.save(path, np.zeros((2, 5, 6, 7), "c8")), "not a float"),
        ("real/out/y.npy", lambda path: path.write_bytes(path.read_bytes()[:-4]), "bytes of data"),
        ("real/out/y.npy", lambda path: path.write_bytes(path.read_bytes()[:40]), "cut short"),
        (
            "real/expected/y.npy",
            lambda path: np.save(path, np.load(path) + 1),
            "changed after the dump",
        ),
        ("problem.json", lambda path: path.write_text("{"), "not a dump"),
    ],
)
def test_a_damaged_file_is_named_and_never_passes(dump, name, damage, message):
    answer(dump)
    damage(dump / name)
    error = run("dnncheck verify --dir", dump, code=2).stderr
    assert name in error
    assert message in error


def test_a_dump_never_overwrites(dump):
    answer(dump)
    assert "not an empty directory" in run("dnncheck dump --conv c4h8 --dir", dump, code=2).stderr
    assert verdict(dump, 0)["status"] == "pass"


DATA = {
    "constant": lambda _, shape: np.full(shape, 0.1),
    "positive": lambda random, shape: random.random(shape),
    "scaled rows": lambda random, shape: random.normal(size=shape)
    * np.exp(-3 * random.exponential(size=(shape[0], 1, 1, 1))),
    "sparse": lambda random, shape: random.normal(size=shape) * (random.random(shape) < 0.3),
    "tiny": lambda random, shape: random.normal(size=shape) * 1e-4,
}


def save_inputs(directory, kind, channels):
    random = np.random.default_rng(1)
    np.save(directory / "x.npy", DATA[kind](random, (2, channels, 5, 5)))
    np.save(directory / "w.npy", DATA[kind](random, (4, channels, 3, 3)))
    return f"--conv n2c{channels}h5k4p1 --inputs {directory}"


@pytest.mark.parametrize("kind", DATA)
@pytest.mark.parametrize("channels", [1, 2000])
def test_a_users_data_raises_no_false_alarm(tmp_path, kind, channels):
    problem = save_inputs(tmp_path, kind, channels)
    parsed = report(f"dnncheck --backend zoo --exclude *+* --dtype f64,f32,tf32,f16,bf16 {problem}")
    assert [probe["name"] for probe in algorithms(parsed)["zoo/direct"]["check"]["probes"]] == [
        "user"
    ]


@pytest.mark.parametrize("kind", ["constant", "positive", "scaled rows", "tiny"])
def test_a_users_data_shows_a_dropped_term(tmp_path, kind):
    fault = "zoo/direct+dropped-term.0"
    parsed = report(
        f"dnncheck --backend zoo --algo {fault} {save_inputs(tmp_path, kind, 4)}", code=1
    )
    assert algorithms(parsed)[fault]["reason"].count("1 wrong of 200") == 1


def test_a_users_data_goes_through_a_dump(tmp_path):
    np.save(tmp_path / "x.npy", np.ones((2, 40, 6, 7), "u1"))
    np.save(tmp_path / "w.npy", np.full((5, 40, 1, 1), 3e3))
    run(f"dnncheck dump --conv {SPEC},f16 --inputs {tmp_path} --dir", tmp_path / "d")
    answer(tmp_path / "d")  # It overflows f16, as it should.
    assert verdict(tmp_path / "d", 0)["status"] == "pass"
    answer(tmp_path / "d", lambda x, w: convolve(x, w) * np.nan)
    assert verdict(tmp_path / "d", 1)["check"]["mismatch"]["got"] == "nan"


def test_an_overflow_inside_an_algorithm_is_replayed(tmp_path):
    problem = save_inputs(tmp_path, "constant", 1)
    line = f"dnncheck --backend zoo --dtype f16 --algo direct,short-winograd4 {problem}"
    np.save(tmp_path / "x.npy", np.full((2, 1, 5, 5), 3e4))
    found = algorithms(report(line, code=1))
    assert found["zoo/direct"]["status"] == "pass"
    assert found["zoo/short-winograd4"]["check"]["mismatch"]["got"] in ("nan", "inf", "-inf")


def test_inputs_that_are_not_finite_are_refused(tmp_path):
    line = f"dnncheck --backend cpu --dtype f16 {save_inputs(tmp_path, 'constant', 1)}"
    np.save(tmp_path / "w.npy", np.full((4, 1, 3, 3), 1e6))
    done = run(line, code=2)
    assert "w.npy: element [0,0,0,0] is 1000000, which is not finite in f16" in done.stderr
