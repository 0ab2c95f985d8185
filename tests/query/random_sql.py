"""Seeded random tables, with NULLs, duplicates and no rows, and random queries over them."""

import random
from decimal import Decimal
from pathlib import Path

TYPES = {
    "int": "integer",
    "big": "bigint",
    "dec": "decimal(9,2)",
    "real": "double",
    "text": "varchar",
    "date": "date",
    "bool": "boolean",
}
COLUMNS = {
    "i": "int",
    "j": "int",
    "b": "big",
    "d": "dec",
    "f": "real",
    "s": "text",
    "t": "text",
    "day": "date",
    "p": "bool",
}
SIZES = [0, 1, 6, 6, 25, 25, 120]
WORDS = ["a", "ab", "abc", "b", "ba", "Cab", "c_d", "é", "zèbre", "x y", "12", "100%"]
SIGNS = ["=", "<>", "<", "<=", ">", ">="]
Scope = list[tuple[str, str]]  # each column's name and kind

# In a form, {kind} is an expression of that kind, and {!kind} a constant.
FORMS = {
    "int": [
        "{int} + {int}",
        "{int} - {int}",
        "{int} * {!int}",
        "-{int}",
        "{int} % nullif({int}, 0)",
        "{int} // nullif({int}, 0)",
        "abs({int})",
        "length({text})",
        "month({date})",
        "extract(day from {date})",
        "cast({dec} as int) % 50",
        "cast({bool} as int)",
        "sign({dec})",
        "strpos({text}, {text})",
        "({date} - {date}) % 40",
        "dayofweek({date})",
        "year({date}) - 1990",
        "cast({real} as int) % 50",
    ],
    "big": ["{big} - {int}", "{big} // 7", "cast({int} as bigint)", "{big} % 1000"],
    "dec": [
        "{dec} + {dec}",
        "{dec} - {int}",
        "cast({dec} * {!dec} as decimal(18,2))",
        "round({dec}, 1)",
        "abs({dec})",
        "floor({dec})",
        "ceil({dec})",
    ],
    "real": [
        "{real} + {real}",
        "{real} * {!int}",
        "{int} / 4",
        "-{real}",
        "floor({real})",
        "{real} - {int}",
        "round({real})",
    ],
    "text": [
        "upper({text})",
        "lower({text})",
        "{text} || {text}",
        "substring({text}, 2)",
        "left({text}, {int})",
        "substring({text} from 1 for 2)",
        "cast({int} as varchar)",
        "replace({text}, 'a', {text})",
        "concat({text}, {int})",
        "cast({date} as varchar)",
        "trim({text}, 'a')",
        "cast({big} as varchar)",
    ],
    "date": [
        "{date} + cast({int} as int)",
        "cast({date} + interval '1' month as date)",
        "cast({date} - interval '13 months' as date)",
        "cast(date_trunc('month', {date}) as date)",
    ],
    "bool": [
        "{bool} and {bool}",
        "{bool} or {bool}",
        "not {bool}",
        "{text} like 'a%'",
        "{text} not like '%b_'",
        "{text} ilike '%C%'",
        "{text} like {text}",
        "{bool} is not true",
        "{int} < {dec}",
        "{real} >= {int}",
        "{int} = {big}",
    ],
}
ANY_FORMS = [
    "case when {bool} then {$} else {$} end",
    "case {int} when 1 then {$} when {int} then {$} end",
    "coalesce({$}, {$})",
    "nullif({$}, {$})",
    "greatest({$}, {$})",
    "least({$}, {$})",
]
TESTS = [
    "{$} is null",
    "{$} is not null",
    "{$} is distinct from {$}",
    "{$} between {$} and {$}",
    "{$} in ({!$}, {!$}, {$})",
    "{$} not in ({!$}, {!$})",
    *(f"{{$}} {sign} {{{other}$}}" for sign in SIGNS for other in ("", "!")),
]


def value(chance: random.Random, kind: str) -> str:
    return str(
        {
            "int": chance.randint(-3, 8),
            "big": chance.choice(
                [
                    chance.randint(-2, 4),
                    chance.randint(-3, 3) * 10**18 + chance.randint(0, 2),
                    5 * 10**9,
                ]
            ),
            "dec": Decimal(
                chance.choice([chance.randint(-9, 9) * 50, chance.randint(-9999, 99999)])
            )
            / 100,
            "real": chance.randint(-12, 30) / 4,
            "text": chance.choice(WORDS),
            "date": chance.choice(["1969", "2000", "2024"])
            + chance.choice(["-01-31", "-02-28", "-03-31", "-12-01"]),
            "bool": chance.choice(["true", "false"]),
        }[kind]
    )


