"""What `cf4cf inspect` says of a saved model. It builds no model, so it needs no class of the user's."""

import json
from pathlib import Path
from typing import Any

from cf4cf_cli.serving import model_file

_MOST_ENTRIES = 30


def describe_model(path: Path, as_json: bool) -> str:
    stored = model_file.read(path)
    with model_file.refusing_faults(path):
        facts = {key: value for key, value in stored.about.items() if key != "frame_ids"}
        return json.dumps(facts, indent=2) if as_json else _text(path, facts)


def _text(path: Path, facts: dict[str, Any]) -> str:
    data, advice = facts["data"], facts["advice"]
    lines = [
        f"{path}: {facts['config']['name']}, a model of the {facts['task']} task",
        f"fitted: {facts['fitted_at']} by cf4cf {facts['cf4cf']}",
        f"config: {json.dumps(_brief(facts['config']))}",
        f"parameters: {_pairs(_brief(facts['parameters'])) or 'none'}",
        f"settings: {_pairs(facts['settings'])}",
        f"data: {data['users']:,} users, {data['items']:,} items, {data['rows']:,} rows"
        + (f", up to {data['latest']} UTC" if data["latest"] else ""),
        *facts["reading"],
    ]
    if facts["read_options"]:
        lines.append(f"reading options: {_pairs(facts['read_options'])}")
    if facts["note"]:
        lines.append(f"note: {facts['note']}")
    if advice and (score := advice.get("score")):
        lines.append(
            f"advice: {advice['algorithm']} was picked, with {advice['metric']} {score['value']:.4g}"
        )
    elif advice:
        lines.append(f"advice: {advice['algorithm']} was picked, without a measured score")
    return "\n".join(lines)


def _brief(value: Any) -> Any:
    """With a count in place of each long mapping, such as a blend's starting weights."""
    if not isinstance(value, dict):
        return value
    if len(value) > _MOST_ENTRIES:
        return f"{len(value)} values; see --json"
    return {key: _brief(part) for key, part in value.items()}


def _pairs(values: dict[str, Any]) -> str:
    return ", ".join(f"{key} = {json.dumps(value)}" for key, value in values.items() if value is not None)
