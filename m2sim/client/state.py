"""What one client knows, without sockets or a clock: bytes in, events out.

Like the stock client, it moves at once and hears the server's answer later. Answers carry no
sequence number but come in order, so each belongs to the oldest action in `unanswered`.

`confirmed` is where the server last put the player, and `cell` is where the moves in flight lead.
A refusal resets `cell` to `confirmed`, and the two are equal whenever nothing is unanswered.
`view` holds the actors in sight, and `surroundings` the terrain of the current map.

Other servers do more than ours. They push and teleport players, send much that is of no use here,
and may hand a player over to the address in `hand_over`, where the caller should `log_in` again.
"""

import itertools
from collections import deque
from collections.abc import Callable
from functools import cache, lru_cache

from m2sim.client import events
from m2sim.client.events import Actor, Answer, Event
from m2sim.client.maps import ClientMaps, Surroundings
from m2sim.client.view import ACTOR_MESSAGES, OPEN_GATE_FACING, PLACING_MESSAGES, View
from m2sim.definitions import Place
from m2sim.protocol import CM, SM, Ack, FrameReader, Message, ProtocolError, frame
from m2sim.protocol.dialects import HINT, Dialect
from m2sim.protocol.records import LoginLine, cell_recog
from m2sim.protocol.text import to_gbk
from m2sim.terrain import Cell
from m2sim.terrain.castle import GATE_RACE_IMAGE, WALL_RACE_IMAGE, Stance, fortify
from m2sim.terrain.directions import direction_towards

MAX_FRAME_BYTES = 1 << 16

_MOVES = (CM.WALK, CM.RUN, CM.HORSERUN)
_BETWEEN_MAPS = (SM.NEWMAP, SM.CHANGEMAP, SM.SYSMESSAGE, SM.OUTOFCONNECTION)  # all else is stale
_CASTLE_RACE_IMAGES = (GATE_RACE_IMAGE, WALL_RACE_IMAGE)


