import torch

Golden = dict[str, object]


def draw(*shape: int) -> torch.Tensor:
    return (torch.randint(-999, 1000, shape).double() / 1000).requires_grad_()


def golden(problems: list[str], **tensors: torch.Tensor) -> Golden:
    """Each problem takes those of the tensors that it has. NaN marks an unspecified element."""
    result: Golden = {"problems": problems}
    for name, tensor in tensors.items():
        values = [None if value != value else value for value in tensor.flatten().tolist()]
        result[name] = {"shape": list(tensor.shape), "values": values}
    return result
