"""The answer to an action, as the frames that a client expects."""

from m2sim.protocol import SM, Dialect, Message
from m2sim.server.output import Output
from m2sim.world.events import Answered, Verdict

TICK_EPOCH_MS = 1 << 24


class AnswerEncoder:
    def __init__(self, dialect: Dialect, output: Output) -> None:
        self._dialect = dialect
        self._output = output

    def send(self, answered: Answered, now_ms: int) -> None:
        player, _, _, _, verdict, _, (x, y), facing, _, _ = answered
        dialect, session = self._dialect, self._output.sessions[player]
        rolled_back = verdict is not Verdict.ACCEPTED and verdict is not Verdict.UNSUPPORTED
        if dialect.acks_refusals or not rolled_back:
            # The stock client quits if ticks jump back, so none may wrap during a session.
            tick_ms = now_ms - session.opened_ms // TICK_EPOCH_MS * TICK_EPOCH_MS
            self._output.answer(session, dialect.ack(verdict is Verdict.ACCEPTED, tick_ms))
        if rolled_back:
            move_fail = Message(SM.MOVEFAIL, player, x, y, facing, session.look)
            self._output.answer(session, dialect.pack(move_fail))
