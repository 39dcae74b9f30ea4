"""Has sentence-transformers save tiny random models in the current folder, each with its vectors of some texts."""

import json
import sys

import numpy as np
import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import (
    Dense,
    LayerNorm,
    Normalize,
    Pooling,
    Transformer,
)
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

TEXTS = json.loads(sys.argv[1])
SIZES = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
PROMPT = {"prompts": {"document": "Passage: "}, "default_prompt_name": "document"}
EVERY_POOLING = ["lasttoken", "cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean"]
MODELS = {
    "bert": ([Pooling(32, EVERY_POOLING, include_prompt=False), Dense(192, 8, use_residual=True)], PROMPT),
    "distilbert": ([Pooling(32, "cls"), Dense(32, 16, activation_function=torch.nn.GELU()), Normalize()], {}),
    "roberta": ([Pooling(32, "max"), LayerNorm(32)], PROMPT),
    "xlm-roberta": ([Pooling(32)], {"truncate_dim": 20}),
    "mpnet": ([Pooling(32), Normalize()], {}),
}

torch.manual_seed(0)
pieces = Tokenizer(models.BPE(unk_token="<unk>"))
pieces.pre_tokenizer = pre_tokenizers.Whitespace()
special = ["<s>", "<pad>", "</s>", "<unk>"]
pieces.train_from_iterator([*TEXTS, *map(str.lower, TEXTS)], trainers.BpeTrainer(special_tokens=special))
pieces.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
for kind, (modules, settings) in MODELS.items():
    sizes = SIZES | {"hidden_dim": 64, "initializer_range": 0.2, "pad_token_id": 1}
    config = transformers.AutoConfig.for_model(kind, vocab_size=pieces.get_vocab_size(), **sizes)
    network = transformers.AutoModel.from_config(config)
    for weight in network.parameters():  # or the biases would all be 0
        weight.data += 0.1 * torch.randn_like(weight)
    network.save_pretrained(f"plain-{kind}")
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=pieces, pad_token="<pad>", eos_token="</s>"
    )
    tokenizer.save_pretrained(f"plain-{kind}")
    first = Transformer(f"plain-{kind}", max_seq_length=200, do_lower_case=kind == "roberta")
    SentenceTransformer(modules=[first, *modules], device="cpu", **settings).save(
        kind, create_model_card=False
    )
    np.save(f"{kind}.npy", SentenceTransformer(kind, device="cpu").encode(TEXTS))
