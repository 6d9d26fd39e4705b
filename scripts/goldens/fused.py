"""Matmul, and every fused step after it and after a convolution."""

from collections.abc import Callable, Iterator

import torch
from common import Golden, draw, golden
from torch.nn import functional

FUNCTIONS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "linear:1.5:-0.4": lambda x: 1.5 * x - 0.4,
    "relu": functional.relu,
    "relu6": functional.relu6,
    "clipped-relu:0.3": lambda x: x.clamp(0, 0.3),
    "band-pass:2": lambda x: functional.hardtanh(x, -2, 2),
    "band-pass:-0.7:3": lambda x: functional.hardtanh(x, -0.7, 3),
    "leaky-relu": functional.leaky_relu,
    "leaky-relu:0.2": lambda x: functional.leaky_relu(x, 0.2),
    "elu": functional.elu,
    "elu:0.5": lambda x: functional.elu(x, 0.5),
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "gelu": functional.gelu,
    "gelu-tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "swish": functional.silu,
    "swish:1.702": lambda x: x * torch.sigmoid(1.702 * x),
}


def goldens() -> Iterator[Golden]:
    a, b = draw(2, 3, 5), draw(2, 5, 4)
    storages = ("", ",ta", ",tb", ",ta,tb,lda=7,ldb=8,ldd=9")
    yield golden([f"matmul b2m3n4k5{storage}" for storage in storages], a=a, b=b, d=a @ b)
    bias, z, z2 = draw(4), draw(2, 3, 4), draw(2, 3, 4)
    peak = (0.5 * a @ b + 0.25 * z + bias) * z2
    tensors = {"a": a, "b": b, "bias": bias, "z": z, "z2": z2, "amax": peak.abs().max().reshape(1)}
    yield golden(
        ["matmul b2m3n4k5,ldd=6,post=scale:0.5+add:0.25+bias+mul+amax+scale:3"],
        d=3 * peak,
        **tensors,
    )
    for name, function in FUNCTIONS.items():
        a, b = draw(1, 4, 1), draw(1, 1, 4)
        yield golden([f"matmul m4n4k1,post=scale:16+{name}"], a=a, b=b, d=function(16 * a @ b))
    x, w, bias, z = draw(2, 2, 3, 3), draw(4, 2, 2, 2), draw(4), draw(2, 4, 2, 2)
    y = functional.relu(functional.conv2d(x, w, bias) - z)
    problems = [f"conv n2c2h3k4r2,{layout},post=bias+add:-1+relu" for layout in ("nchw", "nhwc")]
    yield golden(problems, x=x, w=w, bias=bias, z=z, y=y)
