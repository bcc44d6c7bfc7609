"""How alike texts are in meaning, by the sentence-embedding model that `[mcp] search_model` names."""

import functools
import logging
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
MAX_TOKENS = 128  # a description says what its tool does at the start
MAX_CHARS = 2000
KEPT_VECTORS = 8192

log = logging.getLogger(__name__)
_loading = threading.Lock()


class Embeddings:
    def __init__(self, model: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        tokenizer_file, model_file = (_fetch(model, name) for name in FILES)
        self._tokenizer = Tokenizer.from_file(tokenizer_file)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the other cores are for traffic
        self._session = onnxruntime.InferenceSession(model_file, options, ["CPUExecutionProvider"])
        self._vector = functools.lru_cache(KEPT_VECTORS)(self._embed)
        self._vector("a model of another kind fails here, and not in a search")

    def similarity(self, query: str, texts: Sequence[str]) -> float:
        """The mean cosine, which is at most 1."""
        return sum(float(self._vector(query) @ self._vector(text[:MAX_CHARS])) for text in texts) / len(texts)

    def _embed(self, text: str) -> Any:
        tokens = self._tokenizer.encode(text.encode(errors="replace").decode())
        known = {
            "input_ids": [tokens.ids],
            "attention_mask": [tokens.attention_mask],
            "token_type_ids": [tokens.type_ids],
        }
        inputs = {wanted.name: known[wanted.name] for wanted in self._session.get_inputs()}
        vector = self._session.run(None, inputs)[0][0].mean(axis=0)
        return vector / ((vector @ vector) ** 0.5 or 1)


def load_embeddings(model: str | None) -> Embeddings | None:
    """Blocks, the first time for as long as the download takes. None if the model cannot be used."""
    with _loading:
        return _load(model) if model else None


@functools.lru_cache(maxsize=1)
def _load(model: str) -> Embeddings | None:
    try:
        return Embeddings(model)
    except ImportError:
        cause = "Aurelio was installed without its `search` extra"
    except Exception as error:  # the hub, the tokenizer and the runtime each have their own
        cause = f"its {' and '.join(FILES)} could not be loaded ({type(error).__name__})"
    log.warning("Tools are searched by words alone. [mcp] search_model is %s, but %s.", model, cause)
    return None


def _fetch(model: str, name: str) -> str:
    folder = Path(model).expanduser()
    if folder.is_absolute():
        return str(folder / name)
    from huggingface_hub import hf_hub_download

    try:
        return str(hf_hub_download(model, name, local_files_only=True))
    except FileNotFoundError:
        return str(hf_hub_download(model, name))
