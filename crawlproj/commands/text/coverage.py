"""What a crawl could not see, for the terminal."""

from itertools import islice

from crawlproj.analysis.coverage import Gap
from crawlproj.runtime.terminal import printable


def not_seen(gaps: list[Gap], most_examples: int) -> list[str]:
    lines = ["Not seen:"] if gaps else []
    for gap in gaps:
        lines.append(f"  {gap.what}: {gap.cure}.")
        examples = [f"    {name}: {why}" for name, why in islice(gap.examples.items(), most_examples)]
        lines += examples + [f"    and {gap.count - len(examples):,} more"] * (0 < len(examples) < gap.count)
    return list(map(printable, lines))
