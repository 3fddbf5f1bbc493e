"""Runs damaged copies of real recordings through the reading commands.

A seed and the set of recordings decide a copy, so a finding can be made again with --first.
Starting a program under the sanitizers takes longer than most commands do, so --in-process hands
whole batches to the fuzzer that runs commands.
"""

import argparse
import random
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from reading import COMMANDS, MEBIBYTES, SECONDS, complaint, run_limited
from support import ROOT, SHARED

LARGEST_RECORDING = 1 << 21
BATCH = 20
EDGES = [0, 1, 7, 8, 255] + [
    2**bits + step for bits in (15, 16, 31, 32, 63, 64) for step in (-1, 0)
]


def recordings() -> list[Path]:
    """The project's own, and the outside ones where they are present."""
    folders = ROOT / "tests" / "fixtures", SHARED / "corpus", SHARED / "guest-recordings"
    paths = (path for folder in folders for path in sorted(folder.rglob("*.data")))
    return [path for path in paths if path.is_file() and path.stat().st_size <= LARGEST_RECORDING]


def position(generator: random.Random, size: int) -> int:
    """Often near the end, where the features are; less often in the header, which stops most."""
    distance = int(size ** generator.random()) - 1
    places = [distance, size - 1 - distance, generator.randrange(size)]
    return generator.choices(places, [1, 3, 4])[0]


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


def forms(seed: int, all_forms: bool) -> list[str]:
    return list(COMMANDS) if all_forms else one_form_of_each_command(seed)


def try_seed(seed: int, paths: list[Path], all_forms: bool = True) -> list[str]:
    """The findings in one copy."""
    path, data = damaged_copy(seed, paths)
    findings = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "in").write_bytes(data)
        for command in forms(seed, all_forms):
            result = run_limited(COMMANDS[command], folder)
            problem = complaint(result)
            if b"out of memory" in result.stderr:
                problem = "ran out of memory"
            if problem:
                findings.append(f"seed {seed}, from {path.name}: {COMMANDS[command]}: {problem}")
        if (folder / "in").read_bytes() != data:
            findings.append(f"seed {seed}: the input was changed")
    return findings


def try_in_process(fuzzer: Path, seeds: range, paths: list[Path], all_forms: bool) -> str:
    """The fuzzer's report on the first finding in these copies, or nothing."""
    with tempfile.TemporaryDirectory() as folder:
        inputs = []
        for seed in seeds:
            data = damaged_copy(seed, paths)[1]
            for name in forms(seed, all_forms):
                inputs.append(Path(folder, f"{seed}-{name}"))
                inputs[-1].write_bytes(bytes([list(COMMANDS).index(name)]) + data)
        limits = f"-timeout={SECONDS}", f"-rss_limit_mb={MEBIBYTES}"
        result = subprocess.run([fuzzer, *limits, *inputs], cwd=ROOT, stderr=subprocess.PIPE)
    said = result.stderr.decode(errors="replace")
    if result.returncode == 0 and said.count("\nExecuted ") == len(inputs):
        return ""
    return said[said.rfind("Running: ") :][:4000]


def try_batch(seeds: range, paths: list[Path], options: argparse.Namespace) -> dict[int, str]:
    """The findings, by seed."""
    if not options.in_process:
        found = {seed: "\n".join(try_seed(seed, paths, options.all_forms)) for seed in seeds}
    elif try_in_process(options.in_process, seeds, paths, options.all_forms):
        found = {
            seed: try_in_process(options.in_process, range(seed, seed + 1), paths, True)
            for seed in seeds
        }
        found[seeds[0]] += "" if any(found.values()) else f"{seeds} fail only together"
    else:
        found = {}
    return {seed: text for seed, text in found.items() if text}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100, help="how many copies")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--all-forms", action="store_true", help="not just one of each command")
    parser.add_argument("--jobs", type=int, default=1, help="how many batches at once")
    parser.add_argument("--keep", type=Path, help="a folder for the copies with findings")
    parser.add_argument("--in-process", type=Path, help="the program fuzz-commands")
    options = parser.parse_args()

    paths, seeds = recordings(), range(options.first, options.first + options.count)
    batches = [seeds[start : start + BATCH] for start in range(0, len(seeds), BATCH)]
    failed = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        for findings in pool.map(lambda batch: try_batch(batch, paths, options), batches):
            failed += len(findings)
            for seed, text in findings.items():
                print(text, flush=True)
                if options.keep:
                    options.keep.mkdir(parents=True, exist_ok=True)
                    (options.keep / f"{seed}.data").write_bytes(damaged_copy(seed, paths)[1])
    print(f"{len(seeds)} copies of {len(paths)} recordings: {failed} with findings")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
