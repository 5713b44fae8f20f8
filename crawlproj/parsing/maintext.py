"""A page's main text: what is left without menus, sidebars and footers."""

from crawlproj.parsing.html import Document


def main_text(document: Document) -> str:
    """Return the main text, a paragraph a line."""
    from resiliparse.extract.html2text import extract_plain_text

    text: str = extract_plain_text(document.markup, main_content=True, list_bullets=False, alt_texts=False)
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))
