"""An imaginary university: departments that cite their own field, a library, news, courses, a site that
needs its script, and the usual faults.
"""

import json
import random
from html import escape

DOMAIN = "university.test"
HOME = f"http://www.{DOMAIN}/"
EVENTS, TALKS = f"http://events.{DOMAIN}/", 24
FIELDS = {  # each with the field that it cites most, and its subjects
    "biology": ("medicine", "genes cells evolution birds wetlands forests bacteria proteins insects fungi corals"),
    "medicine": ("biology", "vaccines surgery nutrition epidemics anatomy ageing sleep cancer"),
    "physics": ("engineering", "galaxies optics lasers magnets particles gravity plasma crystals comets"),
    "engineering": ("computing", "bridges turbines robots circuits alloys engines sensors"),
    "computing": ("physics", "compilers networks databases graphics ciphers algorithms"),
    "history": ("music", "empires manuscripts castles voyages revolutions coins trade maps"),
    "music": ("history", "opera choirs jazz rhythm violins"),
    "geology": ("biology", "volcanoes glaciers fossils rivers"),
}
KINDS = ["Introduction to", "Seminar on", "Research in", "Readings on", "Workshop on", "Notes on", "Thesis on"]
KINDS += ["Lectures on", "Debates on", "Guide to"]
LISTS = {"library": ("Reading list", 64), "news": ("Bulletin", 32), "courses": ("Syllabus", 48)}
SENTENCES = (
    "How does the study of {} bear on {}?",
    "We begin with {}, and turn to {} in the spring.",
    "Recent work on {} has changed how we teach {}.",
    "Students who chose {} often go on to {}.",
    "The collection on {} stands beside that on {}.",
)
ROBOTS = f"User-agent: *\nDisallow: /private/\nSitemap: {HOME}sitemap.txt\n"
SHELL = '<!doctype html><div id="app"></div><script src="/app.js"></script>'
APP = """fetch(`/api${location.pathname}`).then((response) => response.json()).then(({ title, links }) => {
  document.title = title;
  const items = links.map(([href, text]) => `<li><a href="${href}">${text}</a>`).join("");
  document.getElementById("app").innerHTML = `<main><h1>${title}</h1><ul>${items}</ul></main>`;
});"""

type Answer = tuple[int, str, str]  # status, content type, and the body or where it redirects


def university() -> dict[str, Answer]:
    """Return the answer for each URL. It is the same every time."""
    rng = random.Random(1)
    titles = {HOME: "Sample University"}
    links: dict[str, list[str]] = {}
    fields: dict[str, str] = {}  # of each page that has one
    for field, (_, subjects) in FIELDS.items():
        root = f"http://{field}.{DOMAIN}/"
        titles[root], links[root] = f"Department of {field.title()}", [HOME, f"{root}private/marks", f"{root}old"]
        for subject in subjects.split():
            topic = f"{root}{subject}/"
            pages = {f"{topic}{kind.split()[0].lower()}": f"{kind} {subject}" for kind in rng.sample(KINDS, 8)}
            titles |= {topic: subject.title(), **pages}
            fields |= dict.fromkeys([topic, *pages], field)
            links[root].append(topic)
            links[topic] = [root, *pages]
    members = {field: [url for url in fields if fields[url] == field] for field in FIELDS}
    popularity = {url: (3 if url in links else 1) * rng.paretovariate(1.3) for url in fields}

    def cited(field: str, number: int) -> list[str]:
        return rng.choices(members[field], [popularity[url] for url in members[field]], k=number)

    for url, field in fields.items():
        if url in links or rng.random() < 0.8:
            found = links.setdefault(url, [url.rpartition("/")[0] + "/"])
            found += cited(field, int(rng.paretovariate(1.6) * 2)) + cited(FIELDS[field][0], rng.random() < 0.3)
    for host, (noun, length) in LISTS.items():
        root = f"http://{host}.{DOMAIN}/"
        titles[root], links[root] = host.title(), [HOME]
        for number in range(1, length + 1):
            url, field = f"{root}{number}", rng.choice(list(fields.values()))
            titles[url], fields[url] = f"{noun} {number}", field
            links[url] = [
                root,
                *cited(field, 6),
                *rng.sample(members[field], 9),
                *cited(FIELDS[field][0], number % 2),
            ]
            links[url] += [f"{url}.pdf", "http://www.elsewhere.test/", f"{root}withdrawn"][: number % 4]
            links[root].append(url)
    links[HOME] = [*(url for url in titles if url.count("/") == 3 and url.endswith("/")), EVENTS]
    titles[f"{HOME}forgotten"], links[f"{HOME}forgotten"] = "A page that only the sitemap knows", [HOME]

    web = {}
    for url in titles:
        subjects = FIELDS[fields.get(url) or rng.choice(list(FIELDS))][1]
        length = int(rng.lognormvariate(2, 0.9)) + 1
        text = " ".join(rng.choice(SENTENCES).format(*rng.sample(subjects.split(), 2)) for _ in range(length))
        web[url] = 200, "text/html; charset=utf-8", _page(url, text, links.get(url, []), titles)
    web |= {f"http://{field}.{DOMAIN}/old": (301, "text/plain", f"http://{field}.{DOMAIN}/") for field in FIELDS}
    web |= {f"{root}robots.txt": (200, "text/plain", ROBOTS) for root in links[HOME]}
    web |= _events({url: titles[url] for url in rng.sample(list(fields), TALKS)})
    return web | {f"{HOME}sitemap.txt": (200, "text/plain", f"{HOME}forgotten\n")}


def _events(subjects: dict[str, str]) -> dict[str, Answer]:
    """Return a site whose every page is the same empty shell. It has a talk about each of these pages."""
    pages = {
        str(number): (f"Talk: {title}", [(EVENTS, "All events"), (url, title)])
        for number, (url, title) in enumerate(subjects.items(), 1)
    }
    pages[""] = "Events", [(HOME, "Sample University"), *((EVENTS + path, page[0]) for path, page in pages.items())]
    web = {f"{EVENTS}app.js": (200, "text/javascript", APP)}
    for path, (title, links) in pages.items():
        web[EVENTS + path] = 200, "text/html; charset=utf-8", SHELL
        web[f"{EVENTS}api/{path}"] = 200, "application/json", json.dumps({"title": title, "links": links})
    return web


def _page(url: str, text: str, links: list[str], titles: dict[str, str]) -> str:
    """The first link leads up the site, and is the page's menu. The others are its citations."""
    title, up = escape(titles[url]), url != HOME
    items = [f'<li><a href="{link}">{titles.get(link, link.rpartition("/")[2])}</a>\n' for link in links]
    main = f"<main><h1>{title}</h1>\n<p>{text}<ul>{''.join(items[up:])}</ul></main>"
    return f"<!doctype html><title>{title}</title><nav><ul>{''.join(items[:up])}</ul></nav>{main}"
