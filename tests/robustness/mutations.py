"""Runs damaged copies of real recordings through the reading commands.

A seed and the set of recordings decide a copy, so a finding can be made again with --first.
"""

import argparse
import random
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from reading import COMMANDS, complaint, run_limited
from support import ROOT, SHARED

LARGEST_RECORDING = 1 << 20
EDGES = [0, 1, 7, 8, 255] + [
    2**bits + step for bits in (15, 16, 31, 32, 63, 64) for step in (-1, 0)
]


def recordings() -> list[Path]:
    """The project's own, and the outside ones where they are present."""
    folders = ROOT / "tests" / "fixtures", SHARED / "corpus", SHARED / "guest-recordings"
    paths = (path for folder in folders for path in sorted(folder.glob("*.data")))
    return [path for path in paths if path.is_file() and path.stat().st_size <= LARGEST_RECORDING]


def position(generator: random.Random, size: int) -> int:
    """Often near an end, where the header and the features are."""
    distance = int(size ** generator.random()) - 1
    return generator.choice([distance, size - 1 - distance, generator.randrange(size)])


def mutate(generator: random.Random, data: bytearray) -> None:
    at = position(generator, len(data))
    kind = generator.choices(["bit", "edge", "noise", "copy", "drop", "cut"], [6, 8, 3, 2, 1, 1])[0]
    if kind == "bit":
        data[at] ^= 1 << generator.randrange(8)
    elif kind == "edge":
        width = generator.choice([2, 4, 8])
        at -= at % width
        data[at : at + width] = (generator.choice(EDGES) % 256**width).to_bytes(width, "little")
    elif kind == "noise":
        data[at : at + 8] = generator.randbytes(8)
    elif kind == "copy":
        source = position(generator, len(data))
        piece = data[source : source + generator.randrange(1, 256)]
        data[at : at + len(piece)] = piece
    elif kind == "drop":
        del data[at + 1 : at + generator.randrange(2, 64)]
    else:
        del data[at + 1 :]


def damaged_copy(seed: int, paths: list[Path]) -> tuple[Path, bytes]:
    generator = random.Random(seed)
    path = generator.choice(paths)
    data = bytearray(path.read_bytes())
    for _ in range(generator.choice([1, 1, 2, 4, 16, 64])):
        mutate(generator, data)
    return path, bytes(data)


def one_form_of_each_command(seed: int) -> list[str]:
    names = random.Random(-seed).sample(list(COMMANDS), len(COMMANDS))
    return list({COMMANDS[name].split()[0]: name for name in names}.values())


def try_seed(seed: int, paths: list[Path], all_forms: bool = True) -> list[str]:
    """The findings in one copy."""
    path, data = damaged_copy(seed, paths)
    findings = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "in").write_bytes(data)
        for command in COMMANDS if all_forms else one_form_of_each_command(seed):
            result = run_limited(COMMANDS[command], folder)
            problem = complaint(result)
            if b"out of memory" in result.stderr:
                problem = "ran out of memory"
            if problem:
                findings.append(f"seed {seed}, from {path.name}: {COMMANDS[command]}: {problem}")
        if (folder / "in").read_bytes() != data:
            findings.append(f"seed {seed}: the input was changed")
    return findings


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100, help="how many copies")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--all-forms", action="store_true", help="not just one of each command")
    parser.add_argument("--jobs", type=int, default=1, help="how many copies at once")
    parser.add_argument("--keep", type=Path, help="a folder for the copies with findings")
    options = parser.parse_args()

    paths, seeds = recordings(), range(options.first, options.first + options.count)
    failed = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        results = pool.map(lambda seed: try_seed(seed, paths, options.all_forms), seeds)
        for seed, findings in zip(seeds, results):
            if not findings:
                continue
            failed += 1
            print(*findings, sep="\n", flush=True)
            if options.keep:
                options.keep.mkdir(parents=True, exist_ok=True)
                (options.keep / f"{seed}.data").write_bytes(damaged_copy(seed, paths)[1])
    print(f"{len(seeds)} copies of {len(paths)} recordings: {failed} with findings")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
