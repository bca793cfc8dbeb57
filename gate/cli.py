"""The `m2gate` command."""

import argparse
import asyncio
import contextlib
import logging
import os
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from pydantic import ValidationError

from gate.server import serve_link, serve_proxy
from m2sim.errors import UserError
from m2sim.runtime import process
from m2sim.runtime.logs import configure_logging
from m2sim.settings.loading import load_settings
from m2sim.settings.model import Settings


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. `m2gate --help` lists the options.")


def main(argv: Sequence[str] | None = None) -> None:
    try:
        options = _parser().parse_args(argv)
        settings = _settings(options)
        configure_logging(settings.log.level, settings.log.format)
        # Plain asyncio warns of every write to a client that has just gone.
        logging.getLogger("asyncio").setLevel(logging.ERROR)
        process.run(_run(settings, options))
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
    add("--guard", metavar="HOST:PORT", help="the game gate to stand in front of (guard.upstream)")
    add("--port", metavar="N", type=int, help="the port for clients; 0 picks one (gate.port)")
    add("--config", metavar="FILE", type=Path, help="a TOML settings file")
    add("--set", metavar="KEY=VALUE", action="append", default=[], help="override one setting")
    add("--share-port", action="store_true", help="let several gates listen on the same port")
    add("--child", action="store_true", help="take settings as JSON on stdin; stop when it closes")
    return parser


def _settings(options: argparse.Namespace) -> Settings:
    if options.m2 is not None and options.guard is not None:
        raise UserError("give --m2 or --guard, not both. With --m2, set guard.enabled to guard.")
    flags = {"gate.m2": options.m2, "guard.upstream": options.guard, "gate.port": options.port}
    overrides = options.set + [f"{key}={flag}" for key, flag in flags.items() if flag is not None]
    if not options.child:
        return load_settings(options.config, overrides)
    try:
        base = Settings.model_validate_json(sys.stdin.buffer.readline())
    except ValidationError as error:
        problem = error.errors()[0]["msg"]
        raise UserError(f"--child needs one line of settings JSON on stdin. {problem}.") from None
    return load_settings(options.config, overrides, environ={}, base=base)


async def _run(settings: Settings, options: argparse.Namespace) -> None:
    stop = process.stop_on_signals()
    if options.child:
        arguments = asyncio.get_running_loop(), stop
        threading.Thread(target=_stop_with_stdin, args=arguments, daemon=True).start()
    if options.guard is not None or (settings.guard.upstream and options.m2 is None):
        await serve_proxy(settings, stop, share_port=options.share_port)
    else:
        await serve_link(settings, stop, share_port=options.share_port, is_child=options.child)


def _stop_with_stdin(loop: asyncio.AbstractEventLoop, stop: asyncio.Event) -> None:
    """The pipe closes however the parent ends, even by SIGKILL."""
    with contextlib.suppress(OSError):
        while os.read(sys.stdin.fileno(), 4096):
            pass
    with contextlib.suppress(RuntimeError):  # the loop has closed already
        loop.call_soon_threadsafe(stop.set)
