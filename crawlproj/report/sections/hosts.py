"""The graph of hosts, and their table."""

from collections import Counter
from typing import Any

import numpy as np

from crawlproj.parsing.domains import registered_domain
from crawlproj.report.networks import Node, arrow_network
from crawlproj.report.rendering import clip
from crawlproj.report.subject import Subject
from crawlproj.store.queries import reports

TITLE, PLACE = "Hosts", 50


def gather(subject: Subject) -> dict[str, Any] | None:
    hosts = reports.top_hosts(subject.database, subject.key)
    if not hosts:
        return None
    places = {host.host: place for place, host in enumerate(hosts)}
    links = reports.links_between(subject.database, subject.key, list(places))
    if not links:
        return {"hosts": hosts, "data": None}
    counts = np.zeros((len(hosts), len(hosts)))
    for link in links:
        counts[places[link.source], places[link.target]] = link.links
    domains = [registered_domain(host) or host for host in places]
    commonest = [domain for domain, _ in Counter(domains).most_common()]
    data = arrow_network(
        [Node(host.host, host.keywords, host.pages, host.links_in, host.links_out, host.outside) for host in hosts],
        counts,
        [commonest.index(domain) for domain in domains],
        [clip(domain, 40) for domain in commonest],
        f"None of the {len(hosts)} hosts that are drawn has these words in its name or keywords.",
    )
    return {"hosts": hosts, "data": data}
