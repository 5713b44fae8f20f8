import argparse
import logging
import sys
from ipaddress import ip_address

from crawlproj.engine.command import DatabaseCommand
from crawlproj.errors import UserError, one_line
from crawlproj.store.database import Database

THREADS = 8


class Command(DatabaseCommand):
    """Serve the crawls as a local site: live progress, reports, search, media and each URL's links.

    Example: crawlproj serve --port 8000
    """

    usage = "[--port N] [--host ADDRESS]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000, metavar="N", help="0 for any free one (default: 8000)")
        parser.add_argument(
            "--host", default="127.0.0.1", metavar="ADDRESS", help="default: 127.0.0.1, this machine only"
        )

    def work(self, database: Database, options: argparse.Namespace) -> None:
        import socket

        from waitress import serve

        from crawlproj.report.site.app import make_app

        host, port = options.host, options.port
        try:
            listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except (OSError, OverflowError, TypeError) as error:
            raise UserError(
                f"{host} port {port} cannot be used ({one_line(error)}): choose another --port or --host."
            ) from None
        address, port = listener.getsockname()[:2]
        if not ip_address(address).is_loopback:
            print("The site has no password: whoever can reach this address can read every crawl.", file=sys.stderr)
        app = make_app(database.url, host)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a gallery's images always wait their turn
        print(f"Serving at http://{f'[{address}]' if ':' in address else address}:{port}/ until Ctrl-C.", flush=True)
        serve(app, sockets=[listener], threads=THREADS, _quiet=True)
