"""Drives headless Chromium over its DevTools pipe, with real mouse and key events."""

import json
import os
import subprocess
import time

from support import need

KEY_CODES = {"Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39}
KEY_CODES |= {"ArrowDown": 40, "Tab": 9}
CONTROL, SHIFT = 2, 8
PATIENCE = 120  # Seconds to wait for a page before the test fails.


class Browser:
    """One tab. `problems` and `requests` list what the page has done since it was opened."""

    def __init__(self, folder, width=1280, height=800):
        # Chromium reads descriptor 3 and writes 4.
        script = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
        flags = "--headless --no-sandbox --disable-gpu --remote-debugging-pipe --no-first-run"
        flags += " --disable-background-networking --disable-component-update"
        command = ["sh", "-c", script, "sh", need("chromium"), *flags.split()]
        command += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={folder}"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.unread, self.serial, self.session = b"", 0, {}
        self.problems, self.requests = [], []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(width, height)

    def close(self):
        self.send("Browser.close")
        self.process.communicate()

    def send(self, method, **params):
        self.serial += 1
        message = {"id": self.serial, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()

    def receive(self):
        while b"\0" not in self.unread:
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, "Chromium has gone"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        method, params = message.get("method"), message.get("params")
        if method == "Network.requestWillBeSent":
            self.requests.append(params["request"]["url"])
        elif method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
            self.problems.append(params)
        return message

    def call(self, method, **params):
        self.send(method, **params)
        while (message := self.receive()).get("id") != self.serial:
            pass
        assert "error" not in message, (method, message["error"])
        return message["result"]

    def evaluate(self, expression):
        reply = self.call(
            "Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in reply, (expression, reply["exceptionDetails"])
        return reply["result"].get("value")

    def wait_for(self, expression):
        deadline = time.monotonic() + PATIENCE
        while not (value := self.evaluate(expression)):
            assert time.monotonic() < deadline, (expression, self.problems)
            time.sleep(0.02)
        return value

    def open(self, url):
        self.call("Page.navigate", url="about:blank")
        self.wait_for("location.href === 'about:blank'")
        self.problems, self.requests = [], []
        self.call("Page.navigate", url=url)
        self.wait_for(
            "location.protocol === 'file:' && document.readyState === 'complete'"
            " && !document.querySelector('[aria-busy]')"
        )

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def prefer(self, scheme):
        feature = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", features=[feature])

    def each(self, selector, expression="e.textContent"):
        """The expression's value for each element `e` that matches."""
        elements = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{elements}.map((e) => {expression})")

    def box(self, selector, text=""):
        """The rectangle of the first element that matches and holds the text."""
        elements = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(
            f"{{ const e = {elements}.find((e) => e.textContent.includes({json.dumps(text)}));"
            " e.scrollIntoView({block: 'nearest'}); e.getBoundingClientRect().toJSON() }"
        )

    def drag(self, selector, start, end, text=""):
        """From one fraction of the element's width to another."""
        box = self.box(selector, text)
        for kind, at in ("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end):
            where = {"x": box["x"] + at * box["width"], "y": box["y"] + box["height"] / 2}
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **where)

    def click(self, selector, text=""):
        self.drag(selector, 0.5, 0.5, text)

    def press(self, *keys, modifiers=0):
        for key in keys:
            event = {"key": key, "modifiers": modifiers}
            event["windowsVirtualKeyCode"] = KEY_CODES.get(key, 0)
            text = "\r" if key == "Enter" else key if len(key) == 1 and not modifiers else ""
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)
