"""Real headless browsers, which note every error and every request that leaves the page's own origin.

A test that takes the `browser` fixture runs once in Chromium and once in Firefox.
"""

import os
import shlex
import shutil
import sys
from base64 import b64decode
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from playwright.sync_api import sync_playwright

PROGRAMS = {
    "chromium": ("chromium", "chromium-browser", "google-chrome", "chrome"),
    "firefox": ("firefox-esr", "firefox"),
}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
QUIET += ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
QUIET_FIREFOX = {"network.proxy.type": 0, "network.dns.disabled": True, "network.trr.mode": 5}


@contextmanager
def launched(name):
    variable = "CRAWLPROJ_BROWSER" if name == "chromium" else "CRAWLPROJ_FIREFOX"
    path = os.environ.get(variable) or next(filter(None, map(shutil.which, PROGRAMS[name])), None)
    if not path:
        pytest.skip(f"Install {PROGRAMS[name][0]}, or give its path in {variable}.")
    with sync_playwright() as playwright, TemporaryDirectory() as folder:
        if name == "chromium":
            browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        else:
            relayed, relay = Path(folder, "firefox"), Path(__file__).with_name("firefox.py")
            relayed.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-P", str(relay), path])} "$@"\n')
            relayed.chmod(0o755)
            # This channel drives Mozilla's own build, and not Playwright's.
            options = {"channel": "moz-firefox", "firefox_user_prefs": QUIET_FIREFOX}
            browser = playwright.firefox.launch(executable_path=relayed, **options)
        yield browser
        browser.close()


@contextmanager
def visiting(browser, url, **options):
    """Open the URL. On leaving, there must have been no console error, dialog or outside request."""
    if "color_scheme" in options and browser.browser_type.name == "firefox":
        pytest.skip("Firefox ESR cannot be given a colour scheme.")
    own = (url if url.startswith("file:") else "/".join(url.split("/")[:3]) + "/", "blob:", "data:")
    faults = []
    with browser.new_context(**options) as context:
        page = context.new_page()
        page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(url)
        yield page
    assert faults == []


_NEXT_SAVED = """() => {
    const blobs = new Map(), make = URL.createObjectURL;
    URL.createObjectURL = (blob) => { const url = make(blob); blobs.set(url, blob); return url; };
    window.nextSaved = new Promise((resolve) => {
        HTMLAnchorElement.prototype.click = function () { resolve(blobs.get(this.href)); };
    });
}"""


def saved_by(button):
    """Click a button whose script saves a file, and return the file's bytes."""
    page = button.page
    if page.context.browser.browser_type.name == "chromium":
        with page.expect_download() as download:
            button.click()
        return download.value.path().read_bytes()
    page.evaluate(_NEXT_SAVED)  # Firefox does not report the download of a blob, so it is taken from the link
    button.click()
    return b64decode(page.evaluate("async () => (await (await nextSaved).bytes()).toBase64()"))
