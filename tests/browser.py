"""Headless Chromium, driven over its DevTools pipe."""

import json
import os
import select
import signal
import subprocess
from contextlib import suppress

PATIENCE_SECONDS = 120
FLAGS = [
    "--headless",
    "--no-sandbox",  # The sandbox does not start in containers, or as root.
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
]


class Browser:
    """One tab. `problems` and `requests` are those since the last `open`."""

    def __init__(self, profile):
        # Chromium reads commands from descriptor 3, and answers on 4.
        command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >&2', "sh", f"--user-data-dir={profile}"]
        environment = {"PATH": os.environ["PATH"], "HOME": str(profile)}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command + FLAGS, env=environment, bufsize=0, start_new_session=True, **pipes)
        self.unread = b""
        self.last_id = 0
        self.session = {}
        self.problems, self.requests, self.loaded = [], [], False

    def attach(self):
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.send(f"{domain}.enable")

    def close(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE_SECONDS)[0], "Chromium does not answer"
            more = self.process.stdout.read(1 << 16)
            assert more, "Chromium has exited"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        event = message.get("method")
        if event in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
            self.problems.append(message["params"])
        elif event == "Network.requestWillBeSent":
            self.requests.append(message["params"]["request"]["url"])
        elif event == "Page.loadEventFired":
            self.loaded = True
        return message

    def send(self, method, **parameters):
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": parameters} | self.session
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.last_id:
            pass
        assert "error" not in message, message
        return message["result"]

    def open(self, path, width=1200):
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False)
        self.problems, self.requests, self.loaded = [], [], False
        self.send("Page.navigate", url=path.as_uri())
        while not self.loaded:
            self.receive()
        self.await_frame()

    def await_frame(self):
        self.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def evaluate(self, expression):
        answer = self.send("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression):
        """`expression`, with each match as `node`."""
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((node) => {expression})")

    def texts(self, selector):
        return self.each(selector, "node.textContent")

    def click(self, selector, text):
        assert any(self.each(selector, f"node.textContent === {json.dumps(text)} && (node.click(), true)"))

    def mouse(self, action, x, y, **details):
        self.send("Input.dispatchMouseEvent", type=f"mouse{action}", x=x, y=y, **details)
        self.await_frame()

    def press(self, key):
        self.send("Input.dispatchKeyEvent", type="keyDown", key=key)
