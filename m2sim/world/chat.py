"""A line of chat: speech, a whisper, a shout or a command, by how it starts."""

from collections import defaultdict
from functools import partial

from m2sim.definitions import WorldDef
from m2sim.language import Text
from m2sim.settings.model import Settings
from m2sim.world.chat_commands import ChatCommands
from m2sim.world.chat_syntax import COMMAND, GROUP, GUILD, SHOUT, WHISPER, read_whisper, split_mark
from m2sim.world.events import Emit, Event, Spoke, Told, Whispered
from m2sim.world.movement.players import Player, Players
from m2sim.world.speech_limits import LINE_MS, SHOUT_MS, Allowances

SHOUT_REACH = 49
# A shout can reach thousands, so finding its listeners is bounded too, on each map.
MAP_SHOUTS_AT_ONCE = 20
MAP_SHOUT_MS = 200

TOO_FAST = Text(
    "You are talking too fast; that line was not passed on.", "你说得太快了，这句话没有发出。"
)
NO_CHAT = Text("Nobody may talk on this map.", "本地图禁止聊天。")
NO_SHOUTS = Text("Nobody may shout on this map.", "本地图禁止喊话。")
NO_GROUP = Text(
    "This server has no groups, so nobody heard that.", "本服没有组队，这句话无人收到。"
)
NO_GUILD = Text(
    "This server has no guilds, so nobody heard that.", "本服没有行会，这句话无人收到。"
)
HOW_TO_SHOUT = Text("To shout, say: !text", "喊话的格式：!内容")
SHOUT_LATER = Text("You can shout again in {seconds} s.", "{seconds} 秒后才能再次喊话。")
MANY_SHOUTS = Text("Too many are shouting. Try again soon.", "喊话的人太多，请稍后再试。")
HOW_TO_WHISPER = Text("To whisper, say: /name text", "私聊的格式：/名字 内容")
NOT_ONLINE = Text("{name} is not online, so nobody heard that.", "{name} 不在线，这句话无人收到。")
WHICH_NAME = Text(
    'That may be for {name}, so nobody heard it. Put the name in quotes: /"name" text',
    '这句话可能是发给 {name} 的，所以没有发出。请给名字加上引号：/"名字" 内容',
)
OVERWHELMED = Text(
    "{name} is hearing too much, and missed that. Try again soon.",
    "{name} 收到的消息太多，没有收到这句话，请稍后再试。",
)


class Chat:
    def __init__(self, world: WorldDef, settings: Settings, players: Players, emit: Emit) -> None:
        self._language = settings.protocol.language
        self._players = players
        self._emit = emit
        self._commands = ChatCommands(world, settings)
        self._shouts: dict[str, Allowances] = defaultdict(  # by map
            partial(Allowances, MAP_SHOUTS_AT_ONCE, MAP_SHOUT_MS)
        )

    def prepare(self) -> None:
        self._commands.prepare()

    def hear(self, player: Player, line: str, now_ms: int) -> None:
        self._emit(self._answer(player, *split_mark(line), now_ms))

    def _answer(self, player: Player, mark: str, text: str, now_ms: int) -> Event:
        if not player.limits.speech.lines.try_take(now_ms, LINE_MS):
            return self._refuse(player, TOO_FAST)
        if mark == COMMAND:
            return self._commands.answer(player, text, now_ms)
        if "NOCHAT" in player.map.spec.flags:
            return self._refuse(player, NO_CHAT)
        if mark in (GROUP, GUILD):
            return self._refuse(player, NO_GROUP if mark == GROUP else NO_GUILD)
        was_quiet = player.limits.speech.break_silence(now_ms)
        if mark == WHISPER:
            return self._whisper(player, text, now_ms, was_quiet)
        if mark == SHOUT:
            return self._shout(player, text, now_ms, was_quiet)
        in_range = player.map.occupancy.viewers_of(player.cell)
        listeners = self._listeners(player, in_range, now_ms, was_quiet)
        return Spoke(player.id, player.name, player.map.id, text, listeners)

    def _whisper(self, player: Player, line: str, now_ms: int, was_quiet: bool) -> Event:
        name, text, other_names = read_whisper(line)
        if other := next(filter(self._players.is_known, other_names), None):
            return self._refuse(player, WHICH_NAME, name=other)
        if not text:
            return self._refuse(player, HOW_TO_WHISPER)
        listener = self._players.named(name)
        if listener is None:
            return self._refuse(player, NOT_ONLINE, name=name)
        if not self._listeners(player, [listener.id], now_ms, was_quiet):
            return self._refuse(player, OVERWHELMED, name=listener.name)
        return Whispered(player.id, player.name, text, listener.id)

    def _shout(self, player: Player, text: str, now_ms: int, was_quiet: bool) -> Event:
        own_shouts = player.limits.speech.shouts
        if "QUIZ" in player.map.spec.flags:
            return self._refuse(player, NO_SHOUTS)
        if not text.strip():
            return self._refuse(player, HOW_TO_SHOUT)
        if (wait_ms := own_shouts.ready_ms - now_ms) > 0:
            return self._refuse(player, SHOUT_LATER, seconds=-(-wait_ms // 1000))
        if not self._shouts[player.map.id].try_take(now_ms, was_quiet=was_quiet):
            return self._refuse(player, MANY_SHOUTS)
        own_shouts.take(now_ms, SHOUT_MS)
        in_range = player.map.occupancy.viewers_of(player.cell, SHOUT_REACH)
        listeners = self._listeners(player, in_range, now_ms, was_quiet)
        return Spoke(player.id, player.name, player.map.id, text, listeners, is_shout=True)

    def _listeners(
        self, speaker: Player, in_range: list[int], now_ms: int, was_quiet: bool
    ) -> tuple[int, ...]:
        """Those who have room for one more line. A speaker always hears their own."""
        players = self._players.by_id
        return tuple(
            id
            for id in in_range
            if id == speaker.id
            or players[id].limits.speech.hearing.try_take(now_ms, was_quiet=was_quiet)
        )

    def _refuse(self, player: Player, text: Text, **fields: object) -> Told:
        return Told(player.id, text(self._language, **fields), is_refusal=True)
