"""Writes tests/golden/*.json with PyTorch in f64. Run it as `python3 scripts/goldens`."""

import json
from pathlib import Path

import attention
import conv
import fused
import others
import rnn
import torch

for module in (conv, fused, attention, others, rnn):
    torch.manual_seed(0)
    lines = ",\n".join(json.dumps(case, separators=(",", ":")) for case in module.goldens())
    path = Path(__file__).parents[2] / "tests/golden" / f"{module.__name__}.json"
    path.write_text(f"[\n{lines}\n]\n")
