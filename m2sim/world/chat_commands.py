"""The commands that any player can say: `@where`, `@why`, `@help`, and a landmark's name."""

import textwrap

from m2sim.definitions import WorldDef
from m2sim.language import Text
from m2sim.settings.model import Settings
from m2sim.world.commands import Verb
from m2sim.world.events import Told, Verdict
from m2sim.world.landmark_cache import LandmarkCache
from m2sim.world.movement.players import Player

HELP_PAGE_CHARACTERS = 120

WHERE = Text("You are at {x},{y} on map {map} ({title}).", "你在地图 {map}（{title}）的 {x},{y}。")
COMMANDS = Text("Commands: {names}", "可用命令：{names}")
MORE_COMMANDS = Text(
    "Commands, page {page} of {pages}: {names}. For more, say @help {next}",
    "可用命令，第 {page}/{pages} 页：{names}。输入 @help {next} 查看更多",
)
UNKNOWN = Text("There is no command @{name}. {help}", "没有 @{name} 这个命令。{help}")
ONE_STEP = Text("{name} is 1 step away.", "距离 {name} 还有 1 步。")
STEPS = Text("{name} is {steps} steps away.", "距离 {name} 还有 {steps} 步。")
NO_WAY = Text("No way from here to {name} is known.", "找不到从这里到 {name} 的路。")
ASK_LATER = Text(
    "The server is busy finding ways. Try again soon.", "服务器正忙于寻路，请稍后再试。"
)
NOTHING_REFUSED = Text("None of your recent actions was refused.", "你最近的动作都没有被拒绝。")
REFUSED = Text(
    "Your {verb} to {x},{y} was refused: {reason}. {why}",
    "你的{verb}（{x},{y}）被拒绝：{reason}。{why}",
)
VERBS: dict[str, Text] = {
    Verb.WALK: Text("walk", "行走"),
    Verb.RUN: Text("run", "跑步"),
    Verb.TURN: Text("turn", "转身"),
    Verb.HIT: Text("hit", "攻击"),
    Verb.SIT: Text("sit", "蹲下"),
    Verb.RIDE: Text("ride", "骑马"),
}
ANY_VERB = Text("action", "动作")
REASONS: dict[str, Text] = {
    Verdict.BLOCKED: Text(
        "A wall, a corner, a closed door or the map's edge was in the way, or a portal had no room "
        "behind it.",
        "被墙壁、墙角、关着的门或地图边界挡住，或传送点对面没有空位。",
    ),
    Verdict.OCCUPIED: Text("Someone stood in the way.", "有人或怪物挡住了去路。"),
    Verdict.STALE: Text(
        "Your client sent it before it had heard where you really stood. Lag does that, and it "
        "does not count against you.",
        "客户端发出它时还不知道你的实际位置。这由网络延迟引起，不算违规。",
    ),
    Verdict.OVERFLOW: Text(
        "Too many of your actions were waiting their turn, as they do after lag.",
        "排队等待的动作太多，网络卡顿之后常会这样。",
    ),
    Verdict.TOO_SOON: Text("It came too soon after the last one.", "与上一次的间隔太短。"),
    Verdict.UNSUPPORTED: Text("This server has no such action.", "本服不支持这个动作。"),
    Verdict.DISTANCE: Text(
        "That cell is too far for one move: a walk is 1 cell, and a run is 2 in a line.",
        "目标太远：行走一次 1 格，跑步一次沿直线 2 格。",
    ),
    Verdict.CONTINUITY: Text(
        "That is not one step from where you stood: a walk is 1 cell, and a run is 2 in a line.",
        "从你所在的位置一步到不了那里：行走一次 1 格，跑步一次沿直线 2 格。",
    ),
    Verdict.SPEED: Text(
        "Your moves came faster than anyone may move, and lag does not explain it.",
        "你的移动快于允许的速度，且无法用网络延迟解释。",
    ),
}


class ChatCommands:
    def __init__(self, world: WorldDef, settings: Settings) -> None:
        self._language = settings.protocol.language
        self._landmarks = world.landmarks
        self._distances = LandmarkCache(world, settings.movement)
        self.prepare = self._distances.prepare
        names = " ".join(f"@{name}" for name in ("where", "why", *world.landmarks))
        self._help_pages = textwrap.wrap(names, HELP_PAGE_CHARACTERS, break_on_hyphens=False)

    def answer(self, player: Player, line: str, now_ms: int) -> Told:
        """`line` is what follows the `@`."""
        command = line.strip().lower()
        word, _, argument = command.partition(" ")
        if command == "where":
            (x, y), spec = player.cell, player.map.spec
            return Told(player.id, WHERE(self._language, x=x, y=y, map=spec.id, title=spec.title))
        if command == "why":
            return Told(player.id, self._last_refusal(player))
        if command in self._landmarks:
            return self._way_to(command, player, now_ms)
        if word in ("help", ""):
            return Told(player.id, self._help(int(argument) if argument.isdecimal() else 1))
        unknown = UNKNOWN(self._language, name=command[:32], help=self._help(1))
        return Told(player.id, unknown, is_refusal=True)

    def _help(self, page: int) -> str:
        pages = len(self._help_pages)
        page = min(max(page, 1), pages)
        text = MORE_COMMANDS if page < pages else COMMANDS
        names = self._help_pages[page - 1]
        return text(self._language, names=names, page=page, pages=pages, next=page + 1)

    def _way_to(self, name: str, player: Player, now_ms: int) -> Told:
        distances = self._distances.get(name, now_ms)
        if distances is None:
            return Told(player.id, ASK_LATER(self._language), is_refusal=True)
        steps = distances.steps_from(player.place)
        text = NO_WAY if steps is None else ONE_STEP if steps == 1 else STEPS
        return Told(player.id, text(self._language, name=name, steps=steps))

    def _last_refusal(self, player: Player) -> str:
        language = self._language
        for _, verb, x, y, verdict, _, _ in reversed(player.history.recent()):
            if why := REASONS.get(verdict):
                move = VERBS.get(verb, ANY_VERB)(language)
                return REFUSED(language, verb=move, x=x, y=y, reason=verdict, why=why(language))
        return NOTHING_REFUSED(language)
