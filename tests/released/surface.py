"""Describes today's public surface in the lines of the lists beside this file.

Everything is reached as a user would reach it, so that moving internals changes no line.
"""

import dataclasses
import inspect
import json
import re
import subprocess
import sys
from enum import Enum
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import typer
from prometheus_client.parser import text_string_to_metric_families

import m2sim
from m2sim.cli import COMMANDS
from m2sim.settings.model import Settings

ROOT = Path(m2sim.__file__).parents[1]
PROTOCOLS = ("__aenter__", "__aexit__")


def show(value):
    if isinstance(value, Enum):
        return show(value.value)
    if isinstance(value, Path):
        return "<path>" if value.is_absolute() else repr(value.as_posix())
    return repr(value)


def call(name, function, skip=0):
    """`f(0: x)` is positional or named, `f(*: x)` only named, and `f(0/: x)` only positional."""
    waits = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
    yield f"{name}() is {'async' if waits else 'sync'}"
    for place, it in enumerate(list(inspect.signature(function).parameters.values())[skip:]):
        if it.kind in (it.VAR_POSITIONAL, it.VAR_KEYWORD):
            yield f"{name}({'*' if it.kind is it.VAR_POSITIONAL else '**'})"
        else:
            where = {it.KEYWORD_ONLY: "*", it.POSITIONAL_ONLY: f"{place}/"}.get(it.kind, place)
            default = "required" if it.default is it.empty else f"= {show(it.default)}"
            yield f"{name}({where}: {it.name}) {default}"


def members(name, cls, sample=None):
    """`sample` is an instance, for the attributes that only `__init__` declares."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("m2sim")]
    if issubclass(cls, Exception):
        for base in cls.__mro__[1:-2]:
            if base not in ours or base.__name__ in import_module("m2sim.client").__all__:
                yield f"{name} is a {base.__name__}"
    if any({"__init__", "__new__"} & set(vars(it)) for it in ours):
        yield from call(name, cls)
    keys = {key for base in ours for key in vars(base)} | set(getattr(sample, "__dict__", ()))
    if dataclasses.is_dataclass(cls):
        keys |= {field.name for field in dataclasses.fields(cls)}
    for key in sorted(keys):
        member = inspect.getattr_static(cls, key, None)
        if key in PROTOCOLS:
            yield f"{name}.{key}"
        elif key.startswith("_"):
            continue
        elif isinstance(member, classmethod | staticmethod):
            yield from call(f"{name}.{key}", getattr(cls, key))
        elif inspect.isfunction(member):
            yield from call(f"{name}.{key}", member, skip=1)
        else:
            yield f"{name}.{key}"


def python_name(name, samples):
    try:
        thing = resolve_name(name)
    except (ImportError, AttributeError):
        return
    package, _, last = name.rpartition(".")
    exported = last in getattr(resolve_name(package), "__all__", [last])
    yield f"name {name}" if exported else f"unexported {name}"
    if hasattr(thing, "__origin__"):  # an alias of a type
        return
    if inspect.isclass(thing) and not issubclass(thing, Enum):
        yield from members(name, thing, next((it for it in samples if type(it) is thing), None))
    elif inspect.isroutine(inspect.unwrap(thing)):
        yield from call(name, thing)


def settings(values=None, prefix=""):
    for key, value in (Settings().model_dump(mode="json") if values is None else values).items():
        if isinstance(value, dict) and not prefix:
            yield from settings(value, f"{key}.")
        else:
            yield f"{prefix}{key} = {json.dumps(value)}"


def commands():
    yield from help_flags("m2gate", "gate")
    for flag in ("-h", "--help", "--version"):
        if run_module("m2sim", flag).returncode == 0:
            yield f"m2sim {flag}"
    for name in COMMANDS:
        app = import_module(f"m2sim.cli.{name}").app
        yield from command(f"m2sim {name}", typer.main.get_command(app))


def command(name, it):
    yield f"command {name}"
    arguments = [each for each in it.params if each.param_type_name == "argument"]
    for each in it.params:
        default = "required" if each.required else f"= {show(each.default)}"
        if each in arguments:
            spellings = [f"{arguments.index(each)}: {each.name}{'...' if each.nargs < 0 else ''}"]
        else:
            value = "" if each.is_flag else " VALUE" * each.nargs + ("..." if each.multiple else "")
            spellings = [flag + value for flag in (*each.opts, *each.secondary_opts)]
        yield from (f"{name}({spelling}) {default}" for spelling in spellings)
    for child_name, child in getattr(it, "commands", {}).items():
        yield from command(f"{name} {child_name}", child)


def help_flags(name, module):
    usage = run_module(module, "--help").stdout.partition("\n\n")[0]
    yield f"command {name}"
    for bracket, flag, value in re.findall(r"(\[?)(--?[a-z][\w-]*)( [A-Z])?", usage):
        yield f"{name}({flag}{' VALUE' if value else ''}) {'optional' if bracket else 'required'}"


def run_module(*arguments):
    line = [sys.executable, "-m", *arguments]
    return subprocess.run(line, cwd=ROOT, capture_output=True, text=True, timeout=60)


def metrics(text):
    for family in text_string_to_metric_families(text):
        name = family.name + ("_total" if family.type == "counter" else "")
        yield f"{name} is a {family.type}"
        labels = {label for sample in family.samples for label in sample.labels}
        yield from (f"{name}{{{label}}}" for label in sorted(labels))
