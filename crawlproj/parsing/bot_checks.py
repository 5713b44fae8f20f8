"""Recognises the pages that a site shows in place of its own to ask whether the visitor is a robot."""

import re

from crawlproj.parsing.pages import Headers

LARGEST = 32_768  # bytes of a check that is served with success; one with an error status may be any size
_BY_HEADER = {
    b"cf-mitigated": "Cloudflare",
    b"x-amzn-waf-action": "AWS WAF",
    b"x-vercel-mitigated": "Vercel",
    b"sg-captcha": "SiteGround",
}
# Each has a string that is quick to look for, and the markup that tells a check from a page which only mentions it.
_BY_MARKUP = [
    ("Anubis", b"anubis_challenge", rb"""<script[^>]+id=["']?anubis_challenge"""),
    ("Cloudflare", b"_cf_chl_opt", rb"<script[^>]*>[^<]*_cf_chl_opt"),
    ("AWS WAF", b"gokuProps", rb"<script[^>]*>[^<]*window\.gokuProps"),
    ("Imperva", b"_Incapsula_Resource", rb"<iframe[^>]+_Incapsula_Resource"),
    ("Sucuri", b"sucuri_cloudproxy_js", rb"<script[^>]*>[^<]*sucuri_cloudproxy_js"),
]
# These vendors' scripts are on ordinary pages too, so they count only in a refusal.
_IN_A_REFUSAL = {b"captcha-delivery.com": "DataDome", b"px-captcha": "HUMAN", b"ddos-guard/js-challenge": "DDoS-Guard"}
# The scripts of checks that run on ordinary pages.
_SCRIPTS = re.compile(
    r"/cdn-cgi/challenge-platform/|/recaptcha/(?:api|enterprise|releases)|/_Incapsula_Resource|/\.within\.website/"
    r"|^https?://(?:[^/]*\.)?(?:challenges\.cloudflare\.com|hcaptcha\.com|datadome\.co|captcha-delivery\.com"
    r"|awswaf\.com|px-cloud\.net|perimeterx\.net|arkoselabs\.com)[:/]"
)


def is_part_of_bot_check(url: str) -> bool:
    return bool(_SCRIPTS.search(url))


def bot_check(status: int, headers: Headers, body: bytes) -> str | None:
    """Return the error that names the bot check which this response is, if it is one."""
    maker = _maker(status, headers, body)
    return maker and f"a bot check ({maker})"


def _maker(status: int, headers: Headers, body: bytes) -> str | None:
    for name, maker in _BY_HEADER.items():
        if name in headers and headers[name][0].lower() in (b"challenge", b"captcha"):
            return maker
    if b"location" in headers and b"/.within.website/" in headers[b"location"][0]:
        return "Anubis"
    if status >= 400 or len(body) <= LARGEST:
        for maker, hint, markup in _BY_MARKUP:
            if (at := body.find(hint)) >= 0 and re.search(markup, body[max(at - 4096, 0) : at + 512], re.I):
                return maker
    if status in (403, 429):
        return next((maker for hint, maker in _IN_A_REFUSAL.items() if hint in body), None)
    return None
