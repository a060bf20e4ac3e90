"""Getting a config's JSON from a file, a folder or the Hugging Face Hub."""

import json
import os
import re
from pathlib import Path
from typing import Any

from kernelgauge.errors import UsageError

FILE_NAME = "config.json"
LARGEST_FILE = 4 << 20
_MODEL_ID = re.compile(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)


def load_config(source: str) -> dict[str, Any]:
    """A path that exists wins over a model id of the same spelling."""
    if os.path.exists(source):  # noqa: PTH110 - Path.exists raises on a name that is too long
        path = Path(source, FILE_NAME) if Path(source).is_dir() else Path(source)
    elif _MODEL_ID.fullmatch(source) and not source.lower().endswith(".json"):
        path = _download(source)
    else:
        raise UsageError("there is no such file or folder")
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > LARGEST_FILE:
        raise UsageError(f"it is over the 4 MiB that a {FILE_NAME} may have")
    return _parse(data)


def _parse(data: bytes) -> dict[str, Any]:
    """json finds UTF-8, UTF-16 or UTF-32, and any byte-order mark, by itself."""
    try:
        try:
            document = json.loads(data)
        except UnicodeDecodeError:  # a Windows code page: every key and value we read is ASCII
            document = json.loads(data.decode("latin-1"))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"it is not JSON, as a {FILE_NAME} is: {error}") from None
    if not isinstance(document, dict):
        raise UsageError(f"it is not a JSON object, as a {FILE_NAME} is")
    return document


def _download(model_id: str) -> Path:
    lack = "there is no such file or folder"
    try:
        from huggingface_hub import hf_hub_download
    except ImportError:
        raise UsageError(f"{lack}, and a model id needs `pip install 'kernelgauge[hub]'`") from None
    try:
        return Path(hf_hub_download(model_id, FILE_NAME))
    except Exception as error:  # its errors and those of its HTTP library share no base class
        cause = " ".join(str(error).split())
        raise UsageError(f"{lack}, and the Hugging Face Hub gave no {FILE_NAME}: {cause}") from None
