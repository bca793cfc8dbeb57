"""What the gate and M2 both need from the operating system: a loop, signals, files and ports."""

import asyncio
import contextlib
import errno
import logging
import os
import signal
import socket
import sys
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from m2sim.errors import UserError

log = logging.getLogger(__name__)

T = TypeVar("T")

LISTEN_BACKLOG = 4096  # pass it to create_server too, which calls listen() again
STDERR = 2


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """asyncio.run, on uvloop where that is installed."""
    try:
        import uvloop
    except ImportError:
        return asyncio.run(coroutine)
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        return runner.run(coroutine)


def raise_open_file_limit(needed: int) -> int:
    """Raise the limit towards `needed`, warn if it stays lower, and return it."""
    if sys.platform == "win32":
        return needed
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return needed
    wanted = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
    if soft < wanted:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            soft = wanted
    if soft < needed:
        log.warning("only %d files may be open and %d are needed: raise `ulimit -n`", soft, needed)
    return soft


def stop_on_signals(reload: Callable[[], object] | None = None) -> asyncio.Event:
    """An event that SIGINT and SIGTERM set. Call it inside the running loop.

    SIGHUP calls `reload` on the loop, unless it means that our terminal has closed, which stops us.
    """
    stop = asyncio.Event()
    loop = asyncio.get_running_loop()
    if sys.platform == "win32":
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGBREAK):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
        return stop
    had_terminal = os.isatty(STDERR)

    def on_hangup() -> None:
        if had_terminal and not os.isatty(STDERR):
            stop.set()
        elif reload:
            reload()

    loop.add_signal_handler(signal.SIGINT, stop.set)
    loop.add_signal_handler(signal.SIGTERM, stop.set)
    loop.add_signal_handler(signal.SIGHUP, on_hangup)
    return stop


def parse_address(text: str) -> tuple[str, int]:
    """HOST:PORT, with an IPv6 host in brackets."""
    host, _, port = text.strip().rpartition(":")
    host = host.removeprefix("[").removesuffix("]")
    if not (host and port.isdecimal() and len(port) <= 5 and 0 < int(port) < 65536):
        raise UserError(f"{text!r} is not an address. Write it as HOST:PORT, like 127.0.0.1:5000.")
    return host, int(port)


def format_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def dial_host(bound_host: str) -> str:
    """Where this machine reaches a listener, which may be bound to every address."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(bound_host, bound_host)


def bind(host: str, port: int, setting_name: str, share: bool = False) -> socket.socket:
    """A listening socket. `setting_name` is the port's, such as `gate.port` or `--port`.

    With `share`, processes that all ask for it listen on one port and the kernel deals out clients.
    """
    problem = f"cannot listen on {format_address(host, port)}"
    section, dot, _ = setting_name.partition(".")
    host_setting = f"{section}.host" if dot else "--host"
    try:
        found = socket.getaddrinfo(
            host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )
    except (socket.gaierror, ValueError):
        raise UserError(f"{problem}: no such host. Check {host_setting}.") from None
    family, _, _, _, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    try:
        listener = socket.create_server(
            address, family=family, backlog=LISTEN_BACKLOG, reuse_port=share
        )
    except OSError as error:
        setting = setting_name if error.errno in (errno.EADDRINUSE, errno.EACCES) else host_setting
        reason = os.strerror(error.errno or 0).lower()
        raise UserError(f"{problem}: {reason}. Change {setting}.") from None
    except ValueError:
        raise UserError(f"{problem}: this system cannot share a port between processes.") from None
    # Connections inherit this. Plain asyncio would not set it on a socket made as above.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    listener.setblocking(False)
    return listener
