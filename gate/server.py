"""The gate's main loop, on a link to M2 or as a proxy: listen, tick, and shut down cleanly."""

import asyncio
import gc
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import product

from gate.configuration import Configuration
from gate.connections import ClientConnection, pause
from gate.dialler import Dialler
from gate.front import Front
from gate.tunnels import ProxiedClient, dial
from m2sim.errors import UserError
from m2sim.guard import Guard, GuardedRelay, GuardProxy
from m2sim.protocol.dialects import DIALECTS
from m2sim.relay import CLOSE_MS, SPARE_SOCKETS, TICK_MS, Relay
from m2sim.relay.refusals import log
from m2sim.runtime import process
from m2sim.runtime.process import now_ms
from m2sim.settings.loading import with_values
from m2sim.settings.model import Settings

_LINGER_MS = 300  # on stopping, for clients that have all their output but have not hung up
_OTHER_FILES = SPARE_SOCKETS + 32
_GUARDS_FILES = _OTHER_FILES + 160  # for its page and its folder

_Address = tuple[str, int]


async def serve_link(
    settings: Settings, stop: asyncio.Event, *, share_port: bool = False, is_child: bool = False
) -> None:
    """Prints the ready line once M2 has first answered, and returns after `stop` is set."""
    m2 = _address(settings.gate.m2, "--m2 (gate.m2)")
    with process.bind(settings.gate.host, settings.gate.port, "gate.port", share_port) as listener:
        settings = _within_file_limit(settings, files_per_client=1)
        relay = _new_relay(
            partial(Relay, settings.gate, DIALECTS[settings.protocol.dialect]), settings
        )
        front = _link_front(listener, m2, relay, settings)
        announce = partial(_announce, gate=front.listen, m2=front.upstream)
        await _serve([front], stop, Dialler(relay, m2, announce, is_child=is_child))


async def serve_guarded_link(
    configuration: Configuration, stop: asyncio.Event, *, share_port: bool = False
) -> None:
    from gate.guarding import guarding  # a plain gate does without the page and the database

    settings = configuration.loaded.settings
    m2 = _address(settings.gate.m2, "--m2 (gate.m2)")
    with process.bind(settings.gate.host, settings.gate.port, "gate.port", share_port) as listener:
        settings, fronts = _within_file_limit(settings, 1, _GUARDS_FILES), list[Front]()
        async with guarding(configuration, settings, fronts, is_on_link=True) as (guard, others):
            relay = _new_relay(partial(GuardedRelay, guard), settings)
            fronts.append(front := _link_front(listener, m2, relay, settings))
            announce = partial(_announce, gate=front.listen, m2=front.upstream, **others)
            await _serve(fronts, stop, Dialler(relay, m2, announce, is_child=False))


async def serve_proxy(
    configuration: Configuration, stop: asyncio.Event, *, share_port: bool = False
) -> None:
    """Prints the ready line at once, since a game gate is dialled only for a client."""
    from gate.guarding import guarding

    settings = configuration.loaded.settings
    with ExitStack() as opened:
        upstreams = _listen_for_game_gates(settings, opened, share_port)
        settings = _within_file_limit(settings, 2 * len(upstreams), _GUARDS_FILES)
        fronts, addresses = list[Front](), dict[str, str]()
        async with guarding(configuration, settings, fronts, is_on_link=False) as (guard, others):
            for number, (listener, upstream) in enumerate(upstreams.items(), 1):
                fronts.append(front := _proxy_front(listener, upstream, guard))
                suffix = str(number) * (number > 1)
                addresses |= {f"gate{suffix}": front.listen, f"upstream{suffix}": front.upstream}
            _announce(**addresses, **others)
            await _serve(fronts, stop)


def _new_relay(make: Callable[..., Relay], settings: Settings) -> Relay:
    def hold(held: bool) -> None:
        for client in relay.connections.clients:
            pause(client.peer, held, "link")

    relay = make(
        defer=asyncio.get_running_loop().call_soon,
        hold=hold,
        pause=pause,
        cpu_seconds=time.process_time,
        language=settings.protocol.language,
    )
    return relay


