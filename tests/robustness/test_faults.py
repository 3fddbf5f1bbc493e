"""The reading commands, when an allocation or a write fails or a file shrinks."""

import functools

import pytest
import scenes
from fault_scenes import GENERAL, SCENES, self_contained, with_a_binary
from faults import PRECIOUS, Trial, build_library, check_each_moment
from reading import COMMANDS, complaint

pytestmark = pytest.mark.uninstrumented


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build_library(tmp_path_factory.mktemp("faults"))


@pytest.fixture(scope="module")
def folder_of(tmp_path_factory):
    @functools.cache
    def make(scene):
        folder = tmp_path_factory.mktemp(scene.__name__) / "scene"
        folder.mkdir()
        scene(folder)
        return folder

    return make


def wrong_result(trial, sound):
    """It must fail, or else give just what the sound run gave."""
    if trial.status == 1:
        return "" if trial.output in (PRECIOUS, sound.output) else "damaged the output"
    found, expected = ((each.status, each.output, each.result.stdout) for each in (trial, sound))
    return "" if found == expected else "gave another result without failing"


def unexplained_write(trial, sound):
    return (
        wrong_result(trial, sound) if b"No space left" in trial.result.stderr else "gave no cause"
    )


EACH_CASE = pytest.mark.parametrize(
    "scene, name", [(scene, name) for scene in SCENES for name in SCENES[scene]]
)


@EACH_CASE
def test_an_allocation_fails(library, folder_of, scene, name, tmp_path):
    setup = library, COMMANDS[name], folder_of(scene), tmp_path / "run", "allocation"
    assert check_each_moment(setup, wrong_result)


@EACH_CASE
def test_a_write_fails(library, folder_of, scene, name, tmp_path):
    setup = library, COMMANDS[name], folder_of(scene), tmp_path / "run", "write"
    assert check_each_moment(setup, unexplained_write) or name == "extract"


@pytest.mark.parametrize("name", GENERAL)
@pytest.mark.parametrize("scene", [with_a_binary, self_contained])
def test_a_recording_that_shrinks(library, folder_of, scene, name, tmp_path):
    setup = library, COMMANDS[name], folder_of(scene), tmp_path / "run", "shrink"
    sound = Trial(*setup)
    early = range(1, min(sound.chances, 64), 16)
    for at in [*early, *sound.moments()]:
        trial = Trial(*setup, at, "in")
        assert complaint(trial.result) == "", at
        if trial.status == 0 and name != "repair":
            assert (trial.untidiness(sound) or wrong_result(trial, sound)) == "", at


@pytest.mark.parametrize("name", ["report", "annotate", "pprof", "archive"])
def test_a_binary_that_shrinks(library, name, tmp_path):
    program = scenes.Program(tmp_path / "shares")
    whole = program.path.read_bytes()
    (tmp_path / "scene").mkdir()
    scenes.two_events(program, tmp_path / "scene" / "in")
    setup = library, COMMANDS[name], tmp_path / "scene", tmp_path / "run", "shrink"
    for at in Trial(*setup).moments():
        program.path.write_bytes(whole)
        assert complaint(Trial(*setup, at, program.path).result) == "", at
