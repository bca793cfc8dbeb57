"""The networks that the lab comes with, and whether the promises cover a network."""

from collections.abc import Sequence
from dataclasses import replace

from m2sim.errors import UserError
from m2sim.settings.lab import Profile
from m2sim.settings.model import Settings

PROMISED_DELAY_MS = 10_000 + 500 // 2 + 200  # on top of half the round trip, and the jitter
PROMISED_DRIFT = 0.01

LAN = Profile("lan")
_POOR = Profile("", 200, 100, 0.1, stall_ms=10_000, drift=0.01)

PROFILES = {
    profile.name: profile
    for profile in (
        LAN,
        Profile("broadband", 60, 20, 0.1, drift=0.001),
        Profile("mobile", 300, 100, 0.1, stall_ms=3000, resets=True, drift=0.01),
        Profile("worst", 500, 200, 0.3, stall_ms=10_000, resets=True, drift=0.01),
        replace(_POOR, name="slow_drain", slowest_drain=1.05),
        replace(_POOR, name="ramps", stall_ms=0, ramp_ms=10_000, slowest_drain=1.05),
        replace(_POOR, name="narrow", stall_ms=5000, up_bytes_per_s=60, down_bytes_per_s=4000),
        replace(_POOR, name="frozen_gate", gate_freeze_ms=90_000),
        replace(_POOR, name="frozen_m2", m2_freeze_ms=90_000),
        replace(_POOR, name="lagging_link", slowest_drain=1.2, link_lag_ms=30_000),
        replace(_POOR, name="overloaded_m2", m2_overload_ms=90_000),
    )
}


def link_of(profile: Profile) -> Profile:
    """The network between the gate and the server."""
    lag_ms = profile.link_lag_ms
    jitter_ms = min(profile.jitter_ms, 5)  # without any, both halves of a write arrive as one
    return replace(profile, round_trip_ms=2, jitter_ms=jitter_ms, stall_ms=lag_ms, ramp_ms=lag_ms)


def choose_profiles(names: Sequence[str], settings: Settings) -> list[Profile]:
    """Those named, or with no names, all: the lab's and then the user's."""
    if taken := sorted(settings.lab.profiles.keys() & PROFILES.keys()):
        raise UserError(f"lab.profiles.{taken[0]}: a built-in profile has that name. Use another.")
    known = PROFILES | settings.lab.profiles
    for name in names:
        if name not in known:
            raise UserError(
                f"--profile: there is no {name!r}. Use one of {', '.join(known)}; "
                "or describe it under [lab.profiles.NAME] in the --config file."
            )
    return [known[name] for name in dict.fromkeys(names or known)]


def outside_promise(
    profile: Profile, settings: Settings, seen_delay_ms: int = 0, *, has_link: bool = True
) -> str:
    """Why an honest player may be kicked on this network, if so.

    What limited bandwidth adds depends on the traffic, so it shows only in `seen_delay_ms`.
    A guard before another server has no gate-M2 link that could time out.
    """
    reasons = []
    spike_ms = max(profile.stall_ms, profile.ramp_ms)
    delay_ms = max(spike_ms + profile.round_trip_ms // 2 + profile.jitter_ms, seen_delay_ms)
    if delay_ms > PROMISED_DELAY_MS:
        reasons.append(
            f"it delays data by up to {delay_ms} ms each way, and {PROMISED_DELAY_MS} ms is covered"
        )
    if profile.drift > PROMISED_DRIFT:
        reasons.append(
            f"its clocks drift by {profile.drift * 100:g}%, and {PROMISED_DRIFT:.0%} is covered"
        )
    silence_ms = max(profile.gate_freeze_ms, profile.m2_freeze_ms, profile.link_lag_ms)
    timeout_ms = min(settings.gate.link_timeout_ms, settings.m2.link_timeout_ms)
    if has_link and silence_ms >= timeout_ms:
        reasons.append(
            f"the gate-M2 link is silent for up to {silence_ms} ms, and is dropped at {timeout_ms}"
        )
    return "; ".join(reasons)
