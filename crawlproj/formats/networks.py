"""GraphML and GEXF, with each node's ranks, community, position and fields, as Gephi, igraph and NetworkX read them."""

import colorsys
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any
from xml.sax.saxutils import escape

from crawlproj.store.queries.tables import Table

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_ENTITIES = {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}
_TYPES = {"text": "string", "int": "long", "float": "double", "bool": "boolean"}
_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


@dataclass(frozen=True)
class Network:
    nodes: Table  # with the columns node, label, x, y and community; all but the first become attributes
    edges: Table  # source, target and weight, by node
    directed: bool

    @property
    def attributes(self) -> dict[str, str]:
        return {name: _TYPES[kind] for name, kind in self.nodes.columns.items() if name != "node"}

    @property
    def direction(self) -> str:
        return "directed" if self.directed else "undirected"

    def node_rows(self) -> Iterator[dict[str, Any]]:
        """Yield each node's values, escaped, less those that are null."""
        for rows in self.nodes.batches():
            for row in rows:
                values = zip(self.nodes.columns, row, strict=True)
                yield {name: _as_xml(value) for name, value in values if value is not None}

    def write_edges(self, file: IO[bytes], template: str) -> int:
        """The template takes an edge's number, source, target and weight."""
        written = 0
        for rows in self.edges.batches():
            file.write("".join(template.format(n, *row) for n, row in enumerate(rows, written)).encode())
            written += len(rows)
        return written


def _as_xml(value: Any) -> Any:
    if isinstance(value, str):
        return escape(_NOT_XML.sub("\ufffd", value), _ENTITIES)
    return str(value).lower() if isinstance(value, bool) else value


def write_graphml(network: Network, file: IO[bytes]) -> int:
    ids = {name: f"d{number}" for number, name in enumerate(network.attributes)}  # a field's name may be no valid id
    keys = [(ids[name], "node", name, kind) for name, kind in network.attributes.items()]
    keys.append(("weight", "edge", "weight", "double"))
    head = "".join('<key id="{}" for="{}" attr.name="{}" attr.type="{}"/>\n'.format(*key) for key in keys)
    root = '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    file.write(f'{_DECLARATION}{root}{head}<graph edgedefault="{network.direction}">\n'.encode())
    for values in network.node_rows():
        node = values.pop("node")
        data = "".join(f'<data key="{ids[name]}">{value}</data>' for name, value in values.items())
        file.write(f'<node id="{node}">{data}</node>\n'.encode())
    written = network.write_edges(file, '<edge source="{1}" target="{2}"><data key="weight">{3}</data></edge>\n')
    file.write(b"</graph>\n</graphml>\n")
    return written


def write_gexf(network: Network, file: IO[bytes]) -> int:
    kinds = {name: kind for name, kind in network.attributes.items() if name not in ("label", "x", "y")}
    head = "".join(f'<attribute id="{name}" title="{name}" type="{kind}"/>\n' for name, kind in kinds.items())
    file.write(
        f'{_DECLARATION}<gexf xmlns="http://www.gexf.net/1.2draft" xmlns:viz="http://www.gexf.net/1.2draft/viz"'
        f' version="1.2">\n<graph defaultedgetype="{network.direction}" mode="static">\n'
        f'<attributes class="node" mode="static">\n{head}</attributes>\n<nodes>\n'.encode()
    )
    for values in network.node_rows():
        data = "".join(f'<attvalue for="{name}" value="{value}"/>' for name, value in values.items() if name in kinds)
        look = f'{_colour(values.get("community"))}<viz:position x="{values["x"]}" y="{values["y"]}" z="0"/>'
        file.write(
            f'<node id="{values["node"]}" label="{values["label"]}"><attvalues>{data}</attvalues>'
            f"{look}</node>\n".encode()
        )
    file.write(b"</nodes>\n<edges>\n")
    written = network.write_edges(file, '<edge id="{0}" source="{1}" target="{2}" weight="{3}"/>\n')
    file.write(b"</edges>\n</graph>\n</gexf>\n")
    return written


def _colour(community: int | None) -> str:
    """Steps of the golden ratio keep the hues of the largest communities far apart."""
    shares = (0.7, 0.7, 0.7) if community is None else colorsys.hsv_to_rgb((0.6 + 0.618 * community) % 1, 0.65, 0.85)
    return '<viz:color r="{}" g="{}" b="{}"/>'.format(*(round(255 * share) for share in shares))


NETWORK_WRITERS: dict[str, Callable[[Network, IO[bytes]], int]] = {".graphml": write_graphml, ".gexf": write_gexf}
