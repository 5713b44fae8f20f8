"""How URLs and links are written in the tables: hashed ids, and the bits of a link's mark.

A mark takes 16 bits. These tests work alike in SQL and on NumPy arrays:

    it is in the main text       mark & REGION_BITS == REGION_MARKS["main"]
    its region is not known      mark & REGION_BITS == 0
    a reader can follow it       mark & TAG_BITS is one of READER_TAGS
"""

from xxhash import xxh3_64_intdigest

# The numbers of store.tags.
TAGS = (
    *("a", "area", "link", "frame", "iframe", "redirect", "refresh", "img", "video", "audio", "source", "request"),
    *("entry", "embed", "object"),
)
TAG_NUMBERS = {tag: number for number, tag in enumerate(TAGS)}
TAG_BITS, NOFOLLOW, FOLLOWED, ASSET = 31, 32, 64, 128
# What a reader clicks, or is taken to. A `request` is a link that a plain spider chose to follow.
READER_TAGS = tuple(TAG_NUMBERS[tag] for tag in ("a", "area", "frame", "iframe", "redirect", "refresh", "request"))
REGIONS = (None, "main", "nav", "header", "footer", "aside", "head")  # by their numbers in store.regions
REGION_MARKS = {region: number << 8 for number, region in enumerate(REGIONS)}
REGION_BITS = 7 << 8
UNMARKED = 2048  # no markup gave the region, so repetition across the site decides it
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
