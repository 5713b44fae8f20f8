"""Measure the kids spider's judge on web pages: which formula holds up, what is discarded, and what it costs.

    python -m benchmarks.kids_pages FOLDER [PAGES...]

FOLDER is as for tools/fit_grade.py, with offensive.jsonl.gz too. Each of PAGES is a folder of real HTML files: their
markup lends its menus and footers to the rated texts, and the judge is timed on them.
"""

import argparse
import html
import random
import time
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from crawlproj.parsing.html import Document
from crawlproj.reading.judge import ReadingJudge, all_words
from tools.fit_grade import load

MENU = "Home|About us|Reading lists|Teachers|Assessment|Shop|Professional development|Contact|Privacy policy".split("|")
FOOTER = "Material may not be redistributed without prior written authorisation from the publisher."
BLURB = "Subscribe to our quarterly newsletter for announcements, promotional offers and educational resources."
LAYOUTS = [
    '<div class="has-sidebar"><div>{text}</div><div class="sidebar"><p>{blurb}</p>{menu}</div></div><footer>{footer}',
    "<table><tr><td>{menu}<p>{blurb}</td><td><font>{broken}</font></td></tr></table><center>{menu}{footer}</center>",
    "<div>{menu}</div><div><div>{text}</div></div><div>{menu}<p>{blurb}</p></div><div>{footer}</div>",
    "<header>{menu}<section>{text}</section><aside>{blurb}</aside>",
]
# Where the content of the Python, Django, PostgreSQL, Apache and Git manuals stands.
CONTENT = "div.body, #yui-main, div.sect1, div.refentry, #page-content, #content"


def document(markup):
    return Document("http://pages.test/", markup if isinstance(markup, bytes) else markup.encode())


def paragraphs(text):
    return "".join(f"<p>{html.escape(line)}</p>" for line in text.splitlines())


def made_page(text, rng):
    menu = "<ul>" + "".join(f'<li><a href="/{n}">{rng.choice(MENU)}</a>' for n in range(rng.randrange(5, 40))) + "</ul>"
    broken = "<br>".join(map(html.escape, text.splitlines()))
    return rng.choice(LAYOUTS).format(text=paragraphs(text), broken=broken, menu=menu, blurb=BLURB, footer=FOOTER)


def frames(files):
    """Return real pages with their content taken out, as the markup before and after it."""
    found = []
    for file in files:
        tree = document(file.read_bytes()).tree
        if node := tree.css_first(CONTENT):
            node.inner_html = "@content@"
            found.append(tree.html.split("@content@"))
    return found


def formulas(judge, folder, real_frames):
    rng = random.Random(0)
    print("Rank correlation with the labels: Dale-Chall, Harris-Jacobson, Fry, grade; then the share graded")
    for name in ("clear", "mcguffey", "onestop"):
        samples = load(folder, name)
        samples = rng.sample(samples, min(len(samples), 800))
        texts = [sample["text"] for sample in samples]
        pages = {"made": [document(made_page(text, rng)) for text in texts]}
        if real_frames:
            pages["real"] = [document(paragraphs(text).join(rng.choice(real_frames))) for text in texts]
        ways = {"clean text": map(judge.rate, texts)}
        for kind, documents in pages.items():
            ways[f"{kind} layouts, main text"] = map(judge.judge, documents)
            ways[f"{kind} layouts, all text"] = (judge.rate(" ".join(all_words(d).split())) for d in documents)
        for way, judgements in ways.items():
            pairs = zip(judgements, samples, strict=True)
            rows = np.array([(*j.scores, j.grade, sample["label"]) for j, sample in pairs if j.scores])
            figures = "".join(f"{value:6.2f}" for value in spearmanr(rows)[0][-1, :-1])
            print(f"  {name:10}{way:26}{figures}{len(rows) / len(samples):7.0%}")


def offence(judge, folder):
    def discarded(texts):
        return f"{np.mean([judge.judge(document(paragraphs(text))).verdict == 'offensive' for text in texts]):.1%}"

    rng, lines = random.Random(0), [sample["text"] for sample in load(folder, "offensive")]
    innocent = [sample["text"] for sample in load(folder, "innocent")]
    planted = [f"{rng.choice(innocent)}\n{line}" for line in lines]
    print("Discarded as offensive")
    print(f"  with one offensive line: first half {discarded(planted[: len(lines) // 2])},", end=" ")
    print(f"second half {discarded(planted[len(lines) // 2 :])}")
    for name in ("innocent", "clear", "mcguffey", "onestop"):
        print(f"  {name}: {discarded(sample['text'] for sample in load(folder, name))}")


def cost(judge, name, markups):
    """Time the judge on pages that are already parsed, as they are in a crawl."""
    seconds, verdicts = [], Counter()
    for markup in markups:
        page = document(markup)
        assert page.tree
        began = time.process_time()
        verdicts[str(judge.judge(page).verdict)] += 1
        seconds.append(time.process_time() - began)
    print(f"{name}: median {np.median(list(map(len, markups))) / 1000:.0f} kB, {dict(verdicts)}")
    print(f"  ms of CPU a page: median {1000 * np.median(seconds):.1f}, mean {1000 * np.mean(seconds):.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("pages", type=Path, nargs="*")
    parser.add_argument("--only", choices=["cost", "formulas", "offence"])
    options = parser.parse_args()
    judge, rng, real_frames = ReadingJudge(), random.Random(0), []
    judge.rate("The cat sat on the mat. " * 5)  # loads the word lists
    if options.only in (None, "cost"):
        cost(judge, "stories", [made_page(sample["text"], rng) for sample in load(options.folder, "innocent")])
    for folder in options.pages:
        files = sorted(file for file in folder.rglob("*.htm*") if file.is_file())
        files = rng.sample(files, min(len(files), 1000))
        if options.only in (None, "cost"):
            cost(judge, folder.name, [file.read_bytes() for file in files])
        real_frames += frames(files[:200])
    if options.only in (None, "formulas"):
        formulas(judge, options.folder, real_frames)
    if options.only in (None, "offence"):
        offence(judge, options.folder)


if __name__ == "__main__":
    main()
