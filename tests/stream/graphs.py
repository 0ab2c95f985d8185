"""Seeded random StreamIt programs, whose rates balance and whose loops cannot deadlock."""

import random
from fractions import Fraction
from itertools import pairwise
from math import lcm

TYPES = ["int", "int", "float", "complex", "Pair", "int[2]"]


class Writer:
    """Each method returns a stream for `add`, and how many items it gives for one that it takes."""

    def __init__(self, seed: int) -> None:
        self.r = random.Random(seed)
        self.budget = self.r.randint(2, 14)

    @staticmethod
    def number(kind: str, item: str) -> str:
        """An int made of an item. Floats stay small whole numbers, so that nothing is rounded."""
        return {
            "int": item,
            "float": f"(int){item}",
            "complex": f"(int)({item} * (2 + 1i)).imag",
            "Pair": f"(int){item}.weight",
            "int[2]": f"{item}[1]",
        }[kind]

    @staticmethod
    def push(kind: str, value: str) -> str:
        return {
            "int": f"push({value});",
            "float": f"push(({value}) % 4096);",
            "complex": f"{{ int v = {value}; push(v % 512 + (v % 37) * 1i); }}",
            "Pair": f"{{ Pair p; p.key = {value}; p.weight = p.key % 999; push(p); }}",
            "int[2]": f"{{ int v = {value}; int[2] two = {{v, v / 3}}; push(two); }}",
        }[kind]

    def value(self, kind: str, peek: int, depth: int = 2) -> str:
        r = self.r
        if depth == 0:
            return r.choice(
                [
                    self.number(kind, f"peek({r.randrange(peek)})"),
                    self.number(kind, f"peek((k * {r.randint(1, 5)}) % {peek})"),
                    self.number(kind, f"peek({peek - 1})"),
                    "table[k % 8]",
                ]
            )
        x, y = (self.value(kind, peek, r.randrange(depth)) for _ in range(2))
        return r.choice(
            [
                f"({x} {r.choice('+-*^')} {y})",
                f"({x} * 31 + {y})",
                f"({x} > {y} ? {x} : k)",
                f"({x} + table[{y} & 7])",
                f"({x} / (({y} & 3) + 1))",
                f"(({x} >> 3) + {self.number(kind, f'peek(({y} & 255) % {peek})')})",
                f"mix({x}, {y})",
            ]
        )

    def filter(self, takes: str, gives: str, pop: int = 0, push: int = 0) -> tuple[str, Fraction]:
        r = self.r
        is_free = not pop
        if is_free:
            pop, push = r.choice([1, 1, 1, 2, 2, 3, 4]), r.choice([1, 1, 1, 2, 2, 3, 4])
            wide = r.choice([1] * 14 + [8, 96])
            pop, push = pop * wide, push * wide
        peek = pop + (r.choice([0, 0, 0, 1, 5, 20]) if is_free else 0)
        value, extra = self.value(takes, peek), ""
        has_state = r.random() < 0.15
        if has_state:
            value = f"(state = state * 5 + {value})"
        chance = r.random()
        if chance < 0.15:
            extra = f"prework push {(n := r.randint(1, 4))} {{ for (int k = 0; k < {n}; k++) "
            extra += self.push(gives, r.choice(["7", "k"])) + " }"
        elif chance < 0.2 and is_free:
            extra = (
                f"prework peek 3 pop 2 push 1 {{ {self.push(gives, self.number(takes, 'peek(2)'))}"
            )
            extra += " pop(); pop(); }"
        loop = r.choice(
            [
                f"for (int k = 0; k < {push}; k++) {self.push(gives, value)}",
                f"int k = 0; do {{ {self.push(gives, value)} }} while (++k < {push});",
                f"int k; for (k = {push}; k > 0; k--) if (({self.value(takes, peek, 0)} & 1) == 0) "
                f"{self.push(gives, value)} else {self.push(gives, 'k')}",
            ]
        )
        table = ", ".join(str(r.randint(-99, 99)) for _ in range(8))
        text = f"""{takes}->{gives} filter {{
  int[8] table = {{{table}}};
  int state;
  int mix(int x, int y) {{
    for (int i = 0; i < (y & 3); i++) if ((x += i) % 3 == 0) return x;
    return x - y;
  }}
  {extra}
  work peek {peek} pop {pop} push {push} {{
    {loop}
    for (int i = 0; i < {pop}; i++) pop();
  }}
}}"""
        return text, Fraction(push, pop)

    def pipeline(self, takes: str, gives: str) -> tuple[str, Fraction]:
        kinds = [takes, *self.r.choices(TYPES, k=self.r.randint(1, 3)), gives]
        parts = [self.stream(a, b) for a, b in pairwise(kinds)]
        ratio = Fraction(1)
        for _, own in parts:
            ratio *= own
        return "pipeline {\n" + "".join(f"add {text}\n" for text, _ in parts) + "}", ratio

    def split_join(self, takes: str, gives: str) -> tuple[str, Fraction]:
        parts = [self.stream(takes, gives) for _ in range(self.r.randint(2, 4))]
        is_copied = self.r.random() < 0.5
        splits = [1 if is_copied else self.r.choice([1, 1, 2, 3, 40]) for _ in parts]
        shares = [weight * ratio for weight, (_, ratio) in zip(splits, parts, strict=True)]
        scale = lcm(*(share.denominator for share in shares))
        split = "duplicate" if is_copied else f"roundrobin({', '.join(map(str, splits))})"
        joins = ", ".join(str(share * scale) for share in shares)
        adds = "".join(f"add {text}\n" for text, _ in parts)
        text = f"splitjoin {{\nsplit {split};\n{adds}join roundrobin({joins});\n}}"
        return text, sum(shares, Fraction(0)) / (1 if is_copied else sum(splits))

    def feedback(self) -> tuple[str, Fraction]:
        outer, inner, given = (self.r.randint(1, 3) for _ in range(3))
        body, _ = self.filter("int", "int", outer + inner, given + inner)
        loop, _ = self.filter("int", "int", 1, 1)
        text = f"""int->int feedbackloop {{
join roundrobin({outer}, {inner});
body {body}
loop {loop}
split roundrobin({given}, {inner});
for (int i = 0; i < {inner + self.r.randrange(4)}; i++) enqueue(3 * i + 1);
}}"""
        return text, Fraction(given, outer)

    def stream(self, takes: str, gives: str) -> tuple[str, Fraction]:
        self.budget -= 1
        chance = self.r.random() if self.budget > 0 else 1
        if chance < 0.25:
            return self.pipeline(takes, gives)
        if chance < 0.6:
            return self.split_join(takes, gives)
        if takes == gives == "int" and self.r.random() < 0.15:
            return self.feedback()
        if takes == gives and self.r.random() < 0.25:
            return f"Identity<{takes}>;", Fraction(1)
        return self.filter(takes, gives)


def program(seed: int) -> str:
    text, _ = Writer(seed).pipeline("int", "int")
    return f"struct Pair {{ int key; float weight; }}\nint->int pipeline Top {{\nadd {text}\n}}\n"
