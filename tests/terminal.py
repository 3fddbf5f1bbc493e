"""A shell in a real terminal: a tmux server of the test's own."""

import contextlib
import re
import shlex
import time
from pathlib import Path

import pytest
from support import PDATA, need, pdata, run


class Terminal:
    def __init__(self, folder, width=80, height=24):
        self.folder = folder
        self.command = [need("tmux"), "-u", "-f", "/dev/null", "-S", folder / "socket"]
        self.tmux("new-session", "-d", "-x", width, "-y", height, "-c", folder, "bash --norc")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.tmux("kill-server")

    def tmux(self, *arguments):
        return run(*self.command, *arguments).stdout

    def press(self, *keys):
        """In tmux's words for keys. Any other word is typed."""
        self.tmux("send-keys", "--", *keys)

    def wait_for(self, condition, *options):
        """Until the screen satisfies a function or holds a text, and has stopped changing."""
        last = None
        for _ in range(2000):
            was_running = self.is_running()  # It may have drawn half of a screen.
            screen = self.tmux("capture-pane", "-p", *options)
            if condition(screen) if callable(condition) else condition in screen:
                if not was_running and (screen == last or "samples/s" in screen):
                    return screen
            time.sleep(0.01 if screen != last else 0.03)
            last = None if was_running else screen
        pytest.fail(f"the screen never showed {condition}:\n{screen}")

    def start(self, *arguments, variables="LC_ALL=C.UTF-8"):
        command = shlex.join(map(str, [PDATA, *arguments]))
        (self.folder / "start").write_text(f"echo $$ >pid; {variables} exec {command}\n")
        self.press("ulimit -c 0; sh start", "Enter")

    def pid(self):
        return int((self.folder / "pid").read_text())

    def is_running(self):
        with contextlib.suppress(OSError, ValueError):
            return ") R " in Path(f"/proc/{self.pid()}/stat").read_text()
        return False

    def shown_command(self):
        """The arguments of the command that the browser says would print its view."""
        self.press("P")
        screen = self.wait_for("This command prints the view")
        self.press("q")
        self.wait_for("\n$ pdata")
        lines = screen.split("prints the view\n")[1].split("Arrows scroll")[0].splitlines()
        width = int(self.tmux("display", "-p", "#{window_width}"))
        words = shlex.split(
            "".join(line + " " * (len(line) < width or " " in line) for line in lines)
        )
        assert words[0] == "pdata"
        return words[1:]

    def run_shown_command(self, *more, **options):
        return pdata(*self.shown_command(), *more, cwd=self.folder, **options).stdout

    def check_restored(self):
        """That the terminal is the shell's again, as it was. Gives the exit status."""
        self.wait_for("ulimit -c 0", "-S", "-200")
        self.press("echo status=$? $(stty -a | grep -oE -- '-?\\b(icanon|echo)\\b')", "Enter")
        screen = self.wait_for(lambda screen: re.search(r"status=\d", screen))
        assert "icanon echo" in screen and "-icanon" not in screen
        modes = self.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}")
        assert modes == "0 1 0\n"
        return int(re.search(r"status=(\d+)", screen)[1])
