"""Generated sites, endless and honest. Each is a function from a request's path, query and URL to its HTML."""

import calendar
import hashlib
import itertools
import random
import re
from datetime import date, timedelta
from urllib.parse import quote, urlencode, urlsplit

serial = itertools.count()


def page(text, *hrefs):
    return f"<p>{text}</p>" + "".join(f'<a href="{href}">go</a> ' for href in hrefs)


def word(key):
    return "".join(random.Random(str(key)).choices("abcdefghij", k=8))


def prose(key, words=20):
    return " ".join(word((key, n)) for n in range(words))


def token(key=None):
    return hashlib.md5(str(next(serial) if key is None else key).encode()).hexdigest()


def timing():
    return f"{random.Random(next(serial)).random():.4f}"


# Endless sites


def deepening(path, query, url):
    return page("Not found", *(f"{name}/" for name in ("news", "about", "img", "staff", "help", "jobs")))


def filters(path, query, url):
    return page("Ten products", *(f"{url}{'&' if query else '?'}f{k}={v}" for k in range(6) for v in "abc"))


def filters_in_the_path(path, query, url):
    return page("Ten products", *(f"{path.rstrip('/')}/{name}" for name in ("red", "blue", "big", "small", "new")))


def unknown_session_id(path, query, url):
    return page(f"The page {path}", *(f"/{name}?visitor={next(serial)}" for name in "abcde"))


def past_the_last_page(path, query, url):
    number = int(query.get("page", 0))
    return page(word(number) if number < 30 else "No results", f"/list?page={number + 1}")


def months(path, query, url):
    year, month = divmod(int(query.get("year", 2027)) * 12 + int(query.get("month", 1)) - 1, 12)
    steps = (divmod(year * 12 + month + step, 12) for step in (-1, 1))
    hrefs = [f"/cal?year={y}&month={m + 1}" for y, m in steps]
    return page(f"{calendar.month_name[month + 1]} {year}: no events", "/", *hrefs)


def months_and_days(path, query, url):
    _, _, year, month, *day = (path if path != "/" else "/events/2027/01").split("/")
    steps = (divmod(int(year) * 12 + int(month) - 1 + step, 12) for step in (-12, -1, 1, 12))
    days = [] if day else [f"/events/{year}/{month}/{number:02}" for number in range(1, 29)]
    return page(f"Events of {year}-{month} {day}", *(f"/events/{y}/{m + 1:02}" for y, m in steps), *days)


def _narrower(query):
    choices = (query | {f"f{k}": v} for k in range(10) for v in ("1", "2", "3") if query.get(f"f{k}") != v)
    return [f"/shop?{urlencode(sorted(choice.items()))}" for choice in choices]


def filters_that_are_printed(path, query, url):
    return page("Nothing found for " + " and ".join(f"{k} {v}" for k, v in query.items()), *_narrower(query))


def filters_with_labels_and_products(path, query, url):
    """The page names each filter in other words than the URL, and shows another choice of the same products."""
    rng = random.Random(url)
    labels = "".join(f"<li>{word(name)}: {word(value)}" for name, value in query.items())
    items = "".join(f"<a href=/item{n}>{word(n)}</a> {n}.99 <img src=/{n}.jpg>" for n in rng.sample(range(40), 12))
    return prose(path) if "item" in path else labels + items + page(f"{rng.randrange(12)} found", *_narrower(query))


def filters_as_folders(path, query, url):
    chosen = path.split("/")
    return page(f"Your choice: {' '.join(chosen)}", *(f"{word(n)}/" for n in range(12) if word(n) not in chosen))


def session_id_and_timing(path, query, url):
    return page(prose(path), *(f"/p{n}?s={token()}" for n in range(10))) + f"<div>Erstellt: {timing()}</div>"


def short_session_id_and_timing(path, query, url):
    links = (f"/p{n}?v={next(serial)}" for n in range(10))
    return page(f"{prose(path)} Made in {timing()} s", *links) + f"<footer>Visitor {next(serial)}</footer>"


