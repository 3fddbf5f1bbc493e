"""Sections written from the SPEC: which of several counts."""

import pytest
from builder import Recording
from naming import names
from sections import (
    OBJECT,
    PROGRAM,
    WHOLE_FILE,
    counted,
    function,
    object_section,
    program_info,
    program_section,
)
from support import pdata, pdata_json

SHORT_ID, OTHER_ID = bytes(range(1, 17)), bytes(range(2, 22))
LONG_ID = bytes(range(3, 35))
# The name of each section's function, with its inode and build id.
STORED = [
    ("hidden", 1, SHORT_ID),
    ("first", 1, SHORT_ID),
    ("second", 2, SHORT_ID),
    ("no_id", 3, b""),
    ("rebuilt", 2, OTHER_ID),
    ("long", 4, LONG_ID),
]


@pytest.mark.parametrize(
    "inode, build_id, expected",
    [
        (1, b"", "first"),
        (2, b"", "rebuilt"),
        (9, b"", "[unknown]"),
        (1, SHORT_ID, "first"),
        (1, SHORT_ID + bytes(4), "first"),
        (2, SHORT_ID, "second"),
        (9, SHORT_ID, "second"),
        (3, SHORT_ID, "no_id"),
        (1, OTHER_ID, "rebuilt"),
        (4, LONG_ID[:20], "long"),
        (1, bytes([9] * 20), "[unknown]"),
    ],
)
def test_the_object_of_a_map(tmp_path, inode, build_id, expected):
    recording = Recording()
    for name, stored_inode, stored_id in STORED:
        lists = {"segments": WHOLE_FILE, "symbols": [function(0, 1, name)]}
        section = object_section(b"/absent", build_id=stored_id, inode=stored_inode, **lists)
        recording.section(OBJECT, section)
    if build_id:
        recording.build_id("/absent", build_id)
    recording.mmap(1, 0x1000, 0x1000, "/absent", inode=inode)
    recording.sample(0x1000)
    assert names(recording, tmp_path) == [expected]


def test_redaction_keeps_the_last_section_of_a_program(tmp_path):
    recording = Recording()
    recording.features[25] = counted([program_info(7, 0xFFFFFFFFC0000000)])
    for target in b"earlier", b"later":
        recording.section(PROGRAM, program_section(7, target))
    recording.sample(0x1000)
    pdata("archive", "--redact", recording.write(tmp_path / "in"), "-o", tmp_path / "out")
    sections = pdata_json("dump", "--header", tmp_path / "out")["sections"]
    assert [each["data"]["target"] for each in sections if each["name"] == "PROGRAM"] == ["later"]