class ClientState:
    def __init__(
        self,
        send: Callable[[bytes], object],
        dialect: Dialect,
        client_maps: ClientMaps | None = None,
    ) -> None:
        self._send = send
        self._dialect = dialect
        self._unpack = _shared_unpack(dialect)
        self._reader = FrameReader(MAX_FRAME_BYTES)
        self._counter = itertools.cycle(range(1, 10))
        self._portal_target: Place | None = None  # helps to identify the map just entered
        self._untitled_file = ""  # of the map just entered, if it takes the title to identify it
        self._doubted_move: Cell | None = None
        self._has_left_map = False
        self.client_maps = client_maps
        self.view = View(dialect)
        self.surroundings: Surroundings | None = None  # None if the client lacks this map
        self.id = 0
        self.is_playing = self.is_mounted = False
        self.map = self.title = self.last_system_message = ""
        self.cell: Cell = (0, 0)
        self.confirmed: Cell = (0, 0)
        self.facing = 0
        self.unanswered: deque[tuple[int, Cell]] = deque()  # each action's ident and cell
        self.accepted_count = self.refused_count = 0
        self.dismissal: str | None = None
        self.hand_over: str | None = None  # as HOST:PORT

    # Sending

    def log_in(self, name: str, account: str = "", cert: int = 2) -> None:
        """The first thing to do on each connection."""
        dialect, self._reader = self._dialect, FrameReader(MAX_FRAME_BYTES)
        self.hand_over = None
        line = LoginLine(account or "guest", name, cert, dialect.login_version, dialect.login_code)
        self._send(frame(dialect.encode_text(line.format()), next(self._counter)))

    def send(self, message: Message) -> None:
        self._send(frame(self._dialect.pack(message), next(self._counter)))

    def act(self, ident: int, cell: Cell, direction: int) -> None:
        # Sent first, since one that cannot be packed must not wait for an answer.
        self.send(Message(ident, cell_recog(*cell), tag=direction))
        self.unanswered.append((ident, cell))
        self.facing, self._doubted_move = direction, None

    def move(self, target: Cell, *, run: bool) -> None:
        self.act(CM.RUN if run else CM.WALK, target, direction_towards(self.cell, target))
        self.cell = target

    def open_door(self, cell: Cell) -> None:
        self.send(Message(CM.OPENDOOR, 0, *cell))

    def say(self, text: str) -> None:
        """Raises UnsendableText."""
        self.send(Message(CM.SAY, body=self._dialect.encode(to_gbk(text, "the line"))))

    # Receiving

    def receive(self, data: bytes) -> list[Event]:
        """Raises ProtocolError if the stream is not in this client's dialect."""
        if b"*" in data:
            self._send(b"*")  # a stock gate holds back its output until the echo
        happened: list[Event] = []
        for payload in self._reader.feed(data):
            try:
                message = self._unpack(payload)
                if isinstance(message, Ack):
                    event = self._on_answer(accepted=message.good)
                elif message.ident in ACTOR_MESSAGES and not self._has_left_map:
                    event = self._on_actor_message(message)
                elif message.ident == SM.RECONNECT:
                    return happened + self._on_reconnect(message)
                elif self._has_left_map and message.ident not in _BETWEEN_MAPS:
                    continue
                else:
                    event = self._on_other_message(message)
            except ProtocolError:
                # Once it has let us in, the dialect is right, and this is some engine's own frame.
                if self.id or HINT.fullmatch(payload):
                    continue
                raise
            if event:
                happened.append(event)
        if self._reader.error:
            raise self._reader.error
        return happened

    def _on_reconnect(self, message: Message) -> list[Event]:
        """Whatever else comes on this connection is void, and so are the actions in flight."""
        self.hand_over = self._dialect.decode_text(message.body).strip("/").replace("/", ":")
        self.is_playing = self._has_left_map = False
        self.view.actors.clear()
        refusals = [self._on_answer(accepted=False) for _ in range(len(self.unanswered))]
        return list(filter(None, refusals))

    def _on_answer(self, *, accepted: bool) -> Event | None:
        if not self.unanswered:
            doubted, self._doubted_move = self._doubted_move, None
            return self._displace(doubted) if accepted and doubted else None
        ident, cell = self.unanswered.popleft()
        if accepted and ident in _MOVES:
            self.confirmed = cell
        if not accepted or not self.unanswered:
            self.cell = self.confirmed
        self.accepted_count += accepted
        self.refused_count += not accepted
        return Answer(accepted, self.confirmed)

    def _on_move_fail(self, cell: Cell) -> Event | None:
        if self._dialect.acks_refusals or not self.unanswered:
            event = self._displace(cell)
            self.cell = cell
            return event
        # OpenMir2 also sends it to all who stand near a refused player. An ack then follows.
        ident, target = self.unanswered[0]
        self.confirmed, self._doubted_move = cell, target if ident in _MOVES else None
        return self._on_answer(accepted=False)

    def _displace(self, cell: Cell) -> Event | None:
        if cell == self.confirmed:
            return None
        self.cell = self.confirmed = cell
        return events.Displaced(cell)

    def _on_actor_message(self, message: Message) -> Event | None:
        if message.recog == self.id:
            if message.ident not in PLACING_MESSAGES:
                return None
            self.facing = message.series & 0xFF
            return self._displace((message.param, message.tag))
        event = self.view.apply(message)
        actor = self.view.actors.get(message.recog)
        if actor and actor.race_image in _CASTLE_RACE_IMAGES and self.surroundings:
            is_gate = actor.race_image == GATE_RACE_IMAGE
            fortify(self.surroundings.grid, actor.cell, _stance(actor), is_gate=is_gate)
        return event

    def _on_other_message(self, message: Message) -> Event | None:
        ident, recog, x, y, series, body = message
        match ident:
            case SM.MOVEFAIL:
                self.facing = series & 0xFF
                return self._on_move_fail((x, y))
            case SM.NEWMAP | SM.CHANGEMAP:
                return self._enter_map(recog, self._dialect.decode_text(body), (x, y))
            case SM.MAPDESCRIPTION:
                self.title = self._dialect.decode_text(body)
                if file := self._untitled_file:
                    self._untitled_file = ""
                    self._load_surroundings(file)
                    return events.MapEntered(self.map, self.confirmed)
            case SM.LOGON:
                self.facing = series & 0xFF
            case SM.FEATURECHANGED if recog == self.id:
                self.is_mounted = bool(series & 0xFF)
            case SM.ABILITY:
                self.is_playing = True
            case SM.CLEAROBJECTS:
                self._has_left_map = True
                self.view.actors.clear()
            case SM.OPENDOOR_OK | SM.CLOSEDOOR:
                if self.surroundings:
                    self.surroundings.see_door((x, y), is_open=ident == SM.OPENDOOR_OK)
                return events.DoorChanged((x, y), is_open=ident == SM.OPENDOOR_OK)
            case SM.SENDNOTICE:
                self.send(Message(CM.LOGINNOTICEOK))
                return events.Heard(self._dialect.decode_text(body).replace(" \x1b", "\n"), True)
            case SM.HEAR | SM.WHISPER | SM.GUILDMESSAGE:
                return events.Heard(self._dialect.decode_text(body), from_server=False)
            case SM.SYSMESSAGE:
                self.last_system_message = self._dialect.decode_text(body)
                return events.Heard(self.last_system_message, from_server=True)
            case SM.OUTOFCONNECTION:
                self.is_playing, self.dismissal = False, self.last_system_message
                return events.Dismissed(self.dismissal)
        return None

    def _enter_map(self, own_id: int, file: str, cell: Cell) -> Event | None:
        around, maps = self.surroundings, self.client_maps
        self._portal_target = around.portals.get(self.confirmed) if around else None
        self.id, self.map, self.surroundings = own_id, file, None
        self.cell = self.confirmed = cell
        self._has_left_map, self._doubted_move = False, None
        self._load_surroundings(file)
        self._untitled_file = file if maps and len(maps.with_file(file)) > 1 else ""
        return None if self._untitled_file else events.MapEntered(self.map, cell)

    def _load_surroundings(self, file: str) -> None:
        maps, around = self.client_maps, self.surroundings
        spec = maps and maps.identify(file, self.title, self._portal_target)
        if maps and spec and not (around and around.map_id == spec.id):
            grid = maps.grid(spec.id)
            self.surroundings = Surroundings(maps, spec.id, grid) if grid else None
            self.map = spec.id if grid else file


@cache
def _shared_unpack(dialect: Dialect) -> Callable[[bytes], Message | Ack]:
    """Bots in one process hear the same broadcasts, so each is decoded once for all of them."""
    return lru_cache(1024)(dialect.unpack)


def _stance(structure: Actor) -> Stance:
    if structure.blocks:
        return Stance.CLOSED
    is_open = structure.race_image == GATE_RACE_IMAGE and structure.facing >= OPEN_GATE_FACING
    return Stance.OPEN if is_open else Stance.BROKEN
