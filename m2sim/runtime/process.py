"""What the gate and M2 both need from the operating system: a loop, signals, files and ports."""

import asyncio
import contextlib
import errno
import logging
import os
import signal
import socket
import sys
import time
from collections.abc import Callable, Coroutine
from importlib import import_module
from typing import Any, TypeVar, cast

from m2sim.errors import UserError

log = logging.getLogger(__name__)

T = TypeVar("T")

LISTEN_BACKLOG = 4096  # pass it to create_server too, which calls listen() again
STDERR = 2
AIRPLAY_PORTS = (5000, 7000)

# Windows numbers its socket errors in a way that os.strerror does not know.
_SOCKET_ERRORS = {
    errno.EADDRINUSE: "address already in use",
    errno.EADDRNOTAVAIL: "this machine has no such address",
    errno.EACCES: "permission denied",
    errno.ECONNREFUSED: "connection refused",
    errno.ECONNRESET: "connection reset by peer",
    errno.ETIMEDOUT: "connection timed out",
    errno.EHOSTUNREACH: "no route to host",
    errno.ENETUNREACH: "network is unreachable",
}


def new_event_loop() -> asyncio.AbstractEventLoop:
    """On libuv, where that is installed.

    On Windows, asyncio's own loop closes a listener for good if a peer resets before the accept.
    """
    try:
        libuv = import_module("winloop" if sys.platform == "win32" else "uvloop")
    except ImportError:
        return asyncio.new_event_loop()
    return cast(asyncio.AbstractEventLoop, libuv.new_event_loop())


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    with asyncio.Runner(loop_factory=new_event_loop) as runner:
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


def cause_of(error: Exception) -> str:
    """A socket's error in a few words. asyncio's own text only says that the call failed."""
    if isinstance(error, UnicodeError | socket.gaierror):
        return "no such host"
    if not isinstance(error, OSError):
        return str(error)
    if isinstance(error, ConnectionRefusedError):  # Windows has two numbers for it
        return _SOCKET_ERRORS[errno.ECONNREFUSED]
    text = _SOCKET_ERRORS.get(error.errno or 0) or error.strerror or str(error) or "no answer"
    return text[0].lower() + text[1:].rstrip(".")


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
    if share and not hasattr(socket, "SO_REUSEPORT"):
        raise UserError(f"{problem}: this system cannot share a port between processes.")
    try:
        return _listen(family, address, share)
    except OSError as error:
        if error.errno not in (errno.EADDRINUSE, errno.EACCES):
            raise UserError(f"{problem}: {cause_of(error)}. Change {host_setting}.") from None
        advice = f"Change {setting_name}."
        if port in AIRPLAY_PORTS:
            advice = (
                f"Change {setting_name}, as in --set {setting_name}={port + 1}. On macOS, AirPlay "
                "Receiver holds this port until you turn it off in System Settings."
            )
        raise UserError(f"{problem}: {cause_of(error)}. {advice}") from None


def _listen(family: socket.AddressFamily, address: tuple[Any, ...], share: bool) -> socket.socket:
    """socket.create_server, which has no way to keep others off a port on Windows."""
    with contextlib.ExitStack() as on_failure:
        listener = on_failure.enter_context(socket.socket(family))
        if sys.platform == "win32":
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
        else:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            if share:
                listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        if family == socket.AF_INET6:
            listener.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
        # Connections inherit this. Plain asyncio would not set it on a socket made as above.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        listener.bind(address)
        listener.listen(LISTEN_BACKLOG)
        listener.setblocking(False)
        on_failure.pop_all()
    return listener


def now_ms() -> int:
    return time.monotonic_ns() // 1_000_000
