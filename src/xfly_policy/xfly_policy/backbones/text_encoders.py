"""Frozen text encoders, cut short. Each turns (B, L) ids and their mask into (B, L, width) states."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from xfly_core.errors import require
from xfly_policy.backbones.model_files import read_model_config, read_model_weights
from xfly_policy.model.layers import attend

KINDS = ("bert", "distilbert", "roberta", "xlm-roberta", "mpnet")
BERT_FIELDS = (
    *("vocab_size", "max_position_embeddings", "type_vocab_size", "hidden_size", "intermediate_size"),
    *("num_hidden_layers", "num_attention_heads", "layer_norm_eps", "hidden_act", "pad_token_id"),
)


class Bert(nn.Module):
    """Unlike the library's, it loads at once, and never waits for a GPU. The weights keep their names."""

    def __init__(self, name: str, config: dict[str, Any], layer: int) -> None:
        super().__init__()
        self.width, self.padding = config["hidden_size"], config["pad_token_id"]
        self._depth = _depth(layer, config["num_hidden_layers"])
        self._heads, self._epsilon = config["num_attention_heads"], config["layer_norm_eps"]
        weights = read_model_weights(name, "bert", _bert_shapes(config, self._depth))
        self.weights = nn.ParameterDict({key.replace(".", "/"): weight for key, weight in weights.items()})

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        words = F.embedding(ids, self.weights["embeddings/word_embeddings/weight"])
        sentence = self.weights["embeddings/token_type_embeddings/weight"][0]
        places = self.weights["embeddings/position_embeddings/weight"][: ids.shape[1]]
        states = self._norm("embeddings", words + sentence + places)
        for layer in (f"encoder/layer/{index}" for index in range(self._depth)):
            query, key, value = (
                self._linear(f"{layer}/attention/self/{part}", states) for part in ("query", "key", "value")
            )
            attended = attend(query, key, value, self._heads, mask)
            attended = self._linear(f"{layer}/attention/output/dense", attended)
            states = self._norm(f"{layer}/attention/output", states + attended)
            widened = F.gelu(self._linear(f"{layer}/intermediate/dense", states))
            states = self._norm(f"{layer}/output", states + self._linear(f"{layer}/output/dense", widened))
        return states

    def _linear(self, name: str, states: Tensor) -> Tensor:
        return F.linear(states, self.weights[f"{name}/weight"], self.weights[f"{name}/bias"])

    def _norm(self, name: str, states: Tensor) -> Tensor:
        weight, bias = self.weights[f"{name}/LayerNorm/weight"], self.weights[f"{name}/LayerNorm/bias"]
        return F.layer_norm(states, (self.width,), weight, bias, self._epsilon)


class LibraryEncoder(nn.Module):
    def __init__(self, name: str, layer: int) -> None:
        from transformers import AutoConfig, AutoModel

        from xfly_policy.backbones.hub import pretrained, whole_model

        super().__init__()
        config = pretrained(AutoConfig, name)
        config.num_hidden_layers = _depth(layer, config.num_hidden_layers)
        self.model = whole_model(AutoModel, name, config=config, dtype=torch.float32)
        self.width, self.padding = config.hidden_size, config.pad_token_id

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.model(ids, attention_mask=mask.long()).last_hidden_state


def load_text_encoder(name: str, layer: int) -> Bert | LibraryEncoder:
    """As far as this layer, or the last."""
    config = read_model_config(name, BERT_FIELDS)
    kind = config["model_type"]
    require(kind in KINDS, f"{name} is a {kind} model; the text encoder must be {', '.join(KINDS)}")
    plain = kind == "bert" and config["hidden_act"] == "gelu" and config["pad_token_id"] is not None
    return Bert(name, config, layer) if plain else LibraryEncoder(name, layer)


def _depth(layer: int, layers: int) -> int:
    require(-layers <= layer, f"there is no layer {layer} in a text encoder of {layers} layers")
    return min(layer, layers - 1) % layers + 1


def _bert_shapes(config: dict[str, Any], depth: int) -> dict[str, tuple[int, ...]]:
    width, hidden = config["hidden_size"], config["intermediate_size"]
    shapes: dict[str, tuple[int, ...]] = {
        "embeddings.word_embeddings.weight": (config["vocab_size"], width),
        "embeddings.position_embeddings.weight": (config["max_position_embeddings"], width),
        "embeddings.token_type_embeddings.weight": (config["type_vocab_size"], width),
    }
    each_layer = {
        **{f"attention.self.{part}": (width, width) for part in ("query", "key", "value")},
        "attention.output.dense": (width, width),
        "attention.output.LayerNorm": (width,),
        "intermediate.dense": (hidden, width),
        "output.dense": (width, hidden),
        "output.LayerNorm": (width,),
    }
    biased = {f"encoder.layer.{i}.{part}": shape for i in range(depth) for part, shape in each_layer.items()}
    for part, shape in {"embeddings.LayerNorm": (width,), **biased}.items():
        shapes[f"{part}.weight"], shapes[f"{part}.bias"] = shape, shape[:1]
    return shapes
