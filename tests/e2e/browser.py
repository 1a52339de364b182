#!/usr/bin/env python3
"""Opens a page in headless Chromium, and prints as JSON an expression's value, the requests and the dialogs."""
import argparse
import base64
import fcntl
import json
import os
import subprocess
import tempfile
from pathlib import Path

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --hide-scrollbars
--disable-component-update --disable-sync --remote-debugging-pipe""".split()


class Browser:
    """Speaks the DevTools protocol over descriptors 3 and 4."""

    def __init__(self, profile):
        theirs_in, self.orders = os.pipe()
        self.answers, theirs_out = os.pipe()

        def place_pipes():
            for number, pipe in enumerate([fcntl.fcntl(end, fcntl.F_DUPFD, 10) for end in (theirs_in, theirs_out)], 3):
                os.dup2(pipe, number)

        flags = FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else [])
        self.process = subprocess.Popen(["chromium", *flags, f"--user-data-dir={profile}", "about:blank"],
                                        preexec_fn=place_pipes, close_fds=False, stderr=subprocess.DEVNULL)
        os.close(theirs_in)
        os.close(theirs_out)
        self.unread = b""
        self.events = []
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)

    def receive(self):
        while b"\0" not in self.unread:
            piece = os.read(self.answers, 1 << 20)
            if not piece:
                raise EOFError("Chromium has ended")
            self.unread += piece
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        os.write(self.orders, json.dumps({"id": 1, "method": method, "params": params, **self.session}).encode() + b"\0")
        while "id" not in (answer := self.receive()):
            pass
        return answer["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def close(self):
        os.close(self.orders)
        self.process.wait()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("expression")
    parser.add_argument("--width", type=int, default=1000)
    parser.add_argument("--dark", action="store_true")
    parser.add_argument("--screenshot", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        browser = Browser(profile)
        browser.call("Emulation.setDeviceMetricsOverride", width=options.width, height=400, deviceScaleFactor=1, mobile=False)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if options.dark else "light"}
        browser.call("Emulation.setEmulatedMedia", features=[scheme])
        browser.call("Page.enable")
        browser.call("Network.enable")
        browser.call("Page.navigate", url=options.page.resolve().as_uri())
        while not browser.seen("Page.loadEventFired") and not browser.seen("Page.javascriptDialogOpening"):
            browser.receive()
        found = {"dialogs": browser.seen("Page.javascriptDialogOpening")}
        if not found["dialogs"]:
            found["value"] = browser.call("Runtime.evaluate", expression=options.expression, returnByValue=True)["result"]["value"]
        found["requests"] = [sent["request"]["url"] for sent in browser.seen("Network.requestWillBeSent")]
        if options.screenshot:
            picture = browser.call("Page.captureScreenshot", captureBeyondViewport=True)
            options.screenshot.write_bytes(base64.b64decode(picture["data"]))
        browser.close()
    print(json.dumps(found))


main()
