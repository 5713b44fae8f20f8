"""Why scripts were run or were not, in words."""

from crawlproj.analysis.methods import WHY_RENDERED
from crawlproj.items import RenderReason
from crawlproj.runtime.terminal import count, table
from crawlproj.store.queries.explain import UrlRecord
from crawlproj.store.queries.status import LATEST_RENDERED, ScriptedSite

OF_A_PAGE = {
    RenderReason.SHELL: "its HTML is an empty shell",
    RenderReason.ROUTES: "its site uses hash routes",
    RenderReason.ADDS: "they add links or text",
    RenderReason.ALWAYS: "RENDER is always",
    RenderReason.SAMPLE: "it was a sample, to which they added nothing",
    RenderReason.UNNEEDED: "they added nothing to samples like it",
}


def rendering_of_page(record: UrlRecord) -> list[str]:
    if record.render_reason is None:
        return []
    why, problem = OF_A_PAGE[RenderReason(record.render_reason)], record.render_problem
    if record.rendered:
        return [f"Its scripts were run: {why}.", *([f"But {problem}."] if problem else [])]
    return [
        f"It is stored without what its scripts add: {problem}." if problem else f"Its scripts were not run: {why}."
    ]


def rendering_of_sites(sites: list[ScriptedSite]) -> list[str]:
    if not sites:
        return []
    rows = [(site.origin, count(site.rendered, "page"), WHY_RENDERED[RenderReason(site.reason)]) for site in sites]
    more = f"\n  and {sites[0].total - len(sites):,} more" * (sites[0].total > len(sites))
    latest = f", of the latest {LATEST_RENDERED:,}" * (sites[0].counted == LATEST_RENDERED)
    return [f"Pages rendered in a browser{latest}\n{table(rows, '  ')}{more}"]
