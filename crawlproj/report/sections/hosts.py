"""The graph of hosts, and their table."""

from collections import Counter
from typing import Any

import numpy as np

from crawlproj.parsing.domains import registered_domain
from crawlproj.report.networks import network, stress_layout
from crawlproj.report.rendering import clip
from crawlproj.report.subject import Subject
from crawlproj.runtime.terminal import count
from crawlproj.store.queries import reports

TITLE, PLACE = "Hosts", 50
MOST_ARROWS = 400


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
    strongest = np.log1p(links[0].links)
    data = network(
        list(places),
        [host.keywords for host in hosts],
        stress_layout(counts),
        [host.pages for host in hosts],
        [commonest.index(domain) for domain in domains],
        labels=[clip(domain, 40) for domain in commonest],
        facts=[f"{count(host.pages, 'page')}, {host.links_in:,} in, {host.links_out:,} out" for host in hosts],
        edges=[(places[a], places[b], round(np.log1p(n) / strongest, 2)) for a, b, n in links[:MOST_ARROWS]],
        directed=True,
    )
    return {"hosts": hosts, "data": data, "arrows": min(len(links), MOST_ARROWS), "pairs": len(links)}
