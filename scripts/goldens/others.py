"""Norms, pooling, LRN, softmax, activation, transform and CTC, with their gradients."""

from collections.abc import Callable, Iterator

import torch
from common import Golden, draw, golden
from fused import FUNCTIONS
from torch import Tensor
from torch.nn import functional


def unary(problem: str, x: Tensor, function: Callable[[Tensor], Tensor]) -> Golden:
    y = function(x)
    dy = draw(*y.shape)
    (dx,) = torch.autograd.grad(y, x, dy)
    return golden([f"{problem},fwd", f"{problem},bwd"], x=x, y=y, dy=dy, dx=dx)


def batch_norms() -> Iterator[Golden]:
    for spec, shape, flat in (
        ("n3c2h2w3,nhwc", (3, 2, 2, 3), False),
        ("n4c2w3,per-activation,post=add+tanh", (4, 2, 3), True),
    ):
        parameter = (1, *shape[1:]) if flat else (shape[1],)
        x, z, dy = draw(*shape), draw(*shape), draw(*shape)
        scale, bias = draw(*parameter), draw(*parameter)
        old = {
            "running_mean": draw(*parameter).detach(),
            "running_var": draw(*parameter).detach().abs(),
        }
        for training in (False, True):
            mean, var = (value.flatten().clone() for value in old.values())
            y, saved, inv_std = torch.native_batch_norm(
                x.flatten(1) if flat else x,
                scale.flatten(),
                bias.flatten(),
                mean,
                var,
                training,
                0.3,
                1e-3,
            )
            y = torch.tanh(y.view(shape) + z) if flat else y
            tensors = {"x": x, "z": z, "scale": scale, "bias": bias, "y": y, "dy": dy} | old
            if training:
                gradients = torch.autograd.grad(y, (x, scale, bias, z), dy, materialize_grads=True)
                tensors |= dict(zip(("dx", "dscale", "dbias", "dz"), gradients, strict=True))
                statistics = {
                    "mean": saved,
                    "inv_std": inv_std,
                    "new_running_mean": mean,
                    "new_running_var": var,
                }
                tensors |= {name: value.view(parameter) for name, value in statistics.items()}
            passes = ("train", "bwd") if training else ("infer",)
            yield golden(
                [f"batchnorm {spec},eps=0.001,momentum=0.3,{name}" for name in passes], **tensors
            )


def row_norms() -> Iterator[Golden]:
    for family in ("layernorm", "rmsnorm"):
        for option in ("", ",no-bias"):
            x, dy, scale, bias = draw(3, 4), draw(3, 4), draw(4), draw(4)
            _, mean, inv_std = torch.native_layer_norm(x, (4,), None, None, 1e-5)
            y = functional.layer_norm(x, (4,), scale)
            if family == "rmsnorm":
                y = functional.rms_norm(x, (4,), scale, 1e-5)
                inv_std = (x.square().mean(1) + 1e-5).rsqrt()
            y = y if option else y + bias
            dx, dscale, dbias = torch.autograd.grad(y, (x, scale, bias), dy, materialize_grads=True)
            problems = [f"{family} n3c4{option},{name}" for name in ("infer", "train", "bwd")]
            saved = {"mean": mean.flatten(), "inv_std": inv_std.flatten()}
            yield golden(
                problems,
                x=x,
                scale=scale,
                bias=bias,
                y=y,
                dy=dy,
                dx=dx,
                dscale=dscale,
                dbias=dbias,
                **saved,
            )


POOLS: list[tuple[str, tuple[int, ...], Callable[[Tensor], Tensor]]] = [
    ("n2c2h4r2,max,nhwc", (2, 2, 4, 4), lambda x: functional.max_pool2d(x, 2)),
    (
        "c1h6w5r3p1u2,max,ceil",
        (1, 1, 6, 5),
        lambda x: functional.max_pool2d(x, 3, 2, 1, ceil_mode=True),
    ),
    ("c1w5r2p1,max,ceil", (1, 1, 5), lambda x: functional.max_pool1d(x, 2, 2, 1, ceil_mode=True)),
    (
        "c1w7r3u1,max,pad=0:2",
        (1, 1, 7),
        lambda x: functional.max_pool1d(functional.pad(x, (0, 2), value=-9), 3, 1),
    ),
    ("c1h6r3p1u2,avg,ceil", (1, 1, 6, 6), lambda x: functional.avg_pool2d(x, 3, 2, 1, True, False)),
    (
        "c1h6r3p1u2,avg-pad,ceil",
        (1, 1, 6, 6),
        lambda x: functional.avg_pool2d(x, 3, 2, 1, True, divisor_override=9),
    ),
    ("c1d3h4w3r2u1p1,avg-pad", (1, 1, 3, 4, 3), lambda x: functional.avg_pool3d(x, 2, 1, 1)),
]


def lrn(x: Tensor, size: int) -> Tensor:
    """PyTorch's even windows lean back, so the channels are mirrored around it."""
    return functional.local_response_norm(x.flip(1), size, 0.7, 0.6, 1.5).flip(1)


def lrns() -> Iterator[Golden]:
    for spec, function in (
        ("size=5", lambda x: lrn(x, 5)),
        ("size=4", lambda x: lrn(x, 4)),
        ("size=2,segment=3", lambda x: torch.cat([lrn(part, 2) for part in x.split(3, 1)], 1)),
        ("size=4,wrap", lambda x: lrn(x.repeat(1, 3, 1, 1), 4)[:, 6:12]),
    ):
        yield unary(f"lrn c6h1w2,alpha=0.7,beta=0.6,k=1.5,{spec}", draw(1, 6, 1, 2), function)


def ctc() -> Golden:
    """Repeated labels, a short item, an empty one, and one that is impossible."""
    x = draw(5, 4, 3)
    labels = torch.tensor([[1, 1, 2], [2, 1, 2], [1, 2, 1], [2, 2, 2]])
    loss = functional.ctc_loss(
        x.log_softmax(2), labels, [5, 3, 4, 4], [3, 2, 0, 3], reduction="none", zero_infinity=True
    )
    (dx,) = torch.autograd.grad(loss.sum(), x)
    return golden(
        ["ctc t5n4c3l3,lengths=5x3:2x4:0x4"],
        x=x,
        labels=labels,
        loss=loss.where(loss > 0, torch.nan),
        dx=dx,
    )


def goldens() -> Iterator[Golden]:
    yield from batch_norms()
    yield from row_norms()
    for spec, shape, function in POOLS:
        yield unary(f"pool {spec}", draw(*shape), function)
    yield from lrns()
    yield unary("softmax n2c5", draw(2, 5), lambda x: x.softmax(1))
    yield unary("softmax n2c5,log", draw(2, 5), lambda x: x.log_softmax(1))
    for name, function in FUNCTIONS.items():
        if not name.startswith("linear"):
            yield unary(f"activation c2w4,post={name}", 8 * draw(1, 2, 4), function)
    x = draw(2, 4, 3)
    yield golden(["transform n2c4w3,nhwc,to=nchw4,scale=-0.3"], x=x, y=-0.3 * x)
    yield ctc()
