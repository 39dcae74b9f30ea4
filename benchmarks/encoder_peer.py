"""Times `SentenceTransformer.encode` at its defaults, in an environment of its own.

Its arguments are a model, a JSON file of texts, and the .npy file to write. It prints the CPU seconds.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer

name, texts_file, vectors_file = sys.argv[1:]
model, texts = SentenceTransformer(name, device="cpu"), json.loads(Path(texts_file).read_text())
model.encode(texts[:8])
start = time.process_time()
vectors = model.encode(texts)
print(time.process_time() - start)
np.save(vectors_file, vectors)
