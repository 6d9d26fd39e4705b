"""Recurrent networks and their gradients, by torch.nn."""

from collections.abc import Iterator

import torch
from common import Golden, draw, golden
from torch import nn
from torch.nn.utils import rnn

STEPS, BATCH, HIDDEN = 3, 2, 2


def compute(spec: str, net: nn.RNNBase, lengths: tuple[int, ...] = (STEPS, STEPS)) -> Golden:
    net = net.double()
    for name, parameter in net.named_parameters():
        skipped = "skip-input" in spec and name.startswith("weight_ih_l0")
        parameter.data = (
            torch.eye(HIDDEN).double().repeat(len(parameter) // HIDDEN, 1)
            if skipped
            else draw(*parameter.shape).data
        )
    stacked = net.num_layers * (2 if net.bidirectional else 1)
    x, hx = draw(STEPS, BATCH, net.input_size), draw(stacked, BATCH, net.proj_size or HIDDEN)
    inputs = {"x": x, "hx": hx} | (
        {"cx": draw(stacked, BATCH, HIDDEN)} if isinstance(net, nn.LSTM) else {}
    )
    packed, final = net(
        rnn.pack_padded_sequence(x, lengths, enforce_sorted=False),
        (hx, inputs["cx"]) if "cx" in inputs else hx,
    )
    outputs = {"y": rnn.pad_packed_sequence(packed, total_length=STEPS)[0]}
    outputs |= {"hy": final[0], "cy": final[1]} if "cx" in inputs else {"hy": final}
    tensors = inputs | outputs | {f"d{name}": draw(*value.shape) for name, value in outputs.items()}
    torch.autograd.backward(list(outputs.values()), [tensors[f"d{name}"] for name in outputs])
    tensors |= {f"d{name}": value.grad for name, value in inputs.items()}
    for item, length in enumerate(lengths):
        tensors["dx"][length:, item] = torch.nan
    starts = {
        "w": "weight_ih_l0",
        "w2": "weight_ih_l1",
        "r": "weight_hh",
        "bw": "bias_ih",
        "br": "bias_hh",
        "p": "weight_hr",
    }
    for ours, start in starts.items():
        if parts := [value for name, value in net.named_parameters() if name.startswith(start)]:
            tensors |= {
                ours: torch.stack(parts),
                f"d{ours}": torch.stack([part.grad for part in parts]),
            }
    problems = [f"rnn t{STEPS}n{BATCH}h{HIDDEN}{spec},{name}" for name in ("infer", "train", "bwd")]
    return golden(problems, **tensors)


def goldens() -> Iterator[Golden]:
    yield compute("i3,lstm", nn.LSTM(3, HIDDEN))
    yield compute(
        "i1l2,lstm,bidir,proj=1,lengths=2x3",
        nn.LSTM(1, HIDDEN, 2, bidirectional=True, proj_size=1),
        (2, 3),
    )
    yield compute("i1l2,gru,batch-major,lengths=3x1", nn.GRU(1, HIDDEN, 2), (3, 1))
    yield compute(",gru,bidir,skip-input", nn.GRU(HIDDEN, HIDDEN, bidirectional=True))
    yield compute("i3l2,tanh,bidir", nn.RNN(3, HIDDEN, 2, bidirectional=True))
    yield compute("i3,relu", nn.RNN(3, HIDDEN, nonlinearity="relu"))
