"""Short texts on two topics, and a web in which only a made-up word near a link tells what lies behind it."""

import random

from tests.support.web import Answer

BIRDS = [
    "The heron is a wading bird of marsh habitat. These birds nest in trees, lay blue eggs and have grey feathers.",
    "Sparrows are small birds that eat seeds. They build a nest in a hedge, and their chicks hatch from speckled eggs.",
    "The eagle is a bird of prey with broad wings and brown feathers. Its habitat is hills, where it nests on cliffs.",
    "Owls are birds of woodland habitat. They nest in hollow trees, lay white eggs, and have soft feathers and wings.",
    "Swallows are birds that migrate each year. A pair builds its nest of mud, and feeds chicks when the eggs hatch.",
]
TRAINS = [
    "The steam locomotive hauled express trains between the two stations until the railway line was closed.",
    "Tickets for the night train are sold at the station, and the timetable lists each platform.",
]
FILLERS = ["one", "two", "see", "also", "more", "next", "item", "page", "list", "note", "part", "step"]


def cue_web(size):
    """Return each page's links, with the words before each, and the pages that are about birds."""
    rng, paths = random.Random(1), [f"p{n}" for n in range(size)]
    wanted = set(rng.sample(paths[1:], size // 6))

    def cue(path):
        return f"{rng.choice(FILLERS)} {'zork' if path in wanted and rng.random() < 0.9 else rng.choice(FILLERS)}"

    return {path: [(to, cue(to)) for to in rng.sample(paths, 12) if to != path] for path in paths}, wanted


def article(text, *links):
    """`links` are pairs of an href and the words before it."""
    items = "".join(f'<li>{before} <a href="{href}">here</a>{" ." * 60}</li>' for href, before in links)
    return Answer(f"<!doctype html><body><p>{text}</p><nav><ul>{items}</ul></nav>")


def cue_site(web, size):
    links, wanted = cue_web(size)
    routes = {f"/{path}": article(BIRDS[3] if path in wanted else TRAINS[0], *links[path]) for path in links}
    return web.site(routes=routes), {f"/{path}" for path in wanted}
