"""`hedgerow inspect`: what a model is."""

from pathlib import Path
from typing import Any

from hedgerow.model import Model
from hedgerow.storage import locate, read
from hedgerow_cli import summary
from hedgerow_cli.terminal import note, show, show_json


def inspect(
    model: str,
    /,
    *,
    json: bool = False,
    html: Path | None = None,
    model_version: int | None = None,
) -> None:
    """Describe a model: its features, structure and training.

    Args:
        model: A model's file or folder.
        json: Write the description as JSON.
        html: Write a report, with charts, to this file.
        model_version: A version other than the promoted or highest one.
    """
    name, version, file = locate(model, model_version)
    stored = read(file)
    if json:
        identity = {"name": name, "version": version, "fingerprint": stored.fingerprint}
        show_json(identity | _description(stored.model))
    elif html is None:
        show(f"{name}, version {version}", "bold")
        show(summary.description(stored.model, stored.fingerprint))
    if html is not None:
        from hedgerow.engine.predictor import Predictor
        from hedgerow_cli.report import render

        html.write_text(render(Predictor(stored.model, name, version, stored.fingerprint)), "utf-8")
        note(f"Wrote {html}")


def _description(model: Model) -> dict[str, Any]:
    target = model.schema.target
    return {
        "rows": model.record.get("rows"),
        "target": target.name,
        "classes": list(target.classes) or None,
        "features": [
            {"name": feature.name, "kind": feature.kind} for feature in model.schema.features
        ],
        "vocabularies": {
            feature.name: feature.vocabulary
            for feature in model.schema.features
            if feature.kind == "category"
        },
        "decision": vars(model.decision) if len(target.classes) == 2 else None,
        "record": model.record,
    }