def session_id_in_the_path(path, query, url):
    return page(f"{prose(path.rpartition('/')[2])} {timing()}", *(f"/{token()}/p{n}" for n in range(8)))


def soft_404(path, query, url):
    text = f"We have no page at {url}. Reference {token()}, on 2027-01-05 12:{next(serial) % 60:02}:07."
    menu = [f"{word(n)}/" for n in range(15)]
    return (
        page(prose("home") if path == "/" else text, *menu, f"http://share.test/?u={quote(url)}") + "<img src=logo.png>"
    )


def soft_404_with_file_names(path, query, url):
    return page(f"{path} is not here", *(f"{word(n)}/index.html" for n in range(8)))


def wiki(path, query, url):
    """Thirty articles, and special pages about any page, special ones too."""
    title = query.get("title") or path.removeprefix("/wiki/").strip("/") or "A0"
    tools = [f"/wiki/Special:{tool}/{title}" for tool in ("WhatLinksHere", "RecentChangesLinked")]
    tools.append("/index.php?" + urlencode({"title": "Special:UserLogin", "returnto": title, "from": url}))
    if re.fullmatch(r"A\d+", title) and not query:
        return page(prose(title), *(f"/wiki/A{(int(title[1:]) + n) % 30}" for n in (1, 7)), *tools)
    options = [{"limit": 50}, {"limit": 500}, {"days": 30}, {"hidebots": 1}, {"since": 20270105120000 + next(serial)}]
    tools += ["/index.php?" + urlencode({"title": title} | query | option) for option in options]
    return page(f"<h1>{title}</h1>No changes in the last {query.get('days', 7)} days. Back to {title}.", *tools)


def subdomains(path, query, url):
    host = urlsplit(url).hostname
    others = (f"http://{word((host, path, n))}.a.test/" for n in range(5))
    return page(f"Welcome to {host}. {prose(path)} <img src=//{host}/logo.png>", "/about", "/contact", *others)


def subdomains_with_paths(path, query, url):
    return page(prose("spam"), *(f"http://{word((url, n))}.a.test/{word((n, url))}" for n in range(5)))


def deepening_subdomains(path, query, url):
    return page("Parked", *(f"http://{name}.{urlsplit(url).hostname}/" for name in ("www", "shop", "blog")))


def month_grids(path, query, url):
    day = date.fromisoformat(query.get("date", "2027-01-05"))
    if query.get("view") == "day":
        steps = (f"/?view=day&date={day + timedelta(step)}" for step in (-1, 1))
        return page(f"Nothing on {day:%A, %B} {day.day}th, {day.year}. Made in {timing()} seconds", *steps)
    days = list(calendar.Calendar().itermonthdates(day.year, day.month))
    grid = "".join(f"<td>{one.day}" for one in days)
    steps = (f"/?date={(day + timedelta(step)).replace(day=15)}" for step in (-365, -30, 30, 365))
    return f"<table>{grid}</table>" + page(f"{day:%B %Y}", *steps, f"/?view=day&date={day}")


def results_past_the_end(path, query, url):
    start = int(query.get("start", 0))
    return page(f"Results {start + 1} to {start + 10} of 0", f"/search?q=x&start={start + 10}")


# Honest sites


def catalogue(path, query, url):
    if path == "/item":
        return page("Sold out" if int(query["id"]) % 2 else f"Costs {query['id']}", "/", f"/item?id={query['id']}&v=2")
    number = int(query.get("page", 0))
    following = [f"/?page={number + 1}"] * (number < 299)
    return page(f"Page {number}", *following, *(f"/item?id={number * 5 + k}" for k in range(5)))


def mirrors(path, query, url):
    if path.count("/") == 1:
        return page("The manual", *(f"/v{number}/" for number in range(40)))
    if path.count("/") == 2 and path.endswith("/"):
        return page("The manual", *(f"part{number}/" for number in range(40)))
    return page(f"About {path.split('/')[2]}", "../")


