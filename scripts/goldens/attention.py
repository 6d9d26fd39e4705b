"""Attention and its gradients, by scaled_dot_product_attention."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from common import Golden, draw, golden
from torch.nn import functional


@dataclass(frozen=True)
class Case:
    """A spec, and the same problem spelled independently in PyTorch's terms."""

    spec: str
    q: tuple[int, int, int, int]
    k: tuple[int, int, int, int]
    causal: str = ""
    scale: float | None = None
    lengths: tuple[tuple[int, int], ...] = ()  # Queries and keys per item.


CASES = [
    Case("b2h2q3k4d2", (2, 2, 3, 2), (2, 2, 4, 2)),
    Case("h4g2q3d2,causal,bshd", (1, 4, 3, 2), (1, 2, 3, 2), "start"),
    Case("q5k3d3,causal,scale=2", (1, 1, 5, 3), (1, 1, 3, 3), "start", 2),
    Case("h2g1q2k5d2,causal-end,bias", (1, 2, 2, 2), (1, 1, 5, 2), "end"),
    Case("b2q4d2,lengths=4x2,bias", (2, 1, 4, 2), (2, 1, 4, 2), lengths=((4, 4), (2, 2))),
    Case(
        "b2q3k5d2,causal-end,lengths=2:4x3",
        (2, 1, 3, 2),
        (2, 1, 5, 2),
        "end",
        None,
        ((2, 4), (3, 3)),
    ),
]


def compute(case: Case) -> Golden:
    q, k, v, do = draw(*case.q), draw(*case.k), draw(*case.k), draw(*case.q)
    bias = draw(1, case.q[1], case.q[2], case.k[2]) * ("bias" in case.spec)
    results = {
        name: torch.full_like(like, torch.nan)
        for name, like in (("o", q), ("dq", q), ("dk", k), ("dv", v), ("stats", q[..., :1]))
    }
    for item in range(case.q[0]):
        rows, columns = case.lengths[item] if case.lengths else (case.q[2], case.k[2])
        parts = q[item, :, :rows], k[item, :, :columns], v[item, :, :columns]
        diagonal = {"": columns, "start": 0, "end": columns - rows}[case.causal]
        seen = torch.ones(rows, columns, dtype=torch.bool).tril(diagonal)
        mask = bias[0, :, :rows, :columns].masked_fill(~seen, -torch.inf)
        o = functional.scaled_dot_product_attention(
            *parts, attn_mask=mask, scale=case.scale, enable_gqa=True
        )
        keys = parts[1].repeat_interleave(case.q[1] // case.k[1], 0)
        scores = parts[0] @ keys.mT * (case.scale or case.q[3] ** -0.5) + mask
        dq, dk, dv = torch.autograd.grad(o, parts, do[item, :, :rows])
        found = {"o": o, "stats": scores.logsumexp(-1, keepdim=True), "dq": dq, "dk": dk, "dv": dv}
        for name, value in found.items():
            results[name][item, :, : value.shape[1]] = value.detach()
    problems = [f"attention {case.spec},{name}" for name in ("infer", "train", "bwd")]
    return golden(problems, q=q, k=k, v=v, do=do, bias=bias, **results)


def goldens() -> Iterator[Golden]:
    return map(compute, CASES)
