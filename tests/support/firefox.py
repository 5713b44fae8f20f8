"""Run Firefox for Playwright, and relay their WebDriver BiDi messages.

python firefox.py PROGRAM ARGUMENT...

Playwright sets the colour scheme of every context, by a command that Firefox ESR lacks. The relay reports it as done.
"""

import asyncio
import json
import re
import sys

from websockets import ConnectionClosed, connect, serve

LACKING = '"emulation.setMediaFeaturesOverride"'
LISTENING = "WebDriver BiDi listening on "


async def relay(source, target):
    try:
        async for message in source:
            if LACKING in message:
                await source.send(json.dumps({"type": "success", "id": json.loads(message)["id"], "result": {}}))
            else:
                await target.send(message)
    except ConnectionClosed:
        pass
    await target.close()


async def main():
    firefox = await asyncio.create_subprocess_exec(*sys.argv[1:], stderr=asyncio.subprocess.PIPE)
    async for line in firefox.stderr:
        if listening := re.match(rf"{LISTENING}(\S+)", line.decode(errors="replace")):
            break
        sys.stderr.buffer.write(line)
    else:
        sys.exit("Firefox ended before it listened.")
    options = {"max_size": None, "ping_interval": None, "compression": None}

    async def join(playwright):
        async with connect(listening[1] + playwright.request.path, proxy=None, open_timeout=None, **options) as browser:
            await asyncio.gather(relay(playwright, browser), relay(browser, playwright))

    async with serve(join, "127.0.0.1", 0, **options) as server:
        print(f"{LISTENING}ws://127.0.0.1:{server.sockets[0].getsockname()[1]}", file=sys.stderr, flush=True)
        await firefox.communicate()


if __name__ == "__main__":
    asyncio.run(main())
