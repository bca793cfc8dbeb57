"""`m2sim conform` against our own programs, over real sockets. The runs of a test share a wait."""

import json
import subprocess
import sys
from contextlib import ExitStack

import pytest

from m2sim.runtime.child import running

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]


def not_passed(*runs):
    """For each run's address and arguments, the results and reasons of its other checks."""
    command = sys.executable, "-m", "m2sim", "conform", "--json"
    with ExitStack() as stack:
        started = [
            stack.enter_context(
                subprocess.Popen([*command, f"127.0.0.1:{port}", *more], stdout=subprocess.PIPE)
            )
            for (_, port), *more in runs
        ]
        reports = [json.loads(it.communicate()[0])["checks"] for it in started]
    print(reports)
    return [{it["name"]: it["result"] for it in checks if it["reason"]} for checks in reports]


def test_our_server_conforms_by_itself_behind_the_guard_and_through_its_login_ports(serve):
    plain, guarded, openmir2 = serve(), serve(), serve("--set=protocol.dialect=openmir2")
    upstream = "--guard={}:{}".format(*guarded.addresses["gate"])
    logins = "--dialect=openmir2", "--login=ann/secret/Ann", "--login=bob/secret/Bob"
    with running([upstream, "--port=0", "--set=guard.mode=pace"], "gate") as guard:
        runs = [plain.addresses["gate"]], [guard.addresses["gate"]]
        assert not_passed(*runs, [openmir2.addresses["login"], *logins]) == [{}] * 3


def test_our_server_conforms_on_a_real_pack(serve, pack):
    world = f"--world={pack('mirserver-1.76')}"
    skipped = dict.fromkeys(["corners", "doors"], "skipped")  # its first map has no use for either
    assert not_passed([serve(world).addresses["gate"], world]) == [skipped]
