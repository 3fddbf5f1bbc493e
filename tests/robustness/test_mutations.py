"""A few of the damaged recordings that `make test-mutations` tries by the thousand."""

import pytest
from mutations import damaged_copy, recordings, try_seed


@pytest.mark.parametrize("seed", range(8))
def test_a_damaged_recording_is_survived(seed):
    assert try_seed(seed, recordings()) == []


def test_a_seed_always_gives_the_same_damage():
    path, data = damaged_copy(1, recordings())
    assert damaged_copy(1, recordings()) == (path, data) and data != path.read_bytes()