def news_archive(path, query, url):
    if path.endswith("story"):
        return page("A story")
    number = 0 if path == "/" else (int(path[1:5]) - 1990) * 12 + int(path[6:8])
    following = [f"/{1990 + number // 12}/{number % 12 + 1:02}/"] * (number < 400)
    return page("Archive", *following, "story")


def gallery(path, query, url):
    number = int(query.get("photo", 0))
    return f'<img src="/{number}.jpg">' + page("Next", *[f"/?photo={number + 1}"] * (number < 599))


def framed(path, query, url):
    if path == "/":
        return page("Documents", *(f"/view?doc={number}" for number in range(500)))
    return f'<frameset><frame src="/text?doc={query["doc"]}">' if path == "/view" else page(f"Text {query['doc']}")


def _archive(path, years, day_page):
    match [int(number) for number in re.findall(r"\d+", path)]:
        case []:
            return page("Archive", *(f"/{year}/" for year in years))
        case [year]:
            return page(f"Archive of {year}", *(f"{month:02}/" for month in range(1, 13)))
        case [year, month]:
            return page(f"{calendar.month_name[month]} {year}", *(f"{day:02}/" for day in range(1, 11)))
        case [year, month, day]:
            return f"<h1>{day}.{month}.{year}</h1>{day_page(path)}"


def comic_of_twenty_years(path, query, url):
    return _archive(path, range(2000, 2020), lambda path: f"<img src=/strips/{token(path)}.png>")


def comic_with_a_strip_in_each_folder(path, query, url):
    return _archive(path, range(2000, 2005), lambda _: "<img src=strip.png>")


def _day_by_day(query, day_page):
    day = date.fromisoformat(query.get("date", "2020-01-01"))
    return page(day_page(random.Random(str(day))), *[f"/?date={day + timedelta(1)}"] * (day.year < 2022))


def daily_weather(path, query, url):
    return _day_by_day(query, lambda rng: f"High {rng.randint(10, 30)}, low {rng.randint(0, 12)}")


def daily_rate(path, query, url):
    return _day_by_day(query, lambda rng: f"One euro is {1 + rng.random() / 5:.4f} dollars")


def daily_verses(path, query, url):
    return _day_by_day(query, lambda rng: f"Psalm {rng.randint(1, 150)}:{rng.randint(1, 9)}-{rng.randint(10, 30)}")


def table_of_figures(path, query, url):
    number = int(query.get("page", 0))
    return page(random.Random(number).sample(range(100), 8), *[f"/?page={number + 1}"] * (number < 499))


def folder_listings(path, query, url):
    """Alike but for the path, down to the files."""
    names = [("north", "south", "east"), range(1, 13), ("raw", "clean"), ("am", "pm"), ("x", "y", "z"), ()]
    return page(f"Index of {path}", *(f"{name}/" for name in names[path.count("/") - 1]))


def blog_host(path, query, url):
    """Each blog is found through the one before it. Every fourth has only the words that it came with."""
    number = int(re.sub(r"\D", "", urlsplit(url).hostname) or 0)
    text = prose((number, path)) if number % 4 else "Welcome to your new blog"
    return page(text, "/post", "http://a.test/", *[f"http://blog{number + 1}.a.test/"] * (number < 799))


def departments_without_text(path, query, url):
    number = int(path[2:] or 0)
    numbers = [n for n in (3 * number + 1, 3 * number + 2, 3 * number + 3, number // 2) if 0 < n < 1500]
    return page("", *(f"http://d{n % 20}.a.test/p{n}" for n in numbers))


def mirror_host(path, query, url):
    number = int(query.get("page", 0))
    return page(prose(number), "http://a.test/", "http://www2.a.test/", *[f"/?page={number + 1}"] * (number < 299))
