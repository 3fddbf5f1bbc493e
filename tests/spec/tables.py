"""Fills in the tables of SPEC.md from the field lists in format/. Run it to rewrite the file.

A block `<!-- layouts: a b -->` ... `<!-- end -->` gets the tables of those layouts, and of any
that they contain and that no earlier block has shown. `<!-- index: MACRO -->` gets the numbers
and layouts of RECORD_TYPES, FEATURE_TYPES or SECTION_KINDS.
"""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent
SPEC = ROOT / "SPEC.md"
WIDTHS = {"u8": 1, "u16": 2, "s16": 2, "u32": 4, "s32": 4, "u64": 8, "s64": 8}
ITEMS = {"u16": "u16", "u32": "u32", "hex32": "u32", "hex": "u64", "id": "u64", "text": "hstr"}
INDEXES = ("RECORD_TYPES", "FEATURE_TYPES", "SECTION_KINDS")

# What the functions behind `.when` and `.count_of` mean. A new one must be added here.
MEANINGS = {
    "before_version_16": "`version` < 16",
    "before_version_17": "the record's `version` < 17",
    "bitmap_words": "`bits` / 64, rounded up",
    "branch_count": "`branch_nr`",
    "cpus_available": "NRCPUS's `available`",
    "cpus_online": "NRCPUS's `online`",
    "data_length": "`data_len`",
    "described_attr_size": "the feature's `attr_size`",
    "described_event_count": "`count`",
    "described_id_count": "`id_count`",
    "die_count": "NRCPUS's `available`, or 0 without `die_siblings`",
    "domains_have_names": "the feature's `version` >= 17",
    "error_has_guest": "`fmt` >= 2",
    "error_has_no_guest": "`fmt` < 2",
    "error_has_time": "`fmt` >= 1",
    "filename_size": "`size` - 36",
    "from_version_16": "`version` >= 16",
    "from_version_17": "the record's `version` >= 17",
    "has_branch_counters": "an attr of the event's group has the branch bit `COUNTERS`",
    "has_build_id": "`misc` has bit 14",
    "has_hw_index": "the attr has the branch bit `HW_INDEX`",
    "has_inode": "`misc` lacks bit 14",
    "has_no_weight": "there is no `weight`",
    "has_simd": "`abi` has bit 2",
    "has_stack": "`stack_user` is not empty",
    "info_length": "`info_len`",
    "intr_register_count": "the number of bits set in `sample_regs_intr`, or 0 if `abi` is 0",
    "is_cpu_list": "`subtype` is 0",
    "is_cpu_mask": "`subtype` is 1",
    "is_cpu_range": "`subtype` is 2",
    "is_narrow_mask": "`subtype` is 1 and `word_size` is 4",
    "is_wide_mask": "`subtype` is 1 and `word_size` is 8",
    "mask_word_count": "`mask_words`",
    "member_count": "`nr`",
    "new_length": "`new_len`",
    "old_length": "`old_len`",
    "reads_one": "`read_format` lacks `GROUP`",
    "simd_count": "`nr_vectors` * `vector_qwords` + `nr_pred` * `pred_qwords`",
    "updates_cpus": "`subtype` is 3",
    "updates_name": "`subtype` is 2",
    "updates_scale": "`subtype` is 1",
    "updates_unit": "`subtype` is 0",
    "user_register_count": "the number of bits set in `sample_regs_user`, or 0 if `abi` is 0",
}


@dataclass
class Field:
    wire: str
    name: str
    show: str
    options: dict[str, str]

    @property
    def item(self) -> str:
        return self.options.get("of", "").removesuffix("_layout")

    @property
    def is_conditional(self) -> bool:
        return bool({"when", "sample_type", "read_format"} & self.options.keys())


def preprocess() -> str:
    """The headers of format/, with each list of fields spelled out between @ signs."""
    lines = ['#include "format/layout.h"', "#undef DECLARE_LAYOUT"]
    lines += ["#define ENTRY(...) @entry __VA_ARGS__ @"]
    lines += ["#define DECLARE_LAYOUT(tag, FIELDS) @list tag @ FIELDS(ENTRY)"]
    lines += [f'#include "{header}"' for header in sorted(ROOT.glob("format/**/*.h"))]
    lines += [f"@list index_{macro} @ {macro}(ENTRY)" for macro in INDEXES]
    command = ["cc", "-E", "-P", f"-I{ROOT}", "-"]
    return subprocess.check_output(command, input="\n".join(lines), text=True)


def read_lists() -> dict[str, list[list[str]]]:
    lists: dict[str, list[list[str]]] = {}
    for kind, text in re.findall(r"@(list|entry) (.*?) ?@", preprocess(), re.S):
        if kind == "list":
            entries = lists[text] = []
        else:
            entries.append([word.strip() for word in text.split(",")])
    return lists


