"""What the guard would have made of recorded traffic."""

from collections.abc import Callable, Iterable

from m2sim.guard.core import Guard, GuardCounts
from m2sim.guard.offences import Offence
from m2sim.guard.session import GuardSession
from m2sim.protocol.recording import Segment
from m2sim.settings.model import Settings


def judge_recording(
    segments: Iterable[Segment], settings: Settings
) -> tuple[list[tuple[float, Offence]], GuardCounts]:
    """Each offence with its time in seconds. A recording holds no addresses."""
    offences: list[tuple[float, Offence]] = []
    reporting = settings.guard.model_copy(update={"mode": "report"})
    guard = Guard(
        settings.model_copy(update={"guard": reporting}),
        lambda offence: offences.append((segment.time_s, offence)),
    )
    sessions: dict[int, GuardSession] = {}
    nowhere: list[Callable[..., None]] = [lambda *_: None] * 3
    for segment in segments:
        now_ms = round(segment.time_s * 1000)
        guard.tick(now_ms)
        if segment.event == "open" or segment.connection not in sessions:
            sessions[segment.connection] = GuardSession(guard, "", now_ms, *nowhere)
        if segment.data:
            session = sessions[segment.connection]
            feed = session.from_client if segment.from_client else session.from_server
            feed(segment.data, now_ms)
    return offences, guard.counts
