"""The commands that the README, docs/ and --help show."""

import re

from support import ROOT, pdata

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LIVE = ("pdata capture", "pdata record", "pdata list", "pdata top")
LIVE += tuple(f"pdata {name} record" for name in ("sched", "trace", "lock", "mem", "c2c"))


def commands_of(text):
    """The pdata command of each line that has one, without what is piped into or out of it."""
    pattern = r"^(?:\$ |sudo |.*? \| )?(pdata .*?)(?: +#.*| \| .*)?$"
    return re.findall(pattern, text, re.MULTILINE)


def command_names(*parent):
    """Every command, each followed by its subcommands, such as "sched latency"."""
    listing = re.search(r"^Commands:\n(.*?)\n\n", pdata(*parent, "--help").stdout, re.M | re.S)
    for word in re.findall(r"^  ([\w-]+) ", listing[1] if listing else "", re.MULTILINE):
        yield " ".join([*parent, word])
        yield from command_names(*parent, word)


def shown_commands():
    """For each page or --help, its commands in order."""
    shown = {}
    for page in PAGES:
        blocks = re.findall(r"^```(?:sh|console)\n(.*?)^```", page.read_text(), re.M | re.S)
        shown[page.name] = commands_of("".join(blocks))
    for name in command_names():
        examples = pdata(*name.split(), "--help").stdout.split("Examples:")[1]
        shown[name] = commands_of(re.sub(r"^  ", "", examples, flags=re.MULTILINE))
    return shown
