"""MiniLM vectors for the tests and benchmarks. The extension itself never computes embeddings."""

import hashlib
from pathlib import Path

import numpy as np
import numpy.typing as npt

MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 128
BATCH_TEXTS = 32
CACHE = Path(__file__).resolve().parents[2] / "build" / "embeddings"

Vectors = npt.NDArray[np.float32]


def encode(texts: list[str]) -> Vectors:
    """The mean of each text's first tokens, at unit length."""
    # Here, so that all else runs on a machine without them.
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Padding, Tokenizer, Truncation

    tokenizer = Tokenizer.from_pretrained(MODEL).compile()
    network = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    # Texts of about one length share a batch, so that little of it is padding.
    order = np.argsort([len(text) for text in texts], kind="stable")
    sums = []
    for start in range(0, len(texts), BATCH_TEXTS):
        batch = tokenizer.encode_batch(
            [texts[i] for i in order[start : start + BATCH_TEXTS]],
            padding=Padding(),
            truncation=Truncation(MAX_TOKENS),
        )
        ids = np.array([text.ids for text in batch], dtype=np.int64)
        mask = np.array([text.attention_mask for text in batch], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        sums.append((network.run(None, inputs)[0] * mask[:, :, None]).sum(axis=1))
    vectors = np.concatenate(sums)[np.argsort(order)]
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), dtype=np.float32)


def embed(texts: list[str]) -> Vectors:
    """As `encode`, but kept on disk, since a large corpus takes many minutes."""
    digest = hashlib.sha256("\0".join([MODEL, str(MAX_TOKENS), *texts]).encode()).hexdigest()
    path = CACHE / f"{digest}.npy"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path, encode(texts))
    return np.asarray(np.load(path), dtype=np.float32)