def _link_front(listener: socket.socket, m2: _Address, relay: Relay, settings: Settings) -> Front:
    accept = partial(ClientConnection, relay, settings.gate.dead_peer_ms)
    return Front(listener, process.format_address(*m2), relay, accept, relay.m2_answers)


def _proxy_front(listener: socket.socket, upstream: _Address, guard: Guard) -> Front:
    def answers() -> bool | None:
        return not proxy.is_server_down if proxy.connections.attempts else None

    name = process.format_address(*upstream)
    proxy = GuardProxy(guard, partial(dial, upstream), pause, name)
    accept = partial(ProxiedClient, proxy, guard.settings.gate.dead_peer_ms)
    return Front(listener, name, proxy, accept, answers)


def _listen_for_game_gates(
    settings: Settings, opened: ExitStack, share_port: bool
) -> dict[socket.socket, _Address]:
    """Each listener, with the game gate that its clients go to."""
    gates = [(it.port, "guard.gates", it.upstream, "guard.gates") for it in settings.guard.gates]
    if settings.guard.upstream or not gates:
        gates.insert(
            0, (settings.gate.port, "gate.port", settings.guard.upstream, "guard.upstream")
        )
    upstreams: dict[socket.socket, _Address] = {}
    for port, port_setting, text, setting in gates:
        upstream = _address(text, f"--guard ({setting})")
        if port and any(port == it.getsockname()[1] for it in upstreams):
            raise UserError(f"two game gates are behind port {port}. Give each a port of its own.")
        listener = process.bind(settings.gate.host, port, port_setting, share_port)
        upstreams[opened.enter_context(listener)] = upstream
    for listener, upstream in product(upstreams, upstreams.values()):
        host, port = listener.getsockname()[:2]
        if upstream[1] == port and upstream[0] in (host, process.dial_host(host), "localhost"):
            raise UserError(
                f"--guard {process.format_address(*upstream)} is the guard's own address."
                " Move the game gate to another port, or give the guard one with --port."
            )
    return upstreams


def _address(text: str, option: str) -> _Address:
    try:
        return process.parse_address(text)
    except UserError as error:
        raise UserError(f"{option}: {error}") from None


def _announce(**addresses: str) -> None:
    print("ready", *(f"{name}={address}" for name, address in addresses.items()), flush=True)


def _within_file_limit(
    settings: Settings, files_per_client: int, others: int = _OTHER_FILES
) -> Settings:
    """With too few files it is better to refuse clients with a reason than to fail in accept."""
    wanted = settings.gate.max_connections
    files = process.raise_open_file_limit(wanted * files_per_client + others)
    room = max(files - others, files // 2) // files_per_client
    if room >= wanted:
        return settings
    log.warning("gate.max_connections is lowered to %d", room)
    return with_values(settings, {"gate.max_connections": room})


async def _serve(fronts: list[Front], stop: asyncio.Event, dialler: Dialler | None = None) -> None:
    async def keep_ticking() -> None:
        while True:
            for front in fronts:
                front.relay.tick(now_ms())
            await asyncio.sleep(TICK_MS / 1000)

    listen = partial(asyncio.get_running_loop().create_server, backlog=process.LISTEN_BACKLOG)
    servers = [await listen(front.accept, sock=front.listener) for front in fronts]
    gc.freeze()  # full collections need not walk all that was imported
    async with asyncio.TaskGroup() as tasks:
        ticking = tasks.create_task(keep_ticking())
        dialling = dialler and tasks.create_task(dialler.keep_link())
        await stop.wait()
        if dialling:
            dialling.cancel()
        for server, front in zip(servers, fronts, strict=True):
            server.close()
            front.relay.stop()
        await asyncio.gather(*(_wait_for_close(front.relay, dialler) for front in fronts))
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
