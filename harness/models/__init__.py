"""A model's own shapes, read from its Hugging Face config.json."""

from kernelgauge.models.config import read_model
from kernelgauge.models.model import Model

__all__ = ["Model", "read_model"]
