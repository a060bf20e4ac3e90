"""The option --model, and showing what was derived from it."""

from typing import Annotated

import typer

from kernelgauge.cli.terminal import say
from kernelgauge.models import Model, read_model

ModelSource = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="CONFIG",
        help="Use a model's shapes: its config.json, its folder or its Hugging Face id.",
    ),
]


def announced_model(source: str | None) -> Model | None:
    if source is None:
        return None
    model = read_model(source)
    say(f"Derived from {model.name}:", "bold")
    for part, facts in model.describe():
        say(f"  {part:<13} {facts}")
    say()
    return model
