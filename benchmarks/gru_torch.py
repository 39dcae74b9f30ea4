"""The GRU in PyTorch: EmbeddingBag and a packed GRU. Run by `benchmarks.gru`, in PyTorch's environment."""

import sys
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn

from benchmarks.gru_batches import CATEGORIES, DIM, UNITS, WARM_UP, WORDS, read_batches


def main(path: Path) -> None:
    bag, gru = nn.EmbeddingBag(WORDS, DIM, mode="max"), nn.GRU(DIM, UNITS)
    output, dropout = nn.Linear(UNITS, CATEGORIES), nn.Dropout(0.2)
    optimizer = torch.optim.RMSprop(nn.ModuleList([bag, gru, output]).parameters(), 0.001, alpha=0.9)
    for number, (patients, labels) in enumerate(read_batches(path)):
        if number == WARM_UP:
            start = time.perf_counter()
        notes = [note for patient in patients for note in patient]
        offsets = np.cumsum([0, *map(len, notes[:-1])])
        vectors = dropout(bag(torch.from_numpy(np.concatenate(notes)).long(), torch.from_numpy(offsets)))
        packed = nn.utils.rnn.pack_sequence(vectors.split([*map(len, patients)]), enforce_sorted=False)
        logits = output(dropout(gru(packed)[1][0]))
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(logits, torch.from_numpy(labels)).backward()
        optimizer.step()
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
