"""The encoders' files, as a new machine and a drone in the field have them."""

import socket

import pytest
from transformers import BertConfig, BertTokenizer

from xfly_core.errors import InputError
from xfly_policy.backbones.hub import pretrained
from xfly_policy.policy import Policy


def test_a_tokenizer_whose_files_are_missing_is_not_taken_for_loaded(tmp_path):
    BertConfig().save_pretrained(tmp_path)  # as just after the model alone was fetched
    with pytest.raises(InputError, match="no vocabulary"):
        pretrained(BertTokenizer, str(tmp_path))


def test_cached_models_load_without_a_look_at_the_network(monkeypatch):
    Policy.load(None)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: pytest.fail(f"looked up {address}"))
    tokenizer = Policy.load(None).backbone.tokenizer
    assert tokenizer.encode("Pink tower").tokens == ["[CLS]", "pink", "tower", "[SEP]"]
