"""The gate's main loop, on a link to M2 or as a proxy: listen, tick, and shut down cleanly."""

import asyncio
import gc
import socket
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from gate.connections import ClientConnection, now_ms, pause
from gate.dialler import Dialler
from gate.reporting import Record, serve_metrics
from gate.tunnels import ProxiedClient, dial
from m2sim.errors import UserError
from m2sim.guard import Guard, GuardedRelay, GuardProxy
from m2sim.protocol.dialects import DIALECTS
from m2sim.relay import CLOSE_MS, SPARE_SOCKETS, TICK_MS, Relay
from m2sim.relay.refusals import log
from m2sim.runtime import process
from m2sim.settings.model import Settings

_LINGER_MS = 300  # on stopping, for clients that have all their output but have not hung up
_OTHER_FILES = SPARE_SOCKETS + 32


async def serve_link(
    settings: Settings, stop: asyncio.Event, *, share_port: bool = False, is_child: bool = False
) -> None:
    """Prints the ready line once M2 has first answered, and returns after `stop` is set."""
    m2 = _address(settings.gate.m2, "--m2 (gate.m2)")
    listener = process.bind(settings.gate.host, settings.gate.port, "gate.port", share_port)
    settings = _within_file_limit(settings, files_per_client=1)

    def hold(held: bool) -> None:
        for client in relay.connections.clients:
            pause(client.peer, held, "link")

    options: dict[str, Any] = {
        "defer": asyncio.get_running_loop().call_soon,
        "hold": hold,
        "pause": pause,
        "cpu_seconds": time.process_time,
        "language": settings.protocol.language,
    }
    others = {"m2": process.format_address(*m2)}
    if settings.guard.is_on_link() and not is_child:
        relay: Relay = GuardedRelay(guard := _new_guard(settings), **options)
        others["metrics"] = serve_metrics(guard, relay.connections)
    else:
        relay = Relay(settings.gate, DIALECTS[settings.protocol.dialect], **options)
    dialler = Dialler(relay, m2, partial(_announce, listener, **others), is_child=is_child)
    accept = partial(ClientConnection, relay, settings.gate.dead_peer_ms)
    await _serve(listener, accept, relay, stop, dialler)


async def serve_proxy(settings: Settings, stop: asyncio.Event, *, share_port: bool = False) -> None:
    """Prints the ready line at once, since a game gate is dialled only for a client."""
    upstream = _address(settings.guard.upstream, "--guard (guard.upstream)")
    listener = process.bind(settings.gate.host, settings.gate.port, "gate.port", share_port)
    host, port = listener.getsockname()[:2]
    if upstream[1] == port and upstream[0] in (host, process.dial_host(host), "localhost"):
        listener.close()
        raise UserError(
            f"--guard {settings.guard.upstream} is the guard's own address."
            " Move the game gate to another port, or give the guard one with --port."
        )
    guard = _new_guard(_within_file_limit(settings, files_per_client=2))
    proxy = GuardProxy(guard, partial(dial, upstream), pause)
    metrics = serve_metrics(guard, proxy.connections)
    _announce(listener, upstream=process.format_address(*upstream), metrics=metrics)
    await _serve(listener, partial(ProxiedClient, proxy, settings.gate.dead_peer_ms), proxy, stop)


def _address(text: str, option: str) -> tuple[str, int]:
    try:
        return process.parse_address(text)
    except UserError as error:
        raise UserError(f"{option}: {error}") from None


def _new_guard(settings: Settings) -> Guard:
    mode, file = settings.guard.mode, settings.guard.record_file
    guard = Guard(settings, Record(Path(file)).add) if file else Guard(settings)
    kept = f"recorded in {file}" if file else "only logged: guard.record_file would keep them"
    log.info(
        "guarding in %s mode at %d ms a step. Offences are %s", mode, settings.guard.step_ms, kept
    )
    if mode == "report" and settings.guard.refuse_horseless:
        log.warning("guard.refuse_horseless has no effect while guard.mode is report")
    return guard


def _announce(listener: socket.socket, **others: str) -> None:
    addresses = {"gate": process.format_address(*listener.getsockname()[:2]), **others}
    print("ready", *(f"{name}={address}" for name, address in addresses.items()), flush=True)


def _within_file_limit(settings: Settings, files_per_client: int) -> Settings:
    """With too few files it is better to refuse clients with a reason than to fail in accept."""
    wanted = settings.gate.max_connections
    files = process.raise_open_file_limit(wanted * files_per_client + _OTHER_FILES)
    room = max(files - _OTHER_FILES, files // 2) // files_per_client
    if room >= wanted:
        return settings
    log.warning("gate.max_connections is lowered to %d", room)
    lowered = settings.gate.model_copy(update={"max_connections": room})
    return settings.model_copy(update={"gate": lowered})


async def _serve(
    listener: socket.socket,
    accept: Callable[[], asyncio.Protocol],
    relay: Relay | GuardProxy,
    stop: asyncio.Event,
    dialler: Dialler | None = None,
) -> None:
    async def keep_ticking() -> None:
        while True:
            relay.tick(now_ms())
            await asyncio.sleep(TICK_MS / 1000)

    loop = asyncio.get_running_loop()
    server = await loop.create_server(accept, sock=listener, backlog=process.LISTEN_BACKLOG)
    gc.freeze()  # full collections need not walk all that was imported
    async with asyncio.TaskGroup() as tasks:
        ticking = tasks.create_task(keep_ticking())
        dialling = dialler and tasks.create_task(dialler.keep_link())
        await stop.wait()
        server.close()
        if dialling:
            dialling.cancel()
        relay.stop()
        await _wait_for_close(relay, dialler)
        ticking.cancel()


async def _wait_for_close(relay: Relay | GuardProxy, dialler: Dialler | None) -> None:
    """Wait, for a bounded time, until the link has closed and the clients have their output."""
    clients, link = relay.connections.clients, dialler and dialler.link
    give_up_ms, leave_ms = now_ms() + CLOSE_MS, now_ms() + _LINGER_MS
    while now_ms() < give_up_ms:
        has_output = any(client.peer.get_write_buffer_size() for client in clients)
        if has_output or (link and not link.lost.is_set()):
            leave_ms = now_ms() + _LINGER_MS
        elif not clients or now_ms() >= leave_ms:
            break
        await asyncio.sleep(0.01)
    for client in list(clients):
        client.peer.abort()
