"""How URLs and links are written in the tables: hashed ids, and the bits of a link's mark: its tag and flags."""

from xxhash import xxh3_64_intdigest

# The numbers of store.tags.
TAGS = ("a", "area", "link", "frame", "iframe", "redirect", "refresh", "img", "video", "audio", "source", "request")
TAG_NUMBERS = {tag: number for number, tag in enumerate(TAGS)}
TAG_BITS, NOFOLLOW, FOLLOWED, ASSET = 31, 32, 64, 128
EDGE_LIST = "edge list"  # in place of a spider's name, for a graph that was loaded from an edge list
NAMED = "named in an edge list"  # the outcome of its nodes
ARCHIVES = "archives"  # in place of a spider's name, for a crawl that was loaded from archives
NOT_ARCHIVED = "not archived"  # the outcome of a URL that its pages link to, but that no archive holds


def row_id(crawl_id: int, name: str) -> int:
    """Return the id of a URL or site in a crawl, as a signed 64-bit number.

    The crawl is hashed with the name: as the hash's seed, it would give short names of different crawls one id.
    """
    return xxh3_64_intdigest(f"{crawl_id} {name}".encode()) - 0x8000_0000_0000_0000


def storable(text: str | None) -> str | None:
    """Return the text without what PostgreSQL refuses: NUL and unpaired surrogates."""
    return text and text.encode(errors="replace").decode().replace("\0", "\ufffd")
