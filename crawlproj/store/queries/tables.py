"""The tables that users can export, and two ways to stream one."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol

from crawlproj.errors import UserError
from crawlproj.store.crawls import Crawl
from crawlproj.store.database import Database
from crawlproj.store.fields import field_columns

TYPES = {16: "bool", 20: "int", 21: "int", 23: "int", 700: "float", 701: "float", 1184: "time"}  # by type oid
RESULTS = (  # the tables that an analysis writes
    "ranks",
    "edges",
    "cocitations",
    "communities",
    "keywords",
    "hosts",
    "host_links",
    "broken_links",
    "distributions",
    "influence",
    "copies",
    "years",
)
VIEWS = ("pages", "links", "urls", "media", "texts", *RESULTS)
ORDERS = {"ranks": "node", "communities": "community", "years": "community nulls first, year"}
NETWORKS = {"links": "edges", "edges": "edges", "ranks": "edges", "cocitations": "cocitations"}
AS_OF = ("pages", "links")
_KEYS = ("crawl", "analysis")  # columns of the views that no export has
_NETWORK_NAMES = ("id", "name", "size", "color", "r", "g", "b", "z", "viz")  # Gephi, igraph or NetworkX use these
# The `links` view, without the condition that speeds up look-ups by target but slows a full read.
ALL_LINKS = """
    select s.url as source, t.url as target, coalesce(k.anchor, '') as anchor, g.tag, k.mark & 32 <> 0 as nofollow,
        nullif(k.rel, '') as rel, r.region
    from store.links l
    join store.urls s on s.id = l.id
    cross join unnest(l.targets, l.marks, string_to_array(l.anchors, E'\\n'), string_to_array(l.rels, E'\\n'))
        k (target, mark, anchor, rel)
    join store.urls t on t.id = k.target
    join store.tags g on g.number = k.mark & 31
    left join store.regions r on r.number = k.mark >> 8 & 7
    where l.crawl_id = %(id)s"""


class Sink(Protocol):
    def write(self, data: bytes, /) -> object: ...


@dataclass(frozen=True)
class Table:
    """A query's result, to be read in pieces."""

    database: Database
    query: str
    columns: dict[str, str]  # name to "text", "int", "float", "bool" or "time"

    def write_delimited(self, sink: Sink, delimiter: str) -> int:
        """Write CSV with a header. A cell that a spreadsheet would run as a formula gets an apostrophe before it."""
        cells = {
            "text": """case when ascii("{0}") in (9, 13, 43, 45, 61, 64) then '''' || "{0}" else "{0}" end""",
            "bool": '"{0}"::text',
            "time": """to_json("{0}") #>> '{{}}'""",
        }
        select = ", ".join((cells.get(kind, '"{0}"') + ' as "{0}"').format(name) for name, kind in self.columns.items())
        return self._copy(sink, select, f"header, delimiter '{delimiter}'")

    def write_json_lines(self, sink: Sink) -> int:
        # JSON text never holds these two control characters, so nothing is quoted.
        return self._copy(sink, "row_to_json(t)", r"quote E'\x01', delimiter E'\x02'")

    def arrow_schema(self) -> Any:
        import pyarrow as pa

        types = {"text": pa.string(), "int": pa.int64(), "float": pa.float64(), "bool": pa.bool_()}
        types["time"] = pa.timestamp("us", "UTC")
        return pa.schema({name: types[kind] for name, kind in self.columns.items()})

    def batches(self, size: int = 50_000) -> Iterator[list[tuple[Any, ...]]]:
        with self.database.transaction(), self.database.connection.cursor() as cursor:
            cursor.execute(f"set local cursor_tuple_fraction = 1; declare export no scroll cursor for {self.query}")
            while True:
                cursor.execute(f"fetch {size} from export")
                if not (rows := cursor.fetchall()):
                    return
                yield rows

    def _copy(self, sink: Sink, select: str, options: str) -> int:
        with self.database.connection.cursor() as cursor:
            cursor.copy_expert(f"copy (select {select} from ({self.query}) t) to stdout (format csv, {options})", sink)
            return cursor.rowcount


