"""A web whose true graph is known."""

import random
from collections import deque

from tests.support.web import html, moved


class RandomWeb:
    """Several sites that link at random, with redirects and dead ends, and the graph that a crawl should find."""

    def __init__(self, web, seed, size=120, wait=0.0):
        chance = random.Random(seed)
        self.sites = [web.site(f"s{number}.uni.test") for number in range(4)]
        places = [(self.sites[0], "/"), *((chance.choice(self.sites), f"/p{number}") for number in range(size))]
        urls = [site.url(path) for site, path in places]
        self.seed, self.links, self.statuses = urls[0], {}, {}
        for number, ((site, path), url) in enumerate(zip(places, urls, strict=True)):
            status = 200 if number < size // 3 else chance.choices([200, 302, 404], [8, 1, 1])[0]
            others = [other for other in urls if other != url]
            targets = {200: [*chance.sample(others, 2), *urls[3 * number + 1 : 3 * number + 4]], 404: []}
            self.links[url], self.statuses[url] = set(targets.get(status, [chance.choice(others)])), status
            answer = html(*self.links[url], status=status) if status != 302 else moved(*self.links[url])
            answer.wait = wait * chance.random() * (site is self.sites[1])
            site.routes[path] = answer

    def depths(self, limit=99):
        depths, queue = {self.seed: 0}, deque([self.seed])
        while queue:
            source = queue.popleft()
            depth = depths[source] + (self.statuses[source] != 302)
            for target in self.links[source]:
                if depth < depths.get(target, limit + 1):
                    depths[target] = depth
                    queue.append(target)
        return depths

    def check(self, product, limit=99):
        depths = self.depths(limit)
        pages = {url: (page.status, page.depth) for url, page in product.pages().items()}
        assert pages == {url: (self.statuses[url], depth) for url, depth in depths.items()}
        assert set(product.links()) == {(source, target) for source in depths for target in self.links[source]}
