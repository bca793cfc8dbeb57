"""Settings from a TOML file, then `M2SIM_*` variables, then `--set`; the later source wins."""

import codecs
import difflib
import json
import logging
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from m2sim.errors import UserError
from m2sim.settings.model import Settings

ENV_PREFIX = "M2SIM_"
OVERRIDE = "--set"
# Kubernetes describes each service to every pod, in variables named after it. For a service called
# m2sim-gate, one of them is M2SIM_GATE_PORT=tcp://10.0.0.1:7200.
_SERVICE_VARIABLE = re.compile(r"_SERVICE_(HOST|PORT)|_PORT_[0-9]+_(TCP|UDP|SCTP)")
_SERVICE_VALUE = re.compile(r"(tcp|udp|sctp)://")

log = logging.getLogger(__name__)

FIELDS: dict[str, FieldInfo] = {
    f"{section}.{name}": field
    for section, table in Settings.model_fields.items()
    for name, field in table.annotation.model_fields.items()  # type: ignore[union-attr]
}


class SettingsError(UserError):
    """A setting is unknown or invalid, or the file cannot be read."""


class _Entry(NamedTuple):
    key: str
    value: Any
    origin: str


class Loaded(NamedTuple):
    settings: Settings
    origins: dict[str, str]  # of each setting that was given: the file, a variable, or OVERRIDE

    def chosen(self) -> list[str]:
        """Those that were given on purpose, unlike the defaults in a copy of the template."""
        is_copy = len(self.origins) > len(FIELDS) // 2
        return [
            key
            for key, origin in self.origins.items()
            if key in FIELDS
            and not (
                is_copy
                and _is_a_file(origin)
                and value_of(self.settings, key) == FIELDS[key].default
            )
        ]

    def source_of(self, key: str) -> str:
        if (origin := self.origins.get(key)) is None:
            return "default"
        return (
            "file"
            if _is_a_file(origin)
            else "command line"
            if origin == OVERRIDE
            else "environment"
        )


def load_settings(
    file: Path | None = None,
    overrides: Iterable[str] = (),
    environ: Mapping[str, str] | None = None,
    base: Settings | None = None,
) -> Settings:
    """Combine the sources over `base`. `overrides` are `section.name=value` texts."""
    return load_with_origins(file, overrides, environ, base).settings


def load_with_origins(
    file: Path | None = None,
    overrides: Iterable[str] = (),
    environ: Mapping[str, str] | None = None,
    base: Settings | None = None,
) -> Loaded:
    entries = [
        *(_from_file(file) if file else ()),
        *_from_environment(os.environ if environ is None else environ),
        *map(_from_override, overrides),
    ]
    tables: dict[str, Any] = base.model_dump(exclude_unset=True) if base else {}
    origins = {}
    for key, value, origin in entries:
        if key not in FIELDS and not _is_inside_a_table(key):
            # A copied file names every setting of its release, those retired since as well.
            retired = " If it is from an earlier release, delete the line." * (origin != OVERRIDE)
            raise SettingsError(f"{origin}: unknown setting {key!r}.{retired}{_suggest(key)}")
        tables = _with_value(tables, key.split("."), value)
        origins[key] = origin
    try:
        return Loaded(Settings.model_validate(tables), origins)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        if not _is_inside_a_table(key):
            key = _setting_of(key)
        origin = origins.get(key) or origins.get(_setting_of(key), "settings")
        if problem["type"] == "unexpected_keyword_argument":
            holds = FIELDS[_setting_of(key)].description
            raise SettingsError(f"{origin}: unknown setting {key!r}. {holds}") from None
        if problem["type"] in ("missing", "extra_forbidden", "model_type"):  # in a list of tables
            raise SettingsError(
                f"{origin}: {key} is not written right. {FIELDS[key].description}"
            ) from None
        reason = problem["msg"].removeprefix("Value error, ")
        raise SettingsError(
            f"{origin}: {key} cannot be {problem['input']!r}. {reason[:1].upper()}{reason[1:]}."
        ) from None


