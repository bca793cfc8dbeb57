import contextlib
import logging
import queue
import socket
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from m2sim.cli import options
from m2sim.cli.decode import SecretsOption, format_entry
from m2sim.client.wire import unreachable
from m2sim.errors import UserError
from m2sim.lab.profiles import PROFILES, choose_profiles, outside_promise
from m2sim.lab.proxy import LagProxy, Observer
from m2sim.lab.transcript import Transcript
from m2sim.protocol.dialects import DIALECTS
from m2sim.protocol.recording import Segment
from m2sim.runtime import process
from m2sim.runtime.files import private
from m2sim.runtime.logs import configure_logging
from m2sim.settings.lab import Profile

log = logging.getLogger(__name__)

app = options.new_app()

MAX_WAITING_LINES = 10_000
LAST_LINES_WAIT_S = 2
_LAB_ONLY = ("resets", "drift", "gate_freeze_ms", "m2_freeze_ms", "m2_overload_ms", "link_lag_ms")


@app.command()
def proxy(
    address: Annotated[str, typer.Argument(metavar="HOST:PORT", help="The server.")],
    port: Annotated[int, options.port_option("To listen on. 0 picks a free port.")] = 7300,
    host: Annotated[str, typer.Option(help="Address to listen on; 0.0.0.0 for all.")] = "127.0.0.1",
    profile: Annotated[
        str, typer.Option(metavar="NAME", help=f"Your own, or one of {', '.join(PROFILES)}.")
    ] = "lan",
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new file, for `m2sim decode` to read.")
    ] = None,
    seed: Annotated[int, typer.Option(help="One seed gives the same stalls.")] = 1,
    show_secrets: SecretsOption = False,
    config: options.ConfigOption = None,
    overrides: options.SetOption = None,
) -> None:
    """Put a profile's lag between any client and any server, and print what passes."""
    settings = options.settings_from(config, overrides)
    configure_logging(settings.log.level, settings.log.format)
    (network,) = choose_profiles([profile], settings)
    server = process.parse_address(address)

    def new_observer() -> Observer:
        transcript = Transcript(DIALECTS[settings.protocol.dialect], show_secrets=show_secrets)

        def observe(segment: Segment) -> None:
            for entry in transcript.read(segment):
                screen.print(format_entry(entry))
            if recorder:
                recorder.write(segment, holds_password=transcript.has_seen_password)

        return observe

    async def serve() -> None:
        stop = process.stop_on_signals()
        async with LagProxy(server, network, seed, new_observer).serving(listener):
            screen.print(f"ready proxy={process.format_address(*listener.getsockname()[:2])}")
            await stop.wait()

    with process.bind(host, port, "--port") as listener:
        _check_server(server, listener)
        recorder = _Recorder(record) if record else None
        if reason := outside_promise(network, settings):
            log.warning("profile %s is outside the promise: %s", profile, reason)
        if left_out := [it for it in _LAB_ONLY if getattr(network, it) != getattr(Profile, it)]:
            log.info("the proxy only delays data, so it leaves out %s", ", ".join(left_out))
        with _screen() as screen:
            process.run(serve())
    if recorder:
        recorder.close()


def _check_server(server: tuple[str, int], listener: socket.socket) -> None:
    try:
        found = socket.getaddrinfo(*server)
    except (OSError, UnicodeError) as error:
        raise unreachable(*server, error) from None
    host, port = listener.getsockname()[:2]
    if (process.dial_host(host), port) in [entry[4][:2] for entry in found]:
        raise UserError(f"the proxy would dial itself on port {port}. Change --port.")


class _Recorder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._has_warned = False
        self._failure: str | None = None
        try:
            if path.is_file() and path.stat().st_size:
                raise UserError(f"--record {path}: that file exists. Remove it, or name another.")
            if path.is_file():  # empty, as `touch` leaves it, and perhaps readable by all
                path.chmod(0o600)
            self._file = open(path, "w", 1, opener=private)  # noqa: SIM115
        except OSError as error:
            raise UserError(f"--record {path}: {error.strerror}.") from None
        log.warning("recording to %s. Any password or cert that passes is kept unmasked", path)

    def write(self, segment: Segment, *, holds_password: bool) -> None:
        if self._failure:
            return
        try:
            self._file.write(segment.to_line() + "\n")
        except OSError as error:
            self._failure = f"--record {self._path}: {error.strerror}. The recording is cut short."
            log.error("%s Traffic still passes.", self._failure)
        if holds_password and not self._has_warned:
            self._has_warned = True
            log.warning("%s now holds a password. Do not share it", self._path)

    def close(self) -> None:
        with contextlib.suppress(OSError):  # each line was flushed, or its failure noted
            self._file.close()
        if self._failure:
            raise UserError(self._failure)


class _Screen:
    """Prints from a thread, so that a terminal or pipe that is not read adds no lag."""

    def __init__(self) -> None:
        self.lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._skipped = 0

    def print(self, line: str) -> None:
        if self.lines.qsize() >= MAX_WAITING_LINES:
            self._skipped += 1
            return
        if self._skipped:
            self.lines.put(f"{self._skipped} lines were left out: the output was read too slowly")
            self._skipped = 0
        self.lines.put(line)

    def write_lines(self) -> None:
        # A stream of its own: Python cannot exit while a blocked thread holds that of sys.stdout.
        output, encoding = sys.stdout.fileno(), sys.stdout.encoding
        with (
            contextlib.suppress(OSError),
            open(output, "w", 1, encoding, "backslashreplace", closefd=False) as stream,
        ):
            stream.writelines(f"{line}\n" for line in iter(self.lines.get, None))


@contextlib.contextmanager
def _screen() -> Iterator[_Screen]:
    screen = _Screen()
    thread = threading.Thread(target=screen.write_lines, daemon=True)
    thread.start()
    try:
        yield screen
    finally:
        screen.lines.put(None)
        thread.join(LAST_LINES_WAIT_S)
