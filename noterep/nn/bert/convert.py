"""Turns a `pytorch_model.bin` into safetensors. It runs as a script: PyTorch and TensorFlow crash in one process."""

import sys
from pickle import UnpicklingError

NO_TORCH, REFUSED = 3, 4


def main(source: str, target: str) -> None:
    try:
        import torch
    except ModuleNotFoundError:
        sys.exit(NO_TORCH)
    try:
        tensors = torch.load(source, map_location="cpu", weights_only=True)
    except UnpicklingError:
        sys.exit(REFUSED)
    from safetensors.torch import save_file

    # Tied weights share memory, which safetensors refuses.
    save_file({name: tensor.contiguous().clone() for name, tensor in tensors.items()}, target)


if __name__ == "__main__":
    main(*sys.argv[1:])
