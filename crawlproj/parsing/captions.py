"""The caption of an image, a sound or a video."""

from selectolax.lexbor import LexborNode

# HTML's own markup, then that of DocBook and Sphinx, Asciidoctor, WordPress and MediaWiki.
_FIGURE_CLASSES = frozenset({"figure", "mediaobject", "imageblock", "wp-caption", "thumbinner", "gallerybox"})
_CAPTIONS = "figcaption, .caption, .title, .wp-caption-text, .thumbcaption, .gallerytext"
CAPTION_LIMIT = 500
FARTHEST_FIGURE = 9  # elements up; DocBook puts a table round an image


class Captions:
    """Reads each figure of a page once."""

    def __init__(self) -> None:
        self._of_figures: dict[int, str] = {}

    def of(self, node: LexborNode) -> str:
        for _ in range(FARTHEST_FIGURE):
            if (parent := node.parent) is None or not parent.is_element_node:
                break
            node = parent
            if node.tag == "figure" or _FIGURE_CLASSES.intersection((node.attributes.get("class") or "").split()):
                if node.mem_id not in self._of_figures:
                    caption = node.css_first(_CAPTIONS)
                    self._of_figures[node.mem_id] = caption.text_lexbor() if caption else ""
                if text := self._of_figures[node.mem_id]:
                    return text
        return ""


def joined_caption(anchor: str, *texts: str | None) -> str | None:
    """Join the texts that say more than the anchor and each other."""
    caption = ""
    for text in texts:
        if text and text not in anchor and text not in caption:
            caption = f"{caption} · {text}" if caption else text
    return caption[:CAPTION_LIMIT] or None
