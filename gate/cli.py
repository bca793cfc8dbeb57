"""The `m2gate` command."""

import argparse
import asyncio
import contextlib
import json
import logging
import os
import sys
import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NoReturn

from pydantic import ValidationError

from gate.configuration import Configuration
from gate.server import serve_guarded_link, serve_link, serve_proxy
from m2sim.errors import UserError
from m2sim.runtime import process
from m2sim.runtime.logs import configure_logging
from m2sim.settings.folders import GUARD_DATA, with_data_folder
from m2sim.settings.loading import Loaded, load_with_origins
from m2sim.settings.model import Settings


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. `m2gate --help` lists the options.")


def main(argv: Sequence[str] | None = None) -> None:
    try:
        options = _parser().parse_args(argv)
        read = partial(_read_settings, options)
        loaded = read()
        configure_logging(loaded.settings.log.level, loaded.settings.log.format)
        # Plain asyncio warns of every write to a client that has just gone.
        logging.getLogger("asyncio").setLevel(logging.ERROR)
        process.run(_run(Configuration(loaded, read, options.config), options))
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="m2gate",
        description="Carry Legend of Mir 2 clients to an M2, or guard another server.",
    )
    add = parser.add_argument
    add("--m2", metavar="HOST:PORT", help="the M2 to dial (gate.m2)")
    add(
        "--guard",
        metavar="HOST:PORT",
        action="append",
        default=[],
        help="the game gate to stand in front of (guard.upstream). Repeat it for several",
    )
    add(
        "--port",
        metavar="N",
        type=int,
        action="append",
        default=[],
        help="the port for clients (gate.port), one for each --guard."
        " 0 picks free ports, and stores nothing without --data",
    )
    add("--data", metavar="DIR", type=Path, help=f"the guard's folder (default: ./{GUARD_DATA})")
    add("--no-data", action="store_true", help="store nothing: all is lost when the guard stops")
    add("--config", metavar="FILE", type=Path, help="a TOML settings file")
    add("--set", metavar="KEY=VALUE", action="append", default=[], help="override one setting")
    add("--share-port", action="store_true", help="let several gates listen on the same port")
    add("--child", action="store_true", help="take settings as JSON on stdin; stop when it closes")
    return parser


def _read_settings(options: argparse.Namespace) -> Loaded:
    if len(options.guard) < 2:
        del options.port[:-1]  # as with any other option, the last one counts
    port = options.port[0] if options.port else None
    overrides = ["console.port=0"] * (port == 0) + options.set + _flags(options)
    if options.child:
        return load_with_origins(options.config, overrides, environ={}, base=_settings_on_stdin())
    settings, origins = load_with_origins(options.config, overrides)
    settings = with_data_folder(
        settings, options.data, no_data=options.no_data, port=port, default=GUARD_DATA
    )
    return Loaded(settings, origins)


def _flags(options: argparse.Namespace) -> list[str]:
    """The options that stand for settings, as overrides."""
    upstreams, ports = options.guard, options.port
    if options.m2 is not None and upstreams:
        raise UserError("give --m2 or --guard, not both. With --m2, set guard.enabled to guard.")
    flags = {"gate.m2": options.m2, "storage.folder": options.data}
    if len(upstreams) > 1:
        ports = ports * len(upstreams) if ports == [0] else ports
        if len(ports) != len(upstreams):
            raise UserError(
                "give one --port for each --guard, as in"
                " --guard 127.0.0.1:7201 --port 7200 --guard 127.0.0.1:7301 --port 7300."
            )
        more = zip(ports[1:], map(json.dumps, upstreams[1:]), strict=True)
        tables = ", ".join(f"{{ port = {port}, upstream = {text} }}" for port, text in more)
        flags["guard.gates"] = f"[{tables}]"
    flags |= dict(zip(["guard.upstream"], upstreams, strict=False))
    flags |= dict(zip(["gate.port"], ports, strict=False))
    return [f"{key}={flag}" for key, flag in flags.items() if flag is not None]


def _settings_on_stdin() -> Settings:
    try:
        return Settings.model_validate_json(sys.stdin.buffer.readline())
    except ValidationError as error:
        problem = error.errors()[0]["msg"]
        raise UserError(f"--child needs one line of settings JSON on stdin. {problem}.") from None


async def _run(configuration: Configuration, options: argparse.Namespace) -> None:
    stop = process.stop_on_signals(configuration.reload_wanted.set)
    if options.child:
        arguments = asyncio.get_running_loop(), stop
        threading.Thread(target=_stop_with_stdin, args=arguments, daemon=True).start()
    settings, chosen = configuration.loaded.settings, configuration.loaded.chosen()
    guard, share_port = settings.guard, options.share_port
    if options.guard or ((guard.upstream or guard.gates) and options.m2 is None):
        await serve_proxy(configuration, stop, share_port=share_port)
    elif guard.is_on_link() and any(it.startswith("guard.") for it in chosen) and not options.child:
        await serve_guarded_link(configuration, stop, share_port=share_port)
    elif options.data:
        raise UserError("--data is for a guard, and a plain gate stores nothing. See --guard.")
    else:
        await serve_link(settings, stop, share_port=share_port, is_child=options.child)


def _stop_with_stdin(loop: asyncio.AbstractEventLoop, stop: asyncio.Event) -> None:
    """The pipe closes however the parent ends, even by SIGKILL."""
    with contextlib.suppress(OSError):
        while os.read(sys.stdin.fileno(), 4096):
            pass
    with contextlib.suppress(RuntimeError):  # the loop has closed already
        loop.call_soon_threadsafe(stop.set)
