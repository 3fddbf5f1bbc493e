import guest
import pytest


def test_a_silent_guest_is_told_from_a_slow_one():
    assert guest.watch(["sh", "-c", "printf up; exec sleep 100"], 100, 1) == f"up\n{guest.STUCK}"
    assert guest.watch(["yes"], 0.01, 100).endswith("timed out")
    assert guest.watch(["echo", "down"], 100, 100) == "down\n"


@pytest.mark.parametrize(
    "line",
    [
        "int3: 0000 [#1] PREEMPT SMP NOPTI",
        "watchdog: BUG: soft lockup - CPU#1 stuck for 22s!",
        "rcu: INFO: rcu_preempt self-detected stall on CPU",
        "rcu: INFO: rcu_preempt detected expedited stalls on CPUs/tasks",
    ],
)
def test_a_guest_can_be_stuck_and_talk(line):
    assert guest.watch(["yes", line], 10, 100).endswith(guest.STUCK)
