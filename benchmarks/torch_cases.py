"""Problems of every family and pass, each with what PyTorch does for it in f64."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

Shape = tuple[int, ...]


@dataclass
class Case:
    problem: str
    function: Callable[..., Tensor]
    shapes: list[Shape]
    backward: bool = False

    def job(self) -> Callable[[], object]:
        """Starts from f32 inputs, as a checker does. A backward pass includes its forward one."""
        inputs = [(torch.rand(shape) - 0.5) / 8 for shape in self.shapes]
        gradient = torch.rand(self.function(*(x.double() for x in inputs)).shape)

        def run() -> object:
            wide = [x.double().requires_grad_(self.backward) for x in inputs]
            y = self.function(*wide)
            return torch.autograd.grad(y, wide, gradient.double()) if self.backward else y

        return run


def convolutions(spec: str, x: Shape, w: Shape, **options: int) -> Iterator[Case]:
    rank = len(x) - 2
    forward = partial(getattr(functional, f"conv{rank}d"), **options)
    y = tuple(forward(torch.empty(x, device="meta"), torch.empty(w, device="meta")).shape)
    data, weight = (getattr(torch.nn.grad, f"conv{rank}d_{part}") for part in ("input", "weight"))
    yield Case(f"conv {spec},fwd", forward, [x, w])
    yield Case(f"conv {spec},bwd-data", partial(data, x, **options), [w, y])
    yield Case(f"conv {spec},bwd-filter", lambda a, b: weight(a, w, b, **options), [x, y])


def both_ways(problem: str, function: Callable[..., Tensor], *shapes: Shape) -> Iterator[Case]:
    yield Case(problem, function, list(shapes))
    yield Case(f"{problem},bwd", function, list(shapes), backward=True)


def rnns(cell: str, t: int, n: int, h: int) -> Iterator[Case]:
    width = h * {"lstm": 4, "gru": 3}[cell]

    def run(x: Tensor, state: Tensor, *weights: Tensor) -> Tensor:
        states = [state, state] if cell == "lstm" else state
        y: Tensor = getattr(torch, cell)(x, states, weights, True, 1, 0.0, True, False, False)[0]
        return y

    weights = (width, h), (width, h), (width,), (width,)
    yield from both_ways(f"rnn t{t}n{n}h{h},{cell}", run, (t, n, h), (1, n, h), *weights)


def ctc(t: int, n: int, c: int, length: int) -> Case:
    labels = torch.randint(1, c, (n, length))

    def loss(x: Tensor) -> Tensor:
        return functional.ctc_loss(x.log_softmax(2), labels, [t] * n, [length] * n, 0, "none")

    return Case(f"ctc t{t}n{n}c{c}l{length}", loss, [(t, n, c)], backward=True)


def products() -> Iterator[Case]:
    yield from convolutions("n8c96h56g96r7p3", (8, 96, 56, 56), (96, 1, 7, 7), groups=96, padding=3)
    yield from convolutions(
        "n8c128h56g32p1", (8, 128, 56, 56), (128, 4, 3, 3), groups=32, padding=1
    )
    yield from convolutions("c32d32h32k32p1", (1, 32, 32, 32, 32), (32, 32, 3, 3, 3), padding=1)
    yield from convolutions(
        "n2c128h65p6,dilation=6", (2, 128, 65, 65), (128, 128, 3, 3), padding=6, dilation=6
    )
    yield from convolutions("c512h7p1", (1, 512, 7, 7), (512, 512, 3, 3), padding=1)
    yield from convolutions("n4c1w64000k128s10u5", (4, 1, 64000), (128, 1, 10), stride=5)
    yield from convolutions("n8c3h224k96r4u4", (8, 3, 224, 224), (96, 3, 4, 4), stride=4)
    yield from convolutions("n2c8h12k8", (2, 8, 12, 12), (8, 8, 3, 3))
    for b, m, n, k in (
        (1, 1500, 1100, 900),
        (1, 1, 4096, 4096),
        (1, 16, 4096, 4096),
        (1, 8, 8, 500000),
        (512, 64, 64, 64),
        (1, 200000, 16, 16),
    ):
        yield Case(f"matmul b{b}m{m}n{n}k{k}", torch.bmm, [(b, m, k), (b, k, n)])
    yield Case(
        "matmul m1024n3072k768,post=bias+gelu",
        lambda a, b, c: functional.gelu(torch.addmm(c, a, b)),
        [(1024, 768), (768, 3072), (3072,)],
    )


def formulas() -> Iterator[Case]:
    attend = functional.scaled_dot_product_attention
    yield from both_ways("attention b4h12q256d64", attend, *[(4, 12, 256, 64)] * 3)
    yield from both_ways(
        "attention h2q4096d64,causal", partial(attend, is_causal=True), *[(1, 2, 4096, 64)] * 3
    )
    yield Case("attention b4h8q1k4096d128", attend, [(4, 8, 1, 128), *[(4, 8, 4096, 128)] * 2])
    image = (16, 128, 56, 56)
    for layout in ("nchw", "nhwc"):
        yield from both_ways(
            f"batchnorm n16c128h56,{layout}",
            lambda x, s, b: functional.batch_norm(x, None, None, s, b, True),
            image,
            (128,),
            (128,),
        )
    yield from both_ways(
        "layernorm n4096c1024",
        lambda x, s, b: functional.layer_norm(x, (1024,), s, b),
        (4096, 1024),
        (1024,),
        (1024,),
    )
    yield from both_ways(
        "rmsnorm n1024c4096,no-bias",
        lambda x, s: functional.rms_norm(x, (4096,), s),
        (1024, 4096),
        (4096,),
    )
    yield from both_ways(
        "pool n16c128h56r3u2p1,max", lambda x: functional.max_pool2d(x, 3, 2, 1), image
    )
    yield from both_ways("pool n16c128h56r2,avg", lambda x: functional.avg_pool2d(x, 2), image)
    yield from both_ways(
        "pool n64c2048h7r7,avg", lambda x: functional.avg_pool2d(x, 7), (64, 2048, 7, 7)
    )
    yield from both_ways("lrn n16c128h56", lambda x: functional.local_response_norm(x, 5), image)
    yield from both_ways("softmax n256c32000", lambda x: x.softmax(1), (256, 32000))
    yield from both_ways("softmax n400000c10,log", lambda x: x.log_softmax(1), (400000, 10))
    yield from both_ways("activation n16c128h56,post=relu", functional.relu, image)
    yield from both_ways("activation n16c128h56,post=gelu", functional.gelu, image)
    yield Case(
        "transform n16c128h56,to=nhwc", lambda x: x.permute(0, 2, 3, 1).contiguous(), [image]
    )
    yield from rnns("lstm", 50, 32, 512)
    yield from rnns("gru", 1000, 1, 128)
    yield ctc(400, 32, 29, 80)
    yield ctc(150, 16, 5000, 30)


def cases() -> list[Case]:
    return [*products(), *formulas()]
