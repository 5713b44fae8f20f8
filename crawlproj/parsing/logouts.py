"""Recognises a link that would end a session, by its URL or its words. In doubt it says yes."""

import re
from urllib.parse import unquote_plus

_WORDS = re.compile(
    r"(?<!b)(?<!cata)(?<!dia)logo(?:ut|ff(?!i))|(?<!de)signo(?:ut|ff(?!i))|(?<![a-z])(?:"
    r"(?:log|sign)[\W_]?(?:me\W)?o(?:ut|ff)|slo|deauth|(?:end|close|destroy|kill|terminate)[\W_]?session"
    r"|sessions?[\W_]?(?:end|close|destroy|kill|terminate|delete)"
    r"|abmeld(?:en|ung)|ausloggen|d[ée]connex?ion|d[ée]connecter|cerrar[\W_]?sesi[oó]n|desconectar|salir|sair|esci"
    r"|disconnetti|uitloggen|afmelden|logga[\W_]?ut|logg[\W_]?ut|log[\W_]?ud|kirjaudu[\W_]?ulos|wyloguj|выйти|выход"
    r")(?![a-z])|ログアウト|サインアウト|退出|登出|注销|로그아웃"
)
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
LONGEST_LABEL = 60  # characters; longer text tells of logging out, and is no button


def url_logs_out(url: str) -> bool:
    text = unquote_plus(url)
    return bool(_WORDS.search(text.lower()) or _WORDS.search(_CAMEL.sub(" ", text).lower()))


def label_logs_out(anchor: str) -> bool:
    return len(anchor) <= LONGEST_LABEL and bool(_WORDS.search(anchor.lower()))
