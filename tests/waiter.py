"""Reads what pdata and guest/programs/waiter.c say of the time that stacks took."""

from support import pdata


def folded(*arguments):
    """The nanoseconds of each stack, as a tuple from its thread's name to its leaf."""
    lines = pdata("export", "--format", "folded", *arguments).stdout.splitlines()
    return {tuple(line.rsplit(" ", 1)[0].split(";")): int(line.split()[-1]) for line in lines}


def time_under(stacks, *functions):
    return sum(time for stack, time in stacks.items() if set(functions) <= set(stack))


def waiter_times(text):
    """What that program printed: by function, its time on the wall and off the CPU."""
    return {name: (int(wall), int(off)) for name, wall, off in map(str.split, text.splitlines())}