def settings_from_values(values: Mapping[str, object]) -> Settings:
    """From a program's own values by name, such as "movement.step_ms". It reads nothing else."""

    def as_text(value: object) -> str:
        is_plain = isinstance(value, bool | list | tuple | dict | None)
        return json.dumps(value, separators=(",", "="), default=str) if is_plain else str(value)

    overrides = [f"{key}={as_text(value)}" for key, value in values.items()]
    return load_settings(overrides=overrides, environ={})


def value_of(settings: Settings, key: str) -> Any:
    section, name = key.split(".")
    return getattr(getattr(settings, section), name)


def with_values(settings: Settings, values: Mapping[str, object]) -> Settings:
    """Each value must be of its setting's own type. Raises pydantic's ValidationError."""
    for key, value in values.items():
        table, name = key.split(".")
        section = getattr(settings, table)
        checked = getattr(type(section).model_validate({name: value}, strict=True), name)
        settings = settings.model_copy(update={table: section.model_copy(update={name: checked})})
    return settings


def _is_a_file(origin: str) -> bool:
    return origin != OVERRIDE and not re.fullmatch(rf"{ENV_PREFIX}\w+", origin)


def _setting_of(key: str) -> str:
    return ".".join(key.split(".")[:2])


def _is_inside_a_table(key: str) -> bool:
    """Such as `lab.profiles.wifi.stall_ms`, which is a part of the setting `lab.profiles`."""
    field = FIELDS.get(_setting_of(key))
    return key not in FIELDS and field is not None and get_origin(field.annotation) is dict


def _with_value(table: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    table = table if isinstance(table, dict) else {}
    return {**table, path[0]: _with_value(table.get(path[0]), path[1:], value)}


def _from_file(file: Path) -> Iterator[_Entry]:
    try:
        raw = file.read_bytes()
        utf16 = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = raw.decode("utf-16" if utf16 else "utf-8-sig")
        # Text pasted from a web page brings non-breaking spaces, which nobody can see.
        text = text.replace("\xa0", " ").replace("\r\n", "\n").replace("\r", "\n")
        document = tomllib.loads(text)
    except OSError as error:
        raise SettingsError(f"{file}: {error.strerror}.") from None
    except UnicodeError:
        raise SettingsError(f"{file}: cannot read the text. Save the file as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{file}: not valid TOML: {error}.") from None
    for section, table in document.items():
        if not isinstance(table, dict):
            raise SettingsError(f"{file}: {section!r} stands outside a section.{_suggest(section)}")
        for name, value in table.items():
            yield _Entry(f"{section}.{name}", value, str(file))


def _from_environment(environ: Mapping[str, str]) -> Iterator[_Entry]:
    for variable, text in sorted(environ.items()):
        if not variable.startswith(ENV_PREFIX) or _SERVICE_VARIABLE.search(variable):
            continue
        if variable.endswith("_PORT") and _SERVICE_VALUE.match(text):
            continue
        section, _, name = variable.removeprefix(ENV_PREFIX).lower().partition("_")
        key = f"{section}.{name.lstrip('_')}".rstrip(".")
        if key in FIELDS:
            yield _Entry(key, _parse(key, text), variable)
        else:
            log.warning("%s is ignored: there is no setting %r.%s", variable, key, _suggest(key))


def _from_override(override: str) -> _Entry:
    key, equals, text = override.partition("=")
    if not equals:
        raise SettingsError(f"--set {override}: write it as KEY=VALUE, like movement.step_ms=600.")
    return _Entry(key.strip(), _parse(key.strip(), text), OVERRIDE)


def _parse(key: str, text: str) -> Any:
    """Text settings are taken as typed; others are TOML values. A list may omit its brackets."""
    annotation = FIELDS[key].annotation if key in FIELDS else None
    if annotation is str:
        return text
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text.strip()
    if "list[" in str(annotation) and not isinstance(value, list):
        return [item.strip() for item in text.strip(" []").split(",") if item.strip()]
    return value


def _suggest(key: str) -> str:
    same_name = [known for known in FIELDS if known.split(".")[1] == key]
    close = same_name or difflib.get_close_matches(key, FIELDS, n=1)
    return f" Did you mean {close[0]}?" if close else " `m2sim config` lists them all."
