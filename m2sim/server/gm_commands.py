"""The `@` commands of the characters in AdminList.txt, by their stock names and levels.

Anyone else's lines pass on to the world, which answers them like any unknown command.
"""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, Protocol

from m2sim.addresses import AddressRange
from m2sim.definitions import Place
from m2sim.discipline import Player
from m2sim.errors import UserError
from m2sim.formats.access_lists import Admin
from m2sim.language import Text
from m2sim.names import name_key
from m2sim.server.game_server import GameServer
from m2sim.server.gms import Gms
from m2sim.server.host import player_of
from m2sim.server.session import Session, SessionState
from m2sim.storage.bans import Ban, BanKind
from m2sim.world.chat_syntax import COMMAND, split_mark
from m2sim.world.commands import Kick, OperatorCommand, Relocate
from m2sim.world.events import Event
from m2sim.world.queries import ActorInfo

MAX_UNFINISHED = 20  # commands that wait for the disk
SHOWN_BANS = 10
_BAN_WORDS: dict[BanKind, str] = {"address": "IP", "account": "Account", "character": "CharName"}

_GUEST = Text("A guest is never a GM. Log in first.", "游客不能使用 GM 命令，请用账号登录。")
_WRONG_ADDRESS = Text(
    "AdminList.txt does not make you a GM from {address}.",
    "AdminList.txt 未授权你从 {address} 使用 GM 命令。",
)
_LEVEL = Text("@{name} needs GM level {level}.", "@{name} 需要 {level} 级 GM 权限。")
_USAGE = Text("Write it as: @{name} {usage}", "用法：@{name} {usage}")
_HELP = Text("GM commands: {names}", "GM 命令：{names}")
_FAILED = Text("That failed: {cause}", "操作失败：{cause}")
_BUSY = Text("Earlier commands are still running.", "之前的命令尚未完成。")
_NO_PLAYER = Text("{name} is not online.", "{name} 不在线。")
_NO_MAP = Text("There is no map {map}.", "没有地图 {map}。")
_NO_CELL = Text("Give a cell: @PositionMove {map} x y", "请指定坐标：@PositionMove {map} x y")
_MOVED = Text("{name} is at {x},{y} on map {map}.", "{name} 已在地图 {map} 的 {x},{y}。")
_KICKED = Text("Kicked {name}.", "已踢出 {name}。")
_BANNED = Text("Banned {value}.", "已封禁 {value}。")
_BANNED_FOR_NOW = Text(
    "Banned {value} until the server restarts. Add 1 to make it last.",
    "已封禁 {value}，服务器重启后失效。末尾加 1 可永久保存。",
)
_LIFTED = Text("Lifted the ban on {value}.", "已解除对 {value} 的封禁。")
_NOT_BANNED = Text("There is no ban on {value}.", "没有对 {value} 的封禁。")
_LISTED = Text(
    "{value} is in {where}: remove it there.", "{value} 在 {where} 中，请在该文件里删除。"
)
_BAN_LIST = Text("{count} banned: {values}", "共 {count} 条封禁：{values}")


class _Operations(Protocol):
    """The part of `Discipline` that GMs use."""

    def submit(self, command: OperatorCommand, *, by: str) -> list[Event]: ...
    async def ban(
        self,
        kind: BanKind,
        value: str,
        *,
        by: str,
        reason: str,
        until_restart: bool,
        sparing: Player,
    ) -> Ban: ...
    async def lift_ban(self, id: int, *, by: str) -> Ban | None: ...
    def bans(self) -> list[Ban]: ...


class _Mistake(Exception):
    """Its argument is the answer. With none, the GM is shown how the command is written."""


class _Gm(NamedTuple):
    session: Session
    player: ActorInfo

    @property
    def by(self) -> str:
        return f"GM {self.player.name} {self.session.address}"


_Answer = str | Coroutine[Any, Any, str]


class _GmCommand(NamedTuple):
    name: str
    level: int
    usage: str
    run: Callable[[_Gm, list[str]], _Answer]


