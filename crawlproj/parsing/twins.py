"""Twin URLs, which usually name one page: they differ in the scheme, in `www.`, or in a file such as index.html.

The patterns mean the same to Python, Arrow and PostgreSQL.
"""

SCHEME_AND_WWW = r"^https?://(?:www\.)?"
INDEX_FILE = r"/(?:(?:index|[Dd]efault)\.(?:s?html?|php|aspx?|jsp|cfm))?$"  # or a final slash
TWIN_PARTS = f"{SCHEME_AND_WWW}|{INDEX_FILE}"  # twins are equal without these