class Tables:
    def __init__(self) -> None:
        self.lists = read_lists()
        self.sources = "".join(path.read_text() for path in sorted(ROOT.glob("format/**/*.[ch]")))
        self.shown: set[str] = set()

    def fields(self, layout: str) -> list[Field]:
        return [
            Field(wire, name, show, dict(re.findall(r"\.(\w+) = (\w+)", " ".join(rest))))
            for wire, name, show, *rest in self.lists[layout]
        ]

    def missing(self) -> set[str]:
        """The layouts that no block has shown."""
        return {name for name in self.lists if not name.startswith("index_")} - self.shown

    def number(self, word: str) -> int:
        if word.isdigit():
            return int(word)
        return int(re.findall(rf"\b{word} = (\d+),", self.sources)[0])

    def bits(self, name: str) -> str:
        body = re.findall(rf"bit_range {name}\[\] = (.*?);", self.sources, re.S)[0]
        parts, at = [], 0
        for part, width in re.findall(r'\{(?:"(\w+)"|NULL), (\d+)\}', body):
            last = at + int(width) - 1
            if part:
                parts.append(f"{at}{f'-{last}' if last > at else ''} `{part}`")
            at = last + 1
        return ", ".join(parts)

    def extent(self, field: Field) -> str:
        what = "Count" if field.wire == "list" else "Size"
        if "prefix" in field.options:
            return f"{what}: a u{8 * int(field.options['prefix'])} before it."
        if "count_of" in field.options:
            return f"{what}: {MEANINGS[field.options['count_of']]}."
        if "size_at" in field.options:
            return f"Size: the u32 at its own offset {field.options['size_at']}."
        if "count" in field.options:
            return f"{what}: {self.number(field.options['count'])}."
        return "To the end." if field.wire in ("bytes", "chars", "list") else ""

    def notes(self, field: Field) -> str:
        options = field.options
        conditions = [
            f"`{mask}` has `{options[mask].split('_', 1)[1].replace('TIME_', 'TOTAL_TIME_')}`"
            for mask in ("sample_type", "read_format")
            if mask in options
        ]
        conditions += [MEANINGS[options["when"]]] if "when" in options else []
        notes = [f"If {' and '.join(conditions)}." if conditions else ""]
        notes += ["Optional." if "optional" in options else "", self.extent(field)]
        notes += ["An IEEE double." if field.show == "FLOAT" else ""]
        if "bits" in options:
            kind = "Bit-field" if "bitfield" in options else "Bits"
            notes += [f"{kind}: {self.bits(options['bits'])}."]
        return " ".join(note for note in notes if note)

    def size(self, field: Field) -> int | None:
        if field.is_conditional:
            return None
        if field.wire in ("bytes", "chars") and "count" in field.options:
            return self.number(field.options["count"])
        return WIDTHS.get(field.wire)

    @staticmethod
    def reference(layout: str) -> str:
        if layout.startswith("item_"):
            return ITEMS[layout.removeprefix("item_")]
        return "nothing" if layout == "nothing" else f"[{layout}](#{layout})"

    def table(self, layout: str) -> str:
        if layout in self.shown or layout not in self.lists:
            return ""
        self.shown.add(layout)
        text = f"\n#### {layout}\n\n| Offset | Type | Field | Notes |\n|---|---|---|---|\n"
        offset: int | None = 0
        for field in self.fields(layout):
            kind = field.wire
            if field.item:
                kind = ("list of " if kind == "list" else "") + self.reference(field.item)
            place = "" if offset is None else offset
            text += f"| {place} | {kind} | `{field.name}` | {self.notes(field)} |\n"
            size = self.size(field)
            offset = None if offset is None or size is None else offset + size
        return text + "".join(self.table(field.item) for field in self.fields(layout))

    def index(self, macro: str) -> str:
        text = "\n| Number | Name | Layout |\n|---|---|---|\n"
        for number, name, layout in self.lists[f"index_{macro}"]:
            text += f"| {number} | {name} | {self.reference(layout)} |\n"
        return text

    def block(self, match: re.Match[str]) -> str:
        kind, words = match[1], match[2].split()
        unknown = [word for word in words if kind == "layouts" and word not in self.lists]
        if unknown:
            raise KeyError(f"SPEC.md names layouts that do not exist: {unknown}")
        body = "".join(map(self.table if kind == "layouts" else self.index, words))
        return f"<!-- {kind}: {match[2]} -->\n{body}\n<!-- end -->"

    def fill(self, spec: str) -> str:
        return re.sub(
            r"<!-- (layouts|index): (.*?) -->.*?<!-- end -->", self.block, spec, flags=re.S
        )


if __name__ == "__main__":
    SPEC.write_text(Tables().fill(SPEC.read_text()))
