"""An imaginary university: departments that cite their own field, a library, news, and the usual faults."""

import random
from html import escape

DOMAIN = "university.test"
HOME = f"http://www.{DOMAIN}/"
FIELDS = {
    "biology": ("life", "genes cells evolution birds wetlands forests bacteria proteins"),
    "medicine": ("life", "vaccines surgery nutrition epidemics anatomy genes cells ageing"),
    "physics": ("matter", "galaxies optics lasers magnets particles gravity plasma crystals"),
    "engineering": ("matter", "bridges turbines robots circuits lasers alloys engines sensors"),
    "history": ("culture", "empires manuscripts castles voyages revolutions coins trade maps"),
    "music": ("culture", "opera choirs jazz rhythm violins manuscripts folksong harmony"),
}
KINDS = ("Introduction to", "Seminar on", "Research in", "Readings on", "Workshop on", "Notes on", "Thesis on")
ROBOTS = f"User-agent: *\nDisallow: /private/\nSitemap: {HOME}sitemap.txt\n"

Answer = tuple[int, str, str]  # status, content type, and the body or where it redirects


def university() -> dict[str, Answer]:
    """Return the answer for each URL. It is the same every time."""
    chance = random.Random(1)
    titles = {HOME: "Sample University", f"http://library.{DOMAIN}/": "Library", f"http://news.{DOMAIN}/": "News"}
    links: dict[str, list[str]] = {}
    by_area: dict[str, list[str]] = {}
    for field, (area, subjects) in FIELDS.items():
        root = f"http://{field}.{DOMAIN}/"
        titles[root], links[root] = f"Department of {field.title()}", [HOME, f"{root}private/marks", f"{root}old"]
        for subject in subjects.split():
            topic = f"{root}{subject}/"
            pages = {
                f"{topic}{kind.split()[0].lower()}": f"{kind} {subject}" for kind in KINDS if chance.random() < 0.8
            }
            titles |= {topic: subject.title(), **pages}
            links[root].append(topic)
            links[topic] = [root, *pages]
            by_area.setdefault(area, []).extend([topic, *pages])
    for urls in by_area.values():
        popularity = [1 / rank for rank in chance.sample(range(1, len(urls) + 1), len(urls))]
        for url in urls:
            if url in links or chance.random() < 0.8:
                cited = chance.choices(urls, popularity, k=int(chance.paretovariate(1.6) * 2))
                links.setdefault(url, [url.rpartition("/")[0] + "/"]).extend(cited)
    for host, noun in (("library", "Reading list"), ("news", "Bulletin")):
        root = f"http://{host}.{DOMAIN}/"
        links[root] = [HOME]
        for number in range(1, 25):
            url, urls = f"{root}{number}", chance.choice(list(by_area.values()))
            titles[url], links[url] = f"{noun} {number}", [root, *chance.sample(urls, 8), chance.choice(list(titles))]
            links[url] += [f"{url}.pdf", f"{root}withdrawn", "http://www.elsewhere.test/"][: number % 4]
            links[root].append(url)
    links[HOME] = [url for url in titles if url.count("/") == 3 and url.endswith("/")]
    titles[f"{HOME}forgotten"], links[f"{HOME}forgotten"] = "A page that only the sitemap knows", [HOME]

    web = {url: (200, "text/html; charset=utf-8", _page(url, links.get(url, []), titles)) for url in titles}
    web |= {f"http://{field}.{DOMAIN}/old": (301, "text/plain", f"http://{field}.{DOMAIN}/") for field in FIELDS}
    web |= {f"{root}robots.txt": (200, "text/plain", ROBOTS) for root in links[HOME]}
    return web | {f"{HOME}sitemap.txt": (200, "text/plain", f"{HOME}forgotten\n")}


def _page(url: str, links: list[str], titles: dict[str, str]) -> str:
    title = escape(titles[url])
    items = "".join(f'<li><a href="{link}">{titles.get(link, link.rpartition("/")[2])}</a>\n' for link in links)
    return f"<!doctype html><title>{title}</title><h1>{title}</h1>\n<p>{title}, at Sample University.<ul>{items}</ul>"
