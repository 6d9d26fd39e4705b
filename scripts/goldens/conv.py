"""Small convolutions and their gradients."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from common import Golden, draw, golden
from torch.nn import functional


@dataclass(frozen=True)
class Case:
    """A spec, and the same problem spelled independently in PyTorch's terms."""

    spec: str
    x: tuple[int, ...]
    w: tuple[int, ...]
    pad: tuple[int, ...] = ()  # As functional.pad takes it: begin and end, last axis first.
    stride: int | tuple[int, ...] = 1
    dilation: int | tuple[int, ...] = 1
    groups: int = 1
    flip: bool = False
    output_pad: int | None = None  # Set for a transposed convolution.


CASES = [
    Case("n2c2h4w5k3", (2, 2, 4, 5), (3, 2, 3, 3)),
    Case("c3h3k2r1", (1, 3, 3, 3), (2, 3, 1, 1)),
    Case("n2c2w9k3s4p2u3", (2, 2, 9), (3, 2, 4), (2, 2), 3),
    Case("c2d3h3w4k2r2p1u2", (1, 2, 3, 3, 4), (2, 2, 2, 2, 2), (1,) * 6, 2),
    Case("c4h4k6g2r2s3q1v2", (1, 4, 4, 4), (6, 2, 2, 3), (1, 1, 0, 0), (1, 2), groups=2),
    Case("n2c3h4g3p1u2", (2, 3, 4, 4), (3, 1, 3, 3), (1,) * 4, 2, groups=3),
    Case(
        "c2h6w7k1u2,dilation=2x3,pad=1:0x2:3", (1, 2, 6, 7), (1, 2, 3, 3), (2, 3, 1, 0), 2, (2, 3)
    ),
    Case("c1h4w5k2r2s4,pad=same", (1, 1, 4, 5), (2, 1, 2, 4), (1, 2, 0, 1)),
    Case("c1h4w5k2r2s4,pad=same-lower", (1, 1, 4, 5), (2, 1, 2, 4), (2, 1, 1, 0)),
    Case("c1h6w5k1u2,pad=same", (1, 1, 6, 5), (1, 1, 3, 3), (1, 1, 0, 1), 2),
    Case("c2h2w3k1r2,pad=full,flip", (1, 2, 2, 3), (1, 2, 2, 2), (1,) * 4, flip=True),
    Case("c1h2k1r2p3", (1, 1, 2, 2), (1, 1, 2, 2), (3,) * 4),
    Case(
        "c2h3k3p1u2,transposed,output-pad=1", (1, 2, 3, 3), (2, 3, 3, 3), (1,) * 4, 2, output_pad=1
    ),
    Case(
        "n2c4w3k2g2u3,transposed,dilation=2,pad=0:2",
        (2, 4, 3),
        (4, 1, 3),
        (0, 2),
        3,
        2,
        2,
        output_pad=0,
    ),
]


def forward(case: Case, x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
    rank = len(case.x) - 2
    if case.flip:
        w = w.flip(list(range(2, rank + 2)))
    common = {"stride": case.stride, "dilation": case.dilation, "groups": case.groups}
    if case.output_pad is None:
        return getattr(functional, f"conv{rank}d")(functional.pad(x, case.pad), w, **common)
    full = getattr(functional, f"conv_transpose{rank}d")(
        x, w, output_padding=case.output_pad, **common
    )
    return functional.pad(full, [-cells for cells in case.pad])


def goldens() -> Iterator[Golden]:
    for case in CASES:
        x, w = draw(*case.x), draw(*case.w)
        y = forward(case, x, w)
        dy = draw(*y.shape)
        dx, dw = torch.autograd.grad(y, (x, w), dy)
        problems = [f"conv {case.spec},{name}" for name in ("fwd", "bwd-data", "bwd-filter")]
        yield golden(problems, x=x, w=w, y=y, dy=dy, dx=dx, dw=dw)
