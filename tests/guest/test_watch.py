import guest


def test_a_silent_guest_is_told_from_a_slow_one():
    assert guest.watch(["sh", "-c", "printf up; exec sleep 100"], 100, 1) == f"up\n{guest.STOPPED}"
    assert guest.watch(["yes"], 0.01, 100).endswith("timed out")
    assert guest.watch(["echo", "down"], 100, 100) == "down\n"
