"""The settings file with every default in it, written from the model so that it cannot drift."""

import json
import textwrap

from m2sim.settings.loading import FIELDS
from m2sim.settings.model import Settings

_HEADER = """\
# Every m2sim setting at its default. Use a copy with `m2sim serve --config FILE`.
# M2SIM_MOVEMENT_STEP_MS=500 overrides the file, and `--set movement.step_ms=500` overrides both.
# Names end in their unit; distances are in cells."""


def settings_template() -> str:
    lines = [_HEADER]
    for section, table in Settings.model_fields.items():
        lines += ["", "", *_comment(table.annotation.__doc__), f"[{section}]"]
        for key, field in FIELDS.items():
            if key.startswith(f"{section}."):
                name = key.split(".")[1]
                lines += ["", *_comment(field.description)]
                if field.examples:
                    lines.append(f"# {name} = {json.dumps(field.examples[0])}")
                else:
                    lines.append(f"{name} = {json.dumps(field.default)}")
    return "\n".join(lines) + "\n"


def _comment(text: str | None) -> list[str]:
    return textwrap.wrap(text or "", 100, initial_indent="# ", subsequent_indent="# ")
