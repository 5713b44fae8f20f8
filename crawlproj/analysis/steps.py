"""How the counts of `status` become those of the graph. The first step plus those between is the last."""

from typing import NamedTuple

from crawlproj.analysis.methods import Summary, node_noun


class Step(NamedTuple):
    what: str
    number: int


def page_steps(summary: Summary) -> list[Step]:
    cut = summary["cut"]
    changes = {
        "Errors": -cut["errors"],
        "Soft 404s": -cut["soft_404s"],
        "Logins, refusals and bot checks": -cut["walls"],
        "Redirects": -cut["redirects"],
        "Files not meant for readers": -cut["files"],
        "Only checked, not read": -cut["checked"],
        "Copies, merged with their originals": -cut["canonical_copies"] - cut["twin_copies"],
        "Left out by filters": -cut["filtered"],
        "Cited outside the crawl": cut["outside"],
        "Merged by grouping": summary["nodes"] - summary["pages"] - cut["outside"],
    }
    last = Step(f"{node_noun(summary).title()}s in the graph", summary["nodes"])
    return _steps(Step("Fetched", summary["crawled"]["pages"]), changes, last)


def link_steps(summary: Summary) -> list[Step]:
    cut = summary["cut"]
    changes = {
        "To URLs that were not fetched, or were left out": -cut["target_links"],
        "From redirects, and URLs that were left out": -cut["source_links"],
        "From a page to itself": -cut["self_links"],
        "That no reader can click": -cut["hidden_links"],
        "In other regions": -cut["region_links"],
        "Marked nofollow": -cut["nofollow_links"],
        "Repeated through copies and redirects": -cut["repeated_links"],
        "Within a group, or merged by grouping": -cut["grouped_links"],
    }
    return _steps(Step("Recorded", summary["crawled"]["links"]), changes, Step("Links in the graph", summary["edges"]))


def _steps(first: Step, changes: dict[str, int], last: Step) -> list[Step]:
    return [first, *(Step(what, number) for what, number in changes.items() if number), last]
