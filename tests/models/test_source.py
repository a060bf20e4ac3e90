import json
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

import kernelgauge as kg
from kernelgauge.models import read_model
from kernelgauge.models.source import LARGEST_FILE
from tests.models.configs import SMOL, model

TEXT = json.dumps(SMOL | {"_name_or_path": "modèle"}, indent=2, ensure_ascii=False)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A stand-in for huggingface_hub that has one model."""

    def hf_hub_download(model_id, name):
        if (model_id, name) != ("owner/model", "config.json"):
            raise OSError("404 Client Error.\nRepository Not Found")
        (tmp_path / "cached").write_text(json.dumps(SMOL))
        return str(tmp_path / "cached")

    monkeypatch.setitem(
        sys.modules, "huggingface_hub", SimpleNamespace(hf_hub_download=hf_hub_download)
    )
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_encoding_and_line_ends_change_nothing(tmp_path, encoding, newline):
    (tmp_path / "config.json").write_text(TEXT, encoding, newline=newline)
    for source in (tmp_path, tmp_path / "config.json"):
        assert replace(read_model(str(source)), name="test") == model(SMOL)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not JSON"),
        (TEXT.encode()[:-9], "not JSON.*line"),
        (b"[" * 100_000, "not JSON"),
        (b"GGUF\x03\x00\x00\x00\xff", "not JSON"),
        (b"[]", "not a JSON object"),
        (b" " * LARGEST_FILE + b"{}", "over the 4 MiB"),
    ],
    ids=["empty", "cut", "deep", "binary", "list", "large"],
)
def test_a_file_that_is_no_config_is_refused(tmp_path, data, message):
    (tmp_path / "config.json").write_bytes(data)
    with pytest.raises(kg.UsageError, match=message):
        read_model(str(tmp_path))


def test_an_id_is_fetched_unless_it_is_a_path(hub, tmp_path):
    assert read_model("owner/model").heads == 9
    with pytest.raises(kg.UsageError, match=r"no such file.*Hub.*Repository Not Found"):
        read_model("owner/other")
    (tmp_path / "owner/model").mkdir(parents=True)
    with pytest.raises(kg.UsageError, match=r"cannot read owner/model/config\.json"):
        read_model("owner/model")


@pytest.mark.parametrize(
    "source", ["config.json", "./model", "a/b/c", "", "x" * 5000], ids=range(5)
)
def test_a_missing_path_is_not_looked_up(hub, source):
    with pytest.raises(kg.UsageError, match=r"no such file or folder$"):
        read_model(source)


def test_an_id_without_the_extra_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(kg.UsageError, match=r"kernelgauge\[hub\]"):
        read_model("owner/model")
