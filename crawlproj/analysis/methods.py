"""How a crawl was rendered, its graph cut and its degrees fitted, in words for both the terminal and the report."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from crawlproj.items import RenderReason
from crawlproj.runtime.terminal import count

Summary = Mapping[str, Any]
WHY_RENDERED = {  # of a site
    RenderReason.SHELL: "empty shells",
    RenderReason.ROUTES: "hash routes",
    RenderReason.ADDS: "scripts add links or text",
    RenderReason.ALWAYS: "RENDER is always",
    RenderReason.SAMPLE: "samples, to which scripts added nothing",
}


def node_noun(summary: Summary) -> str:
    level: str = summary["level"]
    return "node" if summary["edge_list"] and level == "page" else level


def describe_cut(summary: Summary) -> list[str]:
    return _sentences(summary, _nodes, _copies, _filters, _links, _menus, _groups)


def describe_choices(summary: Summary) -> list[str]:
    """Say only how the user's options made the graph differ from the default one."""
    return _sentences(summary, *[_nodes] * summary["options"]["raw"], _filters, _links, _groups)


def _sentences(summary: Summary, *parts: Callable[[Summary, Summary, Summary], Iterator[str]]) -> list[str]:
    return [sentence for part in parts for sentence in part(summary, summary["cut"], summary["options"])]


def describe_missing(summary: Summary) -> str | None:
    """Say what the stored pages lack, and how to get it."""
    if not (pages := summary["cut"]["pages_without_regions"]):
        return None
    cure = (
        "Loading their WARC or ARC files under a new name"
        if summary["archives"]
        else "A new visit (crawl again with -s REVISIT_DAYS=0)"
    )
    return (
        f"The regions of links were not stored for {count(pages, 'page')}, so a link that most pages of a site hold "
        f"was taken for a menu's. {cure} would add regions, canonical URLs, soft 404s, languages and dates."
    )


def _listed(*amounts: tuple[int, str, str]) -> str:
    """Each is a number, a noun and what follows it. Those of 0 are passed over."""
    words = [f"{count(number, noun)} {rest}".strip() for number, noun, rest in amounts if number]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _nodes(summary: Summary, cut: Summary, options: Summary) -> Iterator[str]:
    if summary["edge_list"]:
        yield "Every label is a node."
        return
    if options["raw"]:
        yield "This is the raw graph: each fetched URL is a node, errors and copies included."
    else:
        yield "A node is a page that a reader can see, and a link one that they can follow."
    if left_out := _listed(
        (cut["errors"], "error", ""),
        (cut["soft_404s"], "soft 404", ""),
        (cut["walls"], "page", "behind a login or a bot check"),
        (cut["files"], "file", "such as style sheets" if options["raw"] else "not meant for readers"),
        (cut["hidden_links"], "link", "that no reader can click"),
    ):
        yield f"That leaves out {left_out}."
    if cut["redirects"]:
        yield f"A link to a redirect counts as a link to its end ({count(cut['redirects'], 'redirect')})."


def _copies(_: Summary, cut: Summary, __: Summary) -> Iterator[str]:
    if merged := _listed(
        (cut["canonical_copies"], "page", "by rel=canonical"),
        (cut["twin_copies"], "page", "with the same content under http and https, www. or index.html"),
    ):
        yield f"Copies were merged with their originals: {merged}."
    if cut["disbelieved_canonicals"]:
        pages = count(cut["disbelieved_canonicals"], "page")
        yield f"The canonical URL of {pages} was not believed, since it names other content or another host."
    if cut["twin_hosts"]:
        yield f"For {count(cut['twin_hosts'], 'host')}, the names with and without www. count as one."


def _filters(summary: Summary, cut: Summary, options: Summary) -> Iterator[str]:
    tests = {"include": "URL matches", "exclude": "URL does not match", "type": "type is"}
    conditions = [f"{words} {' or '.join(options[name])}" for name, words in tests.items() if options[name]]
    if conditions := conditions + options["where"]:
        noun = "label" if summary["edge_list"] else "page"
        yield f"Filters ({'; '.join(conditions)}) left out {count(cut['filtered'], noun)}."
    if options["outside"]:
        urls, hosts = count(cut["outside"], "URL"), count(cut["outside_hosts"], "host")
        yield f"The graph also has what these pages cite outside the crawl: {urls} on {hosts}."


def _links(summary: Summary, cut: Summary, options: Summary) -> Iterator[str]:
    if options["region"]:
        regions = " or ".join(options["region"])
        yield f"Only links in the region {regions} count, which leaves out {cut['region_links']:,}."
    if options["skip_nofollow"]:
        yield f"Links marked nofollow do not count, which leaves out {cut['nofollow_links']:,}."


def _menus(_: Summary, cut: Summary, __: Summary) -> Iterator[str]:
    if cut["menu_links"]:
        links = count(cut["menu_links"], "link")
        yield f"Co-citation and the ranks by main text leave out {links} in menus, headers, footers and sidebars."


def _groups(summary: Summary, cut: Summary, options: Summary) -> Iterator[str]:
    pages, rest = count(summary["pages"], "label" if summary["edge_list"] else "page"), cut["ungrouped"]
    if options["groups"]:
        unlisted = f"; {rest:,} with none went by host" * bool(rest)
        yield f"The {pages} were grouped by the longest prefix in {Path(options['groups']).name}{unlisted}."
    elif field := options["by_field"]:
        yield f"The {pages} were grouped by the field {field}{f'; {rest:,} with none form one group' * bool(rest)}."
    elif options["by"] == "folder":
        folders = "folder" if (options["folders"] or 1) == 1 else f"{options['folders']} folders"
        yield f"The {pages} were grouped by host and the first {folders} of the path."
    elif options["by"] != "page":
        yield f"The {pages} were grouped by {options['by']}."
    if summary["weights"]:
        weight = (
            "its weight in the edge list"
            if summary["weights"] == "listed"
            else "the number of links that it stands for"
        )
        yield f"In PageRank, HITS and the communities, a link counts by {weight}."


def describe_fit(fit: Summary) -> list[str]:
    """Say first whether a power law is ruled out, and then which fits best."""
    if fit["alpha"] is None:
        return ["A power law is ruled out: the tail falls too steeply."]
    test = f"goodness of fit {_p_value(fit['goodness_of_fit'], 1 / fit['samples'])}"
    verdict = {
        "ruled out": f"A power law is ruled out ({test}).",
        "plausible": f"A power law is plausible ({test}).",
        "too short": f"The tail spans less than a factor of ten, too little to show a power law ({test}).",
    }[fit["verdict"]]
    digits = 3 if fit["alpha_error"] < 0.005 else 2
    exponent = f"{fit['alpha']:.{digits}f} ± {fit['alpha_error']:.{digits}f}"
    rival = {"neither": "about as well", "power law": "worse", "log-normal": "better"}[fit["favoured"]]
    return [
        verdict,
        f"The best one has the exponent {exponent}, from {fit['xmin']:,} up ({count(fit['tail'], 'node')}).",
        f"A log-normal fits {rival} ({_p_value(fit['p_value'], 0.001)}).",
    ]


def _p_value(value: float, least: float) -> str:
    return f"p < {least:.1g}" if value < least else f"p = {value:.2g}"