def write_tables(chance: random.Random, folder: Path) -> None:
    columns = ", ".join(f"{name} {TYPES[kind]}" for name, kind in COLUMNS.items())
    (folder / "schema.sql").write_text(
        "".join(f"create table t{n} ({columns});\n" for n in range(len(SIZES)))
    )
    for number, size in enumerate(SIZES):
        nulls = {name: chance.choice([0, 0, 0.1, 0.3, 0.3, 0.9]) for name in COLUMNS}
        rows = [
            ",".join(
                "" if chance.random() < nulls[name] else value(chance, kind)
                for name, kind in COLUMNS.items()
            )
            for _ in range(size)
        ]
        rows = [chance.choice(rows) if chance.random() < 0.2 else row for row in rows]
        (folder / f"t{number}.csv").write_text("\n".join([",".join(COLUMNS), *rows, ""]))


class Writer:
    def __init__(self, chance: random.Random) -> None:
        self.chance, self.names = chance, 0
        self.tables = {f"t{n}": list(COLUMNS.items()) for n in range(len(SIZES))}

    def sometimes(self, share: float) -> bool:
        return self.chance.random() < share

    def kinds(self, most: int) -> list[str]:
        return self.chance.choices([*TYPES, "int", "text"], k=self.chance.randint(1, most))

    def constant(self, kind: str) -> str:
        text = "null" if self.sometimes(0.03) else f"'{value(self.chance, kind)}'"
        return text if kind == "text" and text != "null" else f"cast({text} as {TYPES[kind]})"

    def fill(self, form: str, scope: Scope, size: int, depth: int) -> str:
        first, *rest = form.split("{")
        holes = (part.split("}") for part in rest)
        return (
            "("
            + first
            + "".join(
                (
                    self.constant(kind[1:])
                    if kind[0] == "!"
                    else self.expression(kind, scope, size, depth)
                )
                + after
                for kind, after in holes
            )
            + ")"
        )

    def expression(self, kind: str, scope: Scope, size: int, depth: int) -> str:
        """`size` bounds the levels of operators, and `depth` those of subqueries."""
        names = [name for name, own in scope if own == kind]
        if depth and self.sometimes(0.3 if kind == "bool" else 0.06):
            return self.subquery(kind, scope, depth - 1)
        if size <= 0 or (kind != "bool" and self.sometimes(0.45)):
            return (
                self.chance.choice(names) if names and self.sometimes(0.92) else self.constant(kind)
            )
        if kind == "bool" and self.sometimes(0.6):
            return self.fill(
                self.chance.choice(TESTS).replace("$", self.kinds(1)[0]), scope, size - 1, depth
            )
        return self.fill(
            self.chance.choice(FORMS[kind] if self.sometimes(0.7) else ANY_FORMS).replace(
                "$", kind
            ),
            scope,
            size - 1,
            depth,
        )

    def subquery(self, kind: str, scope: Scope, depth: int) -> str:
        outer, other = scope if self.sometimes(0.7) else [], self.kinds(1)
        if kind != "bool" or self.sometimes(0.15):
            return f"({self.select([kind], outer, depth, is_total=True)})"
        is_flat = len({name.split(".")[0] for name, _ in outer}) < 2
        word = self.chance.choice(
            [
                "exists",
                "not exists",
                "in",
                "not in",
                f"{self.chance.choice(SIGNS)} {self.chance.choice(['any', 'all'])}",
            ]
        )
        return (
            f"({'' if 'exists' in word else self.expression(other[0], scope, 1, 0)} {word} "
            f"({self.query(other, outer, depth, may_limit=not depth and is_flat)}))"
        )

    def item(self, depth: int) -> tuple[str, Scope]:
        self.names += 1
        alias, text = f"a{self.names}", self.chance.choice([*self.tables, "t4", "t5", "t3"])
        columns = self.tables[text]
        if depth and self.sometimes(0.25):
            kinds = ["int", *self.kinds(3)]
            text, columns = (
                f"({self.query(kinds, [], depth - 1, may_limit=True)})",
                [(f"c{n}", kind) for n, kind in enumerate(kinds)],
            )
        return f"{text} {alias}", [(f"{alias}.{name}", kind) for name, kind in columns]

    def link(self, one: Scope, other: Scope) -> str:
        pairs = [(x, y) for x, kind in one for y, own in other if kind == own] or [("1", "1")]
        signs = ["="] * 6 + ["<", "is not distinct from"]
        return " and ".join(
            f"{x} {self.chance.choice(signs)} {y}"
            for x, y in self.chance.choices(pairs, k=self.chance.choice([1, 1, 2]))
        )

    def source(self, depth: int, is_outermost: bool) -> tuple[str, Scope]:
        text, scope = self.item(depth)
        for _ in range(self.chance.choice([0, 0, 1, 1, 2] if is_outermost else [0, 0, 0, 1])):
            item, columns = self.item(depth)
            test = self.link(scope, columns)
            scope = scope + columns
            if self.sometimes(0.3):
                test += self.chance.choice([" and ", " and ", " or "]) + self.expression(
                    "bool", scope, 2, 0
                )
            text += (
                f" {self.chance.choice(['', '', 'left', 'left', 'right', 'full'])} join {item} "
                f"on {test}"
            )
        return text, scope

    def aggregate(self, kind: str, scope: Scope) -> str:
        own = self.chance.choice([f"({name} is not null)" for name, _ in scope])
        forms = {
            "int": [
                "cast(count(*) % 97 as int)",
                "cast(count(~{any}) % 97 as int)",
                "cast(sum(~{int}) % 97 as int)",
            ],
            "big": ["cast(sum(~{big}) // 100000 as bigint)"],
            "dec": ["cast(sum(~{dec}) % 1000 as decimal(9,2))"],
            "real": ["sum(~{real})", "floor(avg(~{int}) * 64) / 64"],
            "bool": ["bool_and({bool})"],
        }
        form = (
            self.chance.choice([*forms.get(kind, []) * 2, "min({$})", "max({$})"])
            .replace("$", kind)
            .replace("{any", "{" + self.kinds(1)[0])
        )
        if self.sometimes(0.1):
            form = f"max({{{kind}}}) filter (where {own})"
        return self.fill(
            form.replace("~", "distinct " if self.sometimes(0.25) else ""), scope, 1, 0
        )

    def select(self, kinds: list[str], outer: Scope, depth: int, is_total: bool = False) -> str:
        text, own = self.source(depth, not outer)
        tests = [self.link(own, outer)] if outer and self.sometimes(0.8) else []
        tests += [
            self.expression("bool", own + outer, 2, depth)
            for _ in range(self.chance.choice([0, 0, 1, 1, 2]))
        ]
        text += " where " + " and ".join(tests) if tests else ""
        scope = own + outer
        if is_total or self.sometimes(0.35):
            keys = (
                []
                if is_total
                else self.chance.sample(own, min(self.chance.randint(0, 3), len(own)))
            )
            scope = keys + [(self.aggregate(kind, own), kind) for kind in kinds]
            text += " group by " + ", ".join(name for name, _ in keys) if keys else ""
            text += (
                f" having {self.expression('bool', scope, 1, 0)} or count(*) > 2"
                if self.sometimes(0.2) and not is_total
                else ""
            )
            values = [
                scope[len(keys) + n][0] if n == 0 else self.expression(kind, scope, 1, 0)
                for n, kind in enumerate(kinds)
            ]
        else:
            values = [self.expression(kind, scope, 2, depth) for kind in kinds]
        targets = ", ".join(f"{x} as c{n}" for n, x in enumerate(values))
        return f"select {'distinct ' * self.sometimes(0.15)}{targets} from {text}"

    def order(self, count: int) -> str:
        ways = ["", " desc", " nulls first", " desc nulls first", " desc nulls last"]
        keys = ", ".join(
            f"{n + 1}{self.chance.choice(ways)}" for n in self.chance.sample(range(count), count)
        )
        return f" order by {keys}" + self.chance.choice(
            ["", " limit 1", " limit 7", " limit 20 offset 3", " limit 0", " offset 2"]
        )

    def query(self, kinds: list[str], outer: Scope, depth: int, may_limit: bool = False) -> str:
        text = self.select(kinds, outer, depth)
        if self.sometimes(0.15):
            word = self.chance.choice(["union", "intersect", "except"])
            text += f" {word}{' all' * self.sometimes(0.5)} {self.select(kinds, outer, 0)}"
        return text + (self.order(len(kinds)) if may_limit and self.sometimes(0.3) else "")

    def statement(self) -> tuple[str, bool]:
        """A query, and whether it says in which order its rows are."""
        text, kinds = "", ["int", *self.kinds(3)]
        if self.sometimes(0.15):
            text = f"with w as ({self.query(kinds, [], 0)}) "
            self.tables["w"] = self.tables["t3"] = [(f"c{n}", kind) for n, kind in enumerate(kinds)]
            text = text[:-1] + ", t3 as (select * from w) "
        kinds, is_ordered = self.kinds(4), self.sometimes(0.3)
        return text + self.query(kinds, [], self.chance.choice([0, 1, 1, 2])) + (
            self.order(len(kinds)) if is_ordered else ""
        ), is_ordered
