"""A schema's rules as maps of text, which is how format 1 and the `hedgerow.v1` API hold them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from hedgerow.model.schema import Format, Schema


def spellings_of(schema: Schema) -> list[dict[str, str]]:
    """One for each feature, and then the target's."""
    spellings = []
    for column in (*schema.features, schema.target.as_feature()):
        rules = vars(column.format) | {"thousands": column.format.thousands and "point"}
        rules |= {"missing": "\n".join(column.missing), "fill": column.fill, "exact": column.exact}
        if schema.layout:
            rules |= {"columns": schema.layout[0], "target": schema.layout[1] + 1}
        spellings.append({key: str(rule) for key, rule in rules.items() if rule})
    return spellings


def with_spellings(schema: Schema, spellings: Sequence[Mapping[str, Any]]) -> Schema:
    *own, last = spellings
    features = tuple(
        replace(feature, **_rules(each), fill=each.get("fill"), exact="exact" in each)
        for feature, each in zip(schema.features, own, strict=True)
    )
    layout = (int(last["columns"]), int(last["target"]) - 1) if "columns" in last else ()
    return Schema(features, replace(schema.target, **_rules(last)), layout)


def _rules(spelling: Mapping[str, Any]) -> dict[str, Any]:
    century = int(spelling.get("century", Format.century))
    found = Format(spelling.get("decimal"), "thousands" in spelling, spelling.get("dates"), century)
    return {"missing": tuple(spelling.get("missing", "").splitlines()), "format": found}
