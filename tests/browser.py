"""Drives headless Chromium and Firefox with real mouse and key events."""

import base64
import json
import os
import socket
import subprocess
import time

from support import need

PATIENCE = 120  # Seconds to wait for a page before the test fails.

# Each key's virtual key code, for Chromium, and its character in WebDriver, for Firefox.
KEYS = {
    "Tab": (9, "\ue004"),
    "Enter": (13, "\ue006"),
    "Escape": (27, "\ue00c"),
    "ArrowLeft": (37, "\ue012"),
    "ArrowUp": (38, "\ue013"),
    "ArrowRight": (39, "\ue014"),
    "ArrowDown": (40, "\ue015"),
}


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, what
        time.sleep(0.02)
    return value


class Browser:
    """One tab, in terms of what each subclass has: evaluate, navigate, move_mouse and so on."""

    def wait_for(self, expression):
        return wait_until(lambda: self.evaluate(expression), expression)

    def open(self, url):
        self.navigate("about:blank")
        self.wait_for("location.href === 'about:blank'")
        self.navigate(url)
        self.wait_for(
            "location.protocol === 'file:' && document.readyState === 'complete'"
            " && !document.querySelector('[aria-busy]')"
        )

    def go(self, steps):
        """Through the history. Gives the part of the address after '#', if the page stays."""
        return self.evaluate(
            "new Promise((resolve) => { addEventListener('popstate',"
            f" () => setTimeout(() => resolve(location.hash.slice(1)))); history.go({steps}) }})"
        )

    def each(self, selector, expression="e.textContent"):
        """The expression's value for each element `e` that matches."""
        elements = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{elements}.map((e) => {expression})")

    def box(self, selector, text=""):
        """The rectangle of the first element that matches and holds the text."""
        elements = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(
            "((e) => (e.scrollIntoView({block: 'nearest'}), e.getBoundingClientRect().toJSON()))"
            f"({elements}.find((e) => e.textContent.includes({json.dumps(text)})))"
        )

    def drag(self, selector, start, end, text=""):
        """From one fraction of the element's width to another."""
        box = self.box(selector, text)
        start, end = (round(box["x"] + at * box["width"]) for at in (start, end))
        self.move_mouse(start, end, round(box["y"] + min(box["height"] / 2, 20)))

    def click(self, selector, text=""):
        self.drag(selector, 0.5, 0.5, text)

    def resize(self, width, height=800):
        self.set_size(width, height)
        self.wait_for(f"innerWidth === {width}")
        self.evaluate("new Promise(requestAnimationFrame)")


class Chromium(Browser):
    """Over its DevTools pipe. `problems` and `requests` list what the open page has done."""

    def __init__(self, folder):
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
        self.resize(1280)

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

    def navigate(self, url):
        self.problems, self.requests = [], []
        self.call("Page.navigate", url=url)

    def set_size(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def prefer(self, scheme):
        feature = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", features=[feature])

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def move_mouse(self, start, end, y):
        for kind, x in ("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, x=x, y=y)

    def press(self, *keys, shift=False, control=False):
        for key in keys:
            event = {"key": key, "modifiers": 8 * shift + 2 * control}
            event["windowsVirtualKeyCode"] = KEYS.get(key, [0])[0]
            text = "\r" if key == "Enter" else key if len(key) == 1 and not control else ""
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)


class Firefox(Browser):
    """Over Marionette, on a port of its own choosing. It looks up no host."""

    def __init__(self, folder):
        settings = {"marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0}
        settings |= {"dom.ipc.processPrelaunch.enabled": False, "browser.startup.page": 0}
        lines = [f'user_pref("{name}", {json.dumps(value)});' for name, value in settings.items()]
        (folder / "user.js").write_text("\n".join(lines))
        self.process = subprocess.Popen(
            [need("firefox-esr"), "--headless", "--marionette", "--no-remote", "--profile", folder],
            env={**os.environ, "HOME": str(folder)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        port_file = folder / "MarionetteActivePort"
        port = wait_until(lambda: port_file.exists() and port_file.read_text(), "Firefox's port")
        with socket.create_connection(("127.0.0.1", int(port))) as connection:
            self.stream = connection.makefile("rwb")
        self.receive()
        self.call("WebDriver:NewSession")
        self.resize(1280)

    def close(self):
        self.call("Marionette:Quit")
        self.stream.close()
        self.process.wait()

    def receive(self):
        length = b""
        while (byte := self.stream.read(1)) != b":":
            assert byte, "Firefox has gone"
            length += byte
        return json.loads(self.stream.read(int(length)))

    def call(self, command, **params):
        message = json.dumps([0, 0, command, params]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        *_, error, result = self.receive()
        assert not error, (command, params, error)
        return result

    def evaluate(self, expression):
        return self.call("WebDriver:ExecuteScript", script=f"return {expression}", args=[])["value"]

    def navigate(self, url):
        self.call("WebDriver:Navigate", url=url)

    def set_size(self, width, height):
        frame = self.evaluate("[outerWidth - innerWidth, outerHeight - innerHeight]")
        self.call("WebDriver:SetWindowRect", width=width + frame[0], height=height + frame[1])

    def screenshot(self):
        return base64.b64decode(self.call("WebDriver:TakeScreenshot", full=False)["value"])

    def act(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self.call("WebDriver:PerformActions", actions=[source])

    def move_mouse(self, start, end, y):
        actions = []
        for x, kind in (start, "pointerDown"), (end, "pointerUp"):
            actions += [{"type": "pointerMove", "x": x, "y": y}, {"type": kind, "button": 0}]
        self.act("pointer", actions)

    def press(self, *keys, shift=False):
        characters = [KEYS.get(key, (0, key))[1] for key in keys]
        strokes = [(kind, each) for each in characters for kind in ("keyDown", "keyUp")]
        if shift:
            strokes = [("keyDown", "\ue008"), *strokes, ("keyUp", "\ue008")]
        self.act("key", [{"type": kind, "value": value} for kind, value in strokes])
