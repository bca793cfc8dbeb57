"""The networks that the lab comes with."""

from dataclasses import replace

from m2sim.settings.lab import Profile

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
