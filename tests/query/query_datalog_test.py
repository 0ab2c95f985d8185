"""Usage: query_datalog_test.py MARGAY [EDGES]

Datalog in both syntaxes, against the same relations computed in Python.
"""

import random
import sys
import tempfile
import unittest
from collections import defaultdict
from pathlib import Path

from query_support import start

MARGAY = sys.argv[1]
EDGES = int(sys.argv[2]) if sys.argv[2:] else 20_000
KEPT = tempfile.TemporaryDirectory()
FOLDER = Path(KEPT.name)
Pairs = set[tuple[int, int]]
GRAPH = ".decl edge, path(x: number, y: number)\n.input edge\npath(x, y) :- edge(x, y).\n"
A = ".decl a, b(x: number)\n"
REFUSED = [
    ("dl", A + "a(x) :- b(x), !a(x).", "2:16: the program is not stratified: a depends on"),
    ("dl", A + "a(n) :- n = count : b(_).\nb(x) :- a(x).", "the program is not stratified"),
    ("dl", A + "a(y) :- b(x).", "2:3: y is not bound"),
    ("dl", A + "a(1) :- !b(y).", "2:12: y is not bound"),
    ("dl", A + "a(x) :- c(x).", "2:9: c is not declared"),
    ("dl", A + "a(x) :- b(x, x).", "2:9: b has 1 columns, not 2"),
    ("dl", A + 'a("x").', "2:3: type mismatch: column 1 of a is BIGINT, not VARCHAR"),
    ("dl", A + "a(1)", "2:5: expected '.' before the end of the file"),
    ("dl", A + ".input a", "no file in"),
    ("dl", ".comp C {}", "1:1: the directive .comp is not supported"),
    ("dl", ".type L = [a: number]", "1:11: records and algebraic data types are not supported"),
    ("dl", A + "a(" + "(" * 300, "nested more than 200 deep"),
    ("dl", A + "a(x) :- " + "(b(x); b(x)), " * 20 + "b(x).", "more than 1000 alternatives"),
    ("dl", A + ".output a\na(2).\na(x * x) :- a(x).", "4:5: overflow"),
    ("logic", "p(x) <- q(x).", "1:9: there is no predicate or table q"),
    ("logic", "p(x) <- p(x).", "1:1: the types of p cannot be inferred"),
    ("logic", "p(x) -> x > 0.", "1:9: constraints and entity types are not supported"),
]


def run(text: str, ending: str = "dl") -> str:
    program = FOLDER / f"p.{ending}"
    program.write_bytes(text.encode())
    done = start(MARGAY, FOLDER, str(program))
    return done.stdout if done.returncode == 0 else done.stderr


def lines(*rows: tuple[object, ...]) -> str:
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def graph(count: int) -> Pairs:
    """Clusters of 16 nodes, with cycles; the file repeats some edges."""
    chance, edges = random.Random(count), set[tuple[int, int]]()
    while len(edges) < count:
        first = chance.randrange(count // 24) * 16 - 100
        edges.add((first + chance.randrange(16), first + chance.randrange(16)))
    (FOLDER / "edge.facts").write_text(lines(*edges, *list(edges)[:9]))
    return edges


def closure(edges: Pairs) -> Pairs:
    after = defaultdict(list)
    for x, y in edges:
        after[x].append(y)
    paths, new = set(edges), edges
    while new := {(x, z) for x, y in new for z in after[y]} - paths:
        paths |= new
    return paths


class Datalog(unittest.TestCase):
    def test_transitive_closure(self) -> None:
        expected = lines(*sorted(closure(graph(EDGES))))
        for body in ("path(x, y), edge(y, z)", "path(x, y), path(y, z)"):
            self.assertTrue(run(f"{GRAPH}path(x, z) :- {body}.\n.output path") == expected, body)

    def test_negation_and_aggregates(self) -> None:
        edges = graph(60)
        paths, nodes = closure(edges), {node for edge in edges for node in edge}
        text = """path(x, z) :- path(x, y), edge(y, z).
            .decl node(x: number) node(x) :- edge(x, _); edge(_, x).
            .decl open(x: number, n: number, s: number) .output open .printsize path
            open(x, n, sum y : { edge(x, y), y % 2 != 0 }) :-
                node(x), !path(x, x), n = count : path(x, _).
            .decl least(x: number, y: number) .output least
            least(x, m / 2) :- node(x), m = min y : edge(x, y)."""
        is_open = [
            (x, sum(p == x for p, _ in paths), sum(y for p, y in edges if p == x and y % 2))
            for x in sorted(nodes)
            if (x, x) not in paths
        ]
        least = [
            (x, int(min(y for p, y in edges if p == x) / 2)) for x in sorted({x for x, _ in edges})
        ]
        self.assertEqual(
            run(GRAPH + text),
            f"path\t{len(paths)}\nopen\n{lines(*is_open)}\nleast\n{lines(*least)}",
        )

    def test_symbols_and_mutual_recursion(self) -> None:
        (FOLDER / "kin.txt").write_bytes('Ann,Bo b\r\nBo b,"Cy"\r\n"Cy",Dé\r\n'.encode())
        text = """\ufeff.type Name <: symbol // a comment\r
            .decl parent, odd, even(a: Name, b: Name)
            .input parent(filename="kin.txt", delimiter=",")
            parent("Dé", "Eve"). /* a fact */ odd(a, b) :- parent(a, b).
            even(a, c) :- odd(a, b), parent(b, c). odd(a, c) :- even(a, b), parent(b, c).
            .decl any() any() :- even("Ann", _).
            .decl out(s: symbol) .output out
            out(cat(a, ">", b)) :- even(a, b), any(), strlen(a) < 5."""
        self.assertEqual(run(text), '"Cy">Eve\nAnn>"Cy"\nAnn>Eve\nBo b>Dé\n')

    def test_logiql(self) -> None:
        (FOLDER / "sale.csv").write_text("item,count\nnut,3\nbolt,4\nnut,3\nwasher,1\n")
        text = """price[i] = p -> string(i), decimal(p).
            +price["nut"] = 0.25. price["bolt"] = 1.1.
            _taken[i] = t <- agg<<t = total(n * price[i])>> sale(i, n).
            _unpriced(upper[i]) <- sale:item[_] = i, !price[i] = _.
            up(1). up(n + 1) <- up(n), n < 300. _top[] = m <- agg<<m = max(n)>> up(n)."""
        self.assertEqual(
            run(text, "logic"),
            "_taken\nbolt\t4.40000\nnut\t1.50000\n\n_unpriced\nWASHER\n\n_top\n300\n",
        )

    def test_refusals_have_a_name_and_a_place(self) -> None:
        for ending, text, message in REFUSED:
            with self.subTest(text[:80]):
                self.assertIn(message, run(text, ending))


unittest.main(argv=sys.argv[:1])