def open_table(database: Database, crawl: Crawl, name: str, as_of: datetime | None = None, analysis: str = "") -> Table:
    if name not in VIEWS:
        raise UserError(f"There is no table named {name!r}: choose one of {', '.join(VIEWS)}.")
    if as_of and name not in AS_OF:
        raise UserError(f"The table {name} has no history: --as-of is for {' and '.join(AS_OF)}.")
    if as_of:
        query = f"select * from {name}_as_of(%(name)s, %(as_of)s)"
    elif name in RESULTS:
        query = f"select * from named.{name} where crawl = %(name)s and analysis = %(analysis)s"
    else:
        query = ALL_LINKS if name == "links" else f"select * from {name} where crawl = %(name)s"
    order = f" order by {ORDERS[name]}" if name in ORDERS else ""
    return _table_of(
        database, query + order, {"id": crawl.id, "name": crawl.name, "as_of": as_of, "analysis": analysis}
    )


def with_field_columns(table: Table, crawl: Crawl, reserved: Collection[str] = ()) -> Table:
    """Return the table with a column for each field in place of `fields`, which stays only if some field has none."""
    if "fields" not in table.columns:
        return table
    columns, some_lack_one = field_columns(table.database, crawl.id, {*table.columns, *_KEYS, *reserved})
    select = [f'"{name}"' for name in table.columns if name != "fields"]
    select += [f'{column.sql} as "{column.name}"' for column in columns] + ["fields::text"] * some_lack_one
    return _table_of(table.database, f"select {', '.join(select)} from ({table.query}) t".replace("%", "%%"), {})


def open_network(database: Database, crawl: Crawl, name: str, analysis: str = "") -> tuple[Table, Table]:
    """Return the nodes and the weighted edges of `edges` or `cocitations`. Nodes that are pages have their fields."""
    parameters = {"id": crawl.id, "name": crawl.name, "analysis": analysis}
    are_pages = database.value(
        """select not (summary ->> 'edge_list')::boolean and coalesce(summary ->> 'level', 'page') = 'page'
        from store.analyses where crawl_id = %(id)s and analysis = %(analysis)s""",
        parameters,
    )
    own = ", p.language, to_json(p.published) #>> '{}' as published, p.fields" if are_pages else ""
    nodes = f"""
        select r.url as label, r.*, c.label as community_label {own} from named.ranks r
        left join store.ranks s on (s.crawl_id, s.analysis, s.node) = (%(id)s, r.analysis, r.node)
        left join store.pages p on p.id = s.id
        left join store.communities c on (c.crawl_id, c.analysis, c.community) = (%(id)s, r.analysis, r.community)
        where r.crawl = %(name)s and r.analysis = %(analysis)s
            {"and r.community is not null" if name == "cocitations" else ""} order by r.node"""
    edges = f"""
        select e.node as source, k.target, coalesce(k.weight, k.count, 1) as weight
        from store.{name} e, unnest(e.others, e.counts, {"e.weights" if name == "edges" else "null::float8[]"})
            k (target, count, weight)
        where e.crawl_id = %(id)s and e.analysis = %(analysis)s order by e.node"""
    with_fields = with_field_columns(_table_of(database, nodes, parameters), crawl, _NETWORK_NAMES)
    return with_fields, _table_of(database, edges, parameters)


def _table_of(database: Database, query: str, parameters: dict[str, Any]) -> Table:
    with database.connection.cursor() as cursor:
        query = cursor.mogrify(query, parameters).decode()
        cursor.execute(f"select * from ({query}) t limit 0")
        columns = {c.name: TYPES.get(c.type_code, "text") for c in cursor.description or () if c.name not in _KEYS}
    names = ", ".join(f'"{column}"' for column in columns)
    return Table(database, f"select {names} from ({query}) t", columns)