class GmCommands:
    def __init__(self, game: GameServer, gms: Gms, operations: _Operations) -> None:
        self._game = game
        self._world = game.world
        self._language = game.world.settings.protocol.language
        self._gms = gms
        self._operations = operations
        self._unfinished: set[asyncio.Task[None]] = set()
        commands = [
            _GmCommand("Move", 3, "map [x y]", self._move),
            _GmCommand("PositionMove", 3, "map x y", self._move),
            _GmCommand("Recall", 10, "name", self._recall),
            _GmCommand("ReGoto", 10, "name", self._go_to),
            _GmCommand("Kick", 10, "name", self._kick),
        ]
        for kind, word in _BAN_WORDS.items():
            name = f"Deny{word}Logon"
            commands += [
                _GmCommand(name, 10, f"{kind} [0|1] [reason]", partial(self._ban, kind)),
                _GmCommand(f"Del{name}", 10, kind, partial(self._lift, kind)),
                _GmCommand(f"Show{name}", 10, "", partial(self._show, kind)),
            ]
        self._commands = {command.name.lower(): command for command in commands}

    def hear(self, session: Session, line: str) -> bool:
        """Whether the line was a GM command, and has been dealt with."""
        session.is_gm = False
        player = self._world.query.player(session.player_id)
        if player is None or not (admins := self._gms.entries_of(player.name)):
            return False
        level, obstacle = self._level(session, admins)
        session.is_gm = level > 0
        mark, words = split_mark(line)
        if mark != COMMAND:
            return False
        word, *arguments = words.split() or [""]
        if command := self._commands.get(name_key(word)):
            if obstacle or level < command.level:
                denial = _LEVEL(self._language, name=command.name, level=command.level)
                self._tell(session, obstacle or denial, is_refusal=True)
            else:
                self._run(command, _Gm(session, player), arguments)
            return True
        if level and name_key(word) == "help":
            names = (f"@{each.name}" for each in self._commands.values() if each.level <= level)
            self._tell(session, _HELP(self._language, names=" ".join(names)))
        return False

    async def finish(self) -> None:
        await asyncio.gather(*self._unfinished)

    def _level(self, session: Session, admins: list[Admin]) -> tuple[int, str]:
        """The GM's level. If it is 0, the text says why."""
        if not (session.character and session.character.is_certified):
            return 0, _GUEST(self._language)
        if levels := [admin.level for admin in admins if admin.addresses.holds(session.address)]:
            return max(levels), ""
        return 0, _WRONG_ADDRESS(self._language, address=session.address)

    def _run(self, command: _GmCommand, gm: _Gm, arguments: list[str]) -> None:
        def explain(error: Exception) -> str:
            if isinstance(error, UserError):
                return _FAILED(self._language, cause=error)
            return str(error) or _USAGE(self._language, name=command.name, usage=command.usage)

        async def tell_when_done(work: Coroutine[Any, Any, str]) -> None:
            try:
                self._tell(gm.session, await work)
            except (_Mistake, UserError) as error:
                self._tell(gm.session, explain(error), is_refusal=True)

        try:
            if len(self._unfinished) >= MAX_UNFINISHED:
                raise _Mistake(_BUSY(self._language))
            answer = command.run(gm, arguments)
        except (_Mistake, UserError) as error:
            self._tell(gm.session, explain(error), is_refusal=True)
            return
        if isinstance(answer, str):
            self._tell(gm.session, answer)
        else:
            self._unfinished.add(task := asyncio.create_task(tell_when_done(answer)))
            task.add_done_callback(self._unfinished.discard)

    def _tell(self, session: Session, text: str, *, is_refusal: bool = False) -> None:
        if session.state is SessionState.PLAYING:
            self._game.messages.tell(session, text, is_refusal=is_refusal)

    # Moving and kicking

    def _move(self, gm: _Gm, arguments: list[str]) -> str:
        match " ".join(arguments).replace(",", " ").split():
            case [map_name]:
                return self._relocate(gm, gm.player, self._entrance(self._map_id(map_name)))
            case [*map_name, x, y] if len(map_name) < 2 and _is_coordinate(x) and _is_coordinate(y):
                map_id = self._map_id(map_name[0]) if map_name else gm.player.map
                return self._relocate(gm, gm.player, Place(map_id, (int(x), int(y))))
        raise _Mistake

    def _recall(self, gm: _Gm, arguments: list[str]) -> str:
        return self._relocate(gm, self._player(arguments), gm.player.place)

    def _go_to(self, gm: _Gm, arguments: list[str]) -> str:
        return self._relocate(gm, gm.player, self._player(arguments).place)

    def _kick(self, gm: _Gm, arguments: list[str]) -> str:
        player = self._player(arguments)
        self._operations.submit(Kick(player.id), by=gm.by)
        return _KICKED(self._language, name=player.name)

    def _relocate(self, gm: _Gm, player: ActorInfo, place: Place) -> str:
        self._operations.submit(Relocate(player.id, place.map, *place.cell), by=gm.by)
        map_id, (x, y) = (self._world.query.player(player.id) or player).place
        return _MOVED(self._language, name=player.name, map=map_id, x=x, y=y)

    def _player(self, arguments: list[str]) -> ActorInfo:
        name = " ".join(arguments)
        if player := self._world.query.player_named(name):
            return player
        raise _Mistake(name and _NO_PLAYER(self._language, name=name[:40]))

    def _map_id(self, name: str) -> str:
        if spec := self._world.definition.find_map(name):
            return spec.id
        raise _Mistake(_NO_MAP(self._language, map=name[:40]))

    def _entrance(self, map_id: str) -> Place:
        """A cell that someone is meant to stand on. A random one might be walled in."""
        world = self._world.definition
        arrivals = (portal.target for portal in world.portals)
        others = [*(npc.place for npc in world.npcs), *(spawn.place for spawn in world.spawns)]
        for place in chain(world.start_points, arrivals, others):
            if place.map == map_id:
                return place
        raise _Mistake(_NO_CELL(self._language, map=map_id))

    # Bans

    async def _ban(self, kind: BanKind, gm: _Gm, arguments: list[str]) -> str:
        lasts = arguments[1] if len(arguments) > 1 else "0"
        if not arguments or lasts not in ("0", "1"):
            raise _Mistake
        ban = await self._operations.ban(
            kind,
            arguments[0],
            by=gm.by,
            reason=" ".join(arguments[2:]),
            until_restart=lasts == "0",
            sparing=player_of(gm.session),
        )
        return (_BANNED_FOR_NOW if ban.until_restart else _BANNED)(self._language, value=ban.value)

    async def _lift(self, kind: BanKind, gm: _Gm, arguments: list[str]) -> str:
        if not arguments:
            raise _Mistake
        value = AddressRange.parse(arguments[0]).text if kind == "address" else arguments[0][:40]
        answer = _NOT_BANNED(self._language, value=value)
        for ban in self._bans_of(kind):
            if name_key(ban.value) != name_key(value):
                continue
            if ban.id is None:
                return _LISTED(self._language, value=value, where=ban.by)
            await self._operations.lift_ban(ban.id, by=gm.by)
            answer = _LIFTED(self._language, value=value)
        return answer

    def _show(self, kind: BanKind, gm: _Gm, arguments: list[str]) -> str:
        values = [ban.value for ban in self._bans_of(kind)]
        shown = " ".join(values[:SHOWN_BANS]) + " ..." * (len(values) > SHOWN_BANS)
        return _BAN_LIST(self._language, count=len(values), values=shown)

    def _bans_of(self, kind: BanKind) -> list[Ban]:
        return [ban for ban in self._operations.bans() if ban.kind == kind]


def _is_coordinate(text: str) -> bool:
    return text.isdecimal() and len(text) <= 5
