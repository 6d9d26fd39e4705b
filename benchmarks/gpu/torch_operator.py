"""What PyTorch does for a problem of a report, where one call does it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import torch
from harness import Json
from torch import Tensor
from torch.nn import functional

Tensors = dict[str, Tensor]
TYPES = {"f64": torch.double, "f32": torch.float, "f16": torch.half, "bf16": torch.bfloat16}


@dataclass
class Operator:
    """Raises NotImplementedError for a problem with anything that it would ignore."""

    result: Json

    def __post_init__(self) -> None:
        self.family, spec = self.result["problem"].split()
        shape, self.type, *attributes = spec.split(",")
        self.sizes = dict(re.findall(r"(\D)(\d+)", shape))
        self.attributes = {key: value for key, _, value in (a.partition("=") for a in attributes)}
        self.shapes = {name: one["shape"] for name, one in self.result["tensors"].items()}
        self.channels_last = self.take("nhwc") + self.take("ndhwc") > 0
        self.swapped: dict[str, int] = {}  # The axis that is stored after its successor.
        for ignored in ("fwd", "infer", "ncw", "nwc", "nchw", "ncdhw", "filter"):
            self.take(ignored)
        if not hasattr(self, self.family) or self.type not in (*TYPES, "tf32"):
            raise NotImplementedError
        self.call: Callable[[Tensors], Tensor] = getattr(self, self.family)()
        if self.attributes:
            raise NotImplementedError
        (self.output,) = self.named("out")

    def take(self, key: str) -> bool:
        return self.attributes.pop(key, None) is not None

    def named(self, role: str) -> list[str]:
        return [name for name, one in self.result["tensors"].items() if one["role"] == role]

    def random_inputs(self) -> Tensors:
        return {name: torch.rand(self.shapes[name]) - 0.5 for name in self.named("in")}

    def placed(self, inputs: Tensors, device: str, dtype: torch.dtype | None = None) -> Tensors:
        """In the problem's layout and, unless another is given, its type."""
        torch.backends.cudnn.allow_tf32 = self.type == "tf32"
        torch.backends.cuda.matmul.allow_tf32 = self.type == "tf32"
        dtype = dtype or TYPES.get(self.type, torch.float)
        placed = {}
        for name, values in inputs.items():
            order = list(range(values.dim()))
            if self.channels_last:
                order.append(order.pop(1))
            elif name in self.swapped:
                axis = self.swapped[name]
                order[axis], order[axis + 1] = axis + 1, axis
            stored = values.permute(order).contiguous().to(device, dtype)
            placed[name] = stored.permute([order.index(axis) for axis in range(len(order))])
        return placed

    def per_axis(self, key: str, default: str, rank: int) -> list[str]:
        values: list[str] = self.attributes.pop(key, default).split("x")
        return values * rank if len(values) == 1 else values

    def conv(self) -> Callable[[Tensors], Tensor]:
        x_shape, w_shape = (self.shapes.get(name) or self.shapes[f"d{name}"] for name in "xw")
        rank = len(x_shape) - 2
        stride = list(map(int, self.per_axis("stride", self.sizes.get("u", "1"), rank)))
        dilation = list(map(int, self.per_axis("dilation", "1", rank)))
        ends = [one.split(":") for one in self.per_axis("pad", self.sizes.get("p", "0"), rank)]
        pads = [(int(one[0]), int(one[-1])) for one in ends]
        padding = [min(pad) for pad in pads]
        # PyTorch pads both ends alike, so the rest is added to x or cut from dx.
        extra = [side - min(pad) for pad in reversed(pads) for side in pad]
        padded = x_shape[:2] + [
            size + sum(pad) - 2 * min(pad) for size, pad in zip(x_shape[2:], pads, strict=True)
        ]
        options = stride, padding, dilation, False, [0] * rank, int(self.sizes.get("g", 1))

        def pad(x: Tensor, sign: int = 1) -> Tensor:
            return functional.pad(x, [sign * side for side in extra]) if any(extra) else x

        def backward(dy: Tensor, x: Tensor, w: Tensor, wanted: int) -> Tensor:
            mask = [index == wanted for index in range(3)]
            gradient: Tensor = torch.ops.aten.convolution_backward(dy, x, w, None, *options, mask)[
                wanted
            ]
            return gradient

        def like(other: Tensor, shape: list[int]) -> Tensor:
            # An expanded stand-in, as in torch.nn.grad, would be copied within the timed call.
            last = torch.channels_last if rank == 2 else torch.channels_last_3d
            form = last if self.channels_last else torch.contiguous_format
            return torch.empty(shape, dtype=other.dtype, device=other.device, memory_format=form)

        if self.take("bwd-data"):
            return lambda t: pad(backward(t["dy"], like(t["dy"], padded), t["w"], 0), -1)
        if self.take("bwd-filter"):
            return lambda t: backward(t["dy"], pad(t["x"]), like(t["dy"], w_shape), 1)
        return lambda t: torch.convolution(pad(t["x"]), t["w"], None, *options)

    def matmul(self) -> Callable[[Tensors], Tensor]:
        self.swapped = {name: 1 for name in "ab" if self.take(f"t{name}")}
        return lambda t: torch.matmul(t["a"].squeeze(0), t["b"].squeeze(0)).view(self.shapes["d"])

    def attention(self) -> Callable[[Tensors], Tensor]:
        self.take("bhsd")
        self.swapped = dict.fromkeys("qkv", 1) if self.take("bshd") else {}
        causal = self.take("causal")
        return lambda t: functional.scaled_dot_product_attention(
            t["q"], t["k"], t["v"], is_causal=causal, enable_gqa=True
        )

    def rmsnorm(self) -> Callable[[Tensors], Tensor]:
        if not self.take("no-bias"):
            raise NotImplementedError
        return lambda t: functional.rms_norm(t["x"], t["x"].shape[1:], t["scale"].flatten(), 1e-5)

    def activation(self) -> Callable[[Tensors], Tensor]:
        if self.attributes.pop("post") != "swish":
            raise NotImplementedError
        return lambda t: functional.silu(t["x"])
