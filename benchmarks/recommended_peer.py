"""The script that `run` replaces: from a CSV of notes to a vector for each patient, fitted on a share of them."""

import sys

import numpy as np
import pandas as pd
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer

if __name__ == "__main__":
    notes, out, share = sys.argv[1:]
    texts = pd.read_csv(notes).groupby("patient_id")["text"].agg(" ".join)
    is_training = np.random.default_rng(0).random(len(texts)) < float(share)
    words, svd = TfidfVectorizer(min_df=5, sublinear_tf=True, dtype=np.float32), TruncatedSVD(300)
    vectors = np.empty((len(texts), svd.n_components), np.float32)
    vectors[is_training] = svd.fit_transform(words.fit_transform(texts[is_training]))
    if not is_training.all():
        vectors[~is_training] = svd.transform(words.transform(texts[~is_training]))
    pd.DataFrame({"patient_id": texts.index, "vector": list(vectors)}).to_parquet(out)
