"""Writes C programs of random loop nests, which print a hash of all their memory after each call.

The nests have no undefined behaviour: data is unsigned or floating, and every pointer is into the
middle of a pool that is larger than any subscript. Callers pass pointers that are apart, equal or
overlapping, and sizes from 0 up.
"""

import random

INTEGERS = ("unsigned", "unsigned", "unsigned long", "unsigned char", "unsigned short")
MOST_SIZE = 21
ROW = 80  # of a declared array: above any subscript that is made for one
SLOT = 32000  # elements around each array's start, half on either side

HEAD = f"""#include <stdio.h>
#include <string.h>
#define LEAST(a, b) ((a) < (b) ? (a) : (b))
static unsigned mix(unsigned x) {{ return (x ^ (x >> 7)) * 2654435761u; }}
static int clamp(int x, int last) {{ return x < 0 ? 0 : x > last ? last : x; }}
#pragma margay off
#define DRIVER(T, name) \\
  static T name##_pool[4 * {SLOT}]; \\
  static void name##_fill(unsigned seed) {{ \\
    for (int i = 0; i < 4 * {SLOT}; i++) name##_pool[i] = (T)(mix(i * 31 + seed) >> 12 & 1023); \\
  }} \\
  static unsigned long name##_hash(T result) {{ \\
    unsigned long hash = 0; \\
    for (int i = 0; i <= 4 * {SLOT}; i++) {{ \\
      T value = i < 4 * {SLOT} ? name##_pool[i] : result; \\
      unsigned long bits = 0; \\
      if (value == value) memcpy(&bits, &value, sizeof value); \\
      hash += (bits ^ bits >> 29) * (2 * i + 1); \\
    }} \\
    return hash; \\
  }}
DRIVER(unsigned, unsigned)
DRIVER(unsigned long, unsigned_long)
DRIVER(unsigned char, unsigned_char)
DRIVER(unsigned short, unsigned_short)
DRIVER(double, double)
#pragma margay on
"""


class Case:
    """One function, and the calls to it."""

    def __init__(self, seed: int, is_floating: bool) -> None:
        self.name = f"case{seed}"
        self.random = random.Random(seed)
        self.type = "double" if is_floating else self.random.choice(INTEGERS)
        forms = ("line", "line", "flat", "flat", "rows", "variable")
        self.forms = {name: self.random.choice(forms) for name in "abcd"}
        self.counters: list[str] = []
        self.values = ["s"] if self.chance(0.15) else []
        self.names = 0

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, *choices: str) -> str:
        return self.random.choice(choices)

    def new_name(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def subscript(self, usual: str, may_be_negative: bool) -> str:
        if self.chance(0.6):
            return usual
        one, other = self.pick(*self.counters), self.pick(*self.counters)
        choices = [one, f"{usual} + 1", f"{usual} + 2", f"{one} + {other}", f"2 * {one}", "0"]
        choices += [f"2 * {one} + 1", f"clamp({usual} - 1, n)", f"{one} / 2", f"{usual} % 3"]
        if may_be_negative:
            choices += [f"{usual} - 1", f"{usual} - 1", f"n - {one}", f"{one} - {other}"]
        return self.pick(*choices)

    def element(self, array: str) -> str:
        form = self.forms[array]
        row, column = ([self.counters[0], *self.counters])[-2:]
        if self.chance(0.25):
            row, column = self.pick(*self.counters), self.pick(*self.counters)
        if form == "line":
            return f"{array}[{self.subscript(column, True)}]"
        row, column = (self.subscript(each, form == "flat") for each in (row, column))
        return f"{array}[({row}) * m + {column}]" if form == "flat" else f"{array}[{row}][{column}]"

    def value(self, arrays: str, depth: int = 2) -> str:
        if not depth or self.chance(0.25):
            if self.chance(0.75):
                return self.element(self.pick(*arrays))
            return self.pick(*self.values, *self.values, "3u", f"(T){self.pick(*self.counters)}")
        one, other = self.value(arrays, depth - 1), self.value(arrays, depth - 1)
        choices = [f"({one} + {other})", f"({one} - {other} * 3u)", f"(1u * {one} * {other})"]
        choices += [f"({one} + {other})", f"LEAST({one}, {other})"]
        if self.type == "double":
            return self.pick(*choices, f"({one} / 7 + {other})")
        return self.pick(*choices, f"({one} ^ {other})", f"(mix({one}) + {other})")

    def test(self, arrays: str) -> str:
        one, other = self.pick(*self.counters), self.pick(*self.counters)
        affine = (f"{one} > 1", f"{one} < m - 2", f"{one} != {other} + 1", f"{one} <= {other} + 2")
        return self.pick(*affine, f"{one} % 2", f"{self.value(arrays, 1)} > 300", "n > m")

    def update(self, target: str, value: str) -> str:
        if self.chance(0.2):
            return f"if ((T){value} {self.pick('<', '>')} {target}) {target} = (T){value};"
        signs = ("+=", "+=", "-=") + (() if self.type == "double" else ("^=", "|=", "*= 1u |"))
        return f"{target} {self.pick(*signs)} {value};"

    def statement(self, output: str, inputs: str) -> str:
        value, target, kind = self.value(inputs), self.element(output), self.random.random()
        if kind < 0.42:
            return f"{target} = {value};"
        if kind < 0.6:
            return self.update(target, value)
        if kind < 0.68:
            return self.update("s", value)
        if kind < 0.76 and self.type != "double" and self.forms[output] in ("line", "flat"):
            place = self.pick(f"({value}) & 63", f"({value}) % 300u", f"(unsigned char)({value})")
            return self.update(f"{output}[{place}]", self.pick("1u", self.value(inputs, 1)))
        if kind < 0.84:
            other = f" else {self.statement(output, inputs)}" if self.chance(0.4) else ""
            return f"if ({self.test(inputs)}) {{ {self.statement(output, inputs)} }}{other}"
        if kind < 0.87:
            return f"if ({self.test(inputs)}) continue;"
        if kind < 0.9:
            return f"{{ {target} = t; t = {value}; }}"
        if kind < 0.95:
            return f"{{ t = {value}; {target} = t + {self.value(inputs, 1)}; }}"
        loop = "while (x > 9 && turns < 7) { x = x / 2 + 1; turns++; }"
        return f"{{ T x = {value}; unsigned turns = 0; {loop} {target} = x + turns; }}"

    def head(self, counter: str) -> str:
        lower, upper = self.pick("0", "0", "0", "1", "2"), self.pick("n", "m", "n - 1", "m")
        if self.counters and self.chance(0.25):
            outer = self.pick(*self.counters)
            lower, upper = (self.pick(outer, f"{outer} + 1"), upper)
            if self.chance(0.5):
                lower, upper = "0", self.pick(outer, f"{outer} + 1", f"LEAST({outer} + 2, m)", "3")
        start = f"{self.pick('int', 'int', 'int', 'long')} {counter}"
        if self.chance(0.12):
            return f"for ({start} = {upper} - 1; {counter} >= {lower}; {counter}--)"
        step = f"{counter} += {self.pick('2', '3')}" if self.chance(0.08) else f"{counter}++"
        if upper in ("n", "m") and self.chance(0.05):
            return f"for ({start} = 0; {counter} != {upper}; {counter}++)"
        return f"for ({start} = {lower}; {counter} {self.pick('<', '<', '<=')} {upper}; {step})"

    def loop(self, depth: int, output: str, inputs: str) -> list[str]:
        counter = self.new_name("i")
        head, known = self.head(counter), len(self.values)
        self.counters.append(counter)
        body = []
        for part in range(self.random.choice((1, 1, 1, 2, 2, 3))):
            own = output if self.chance(0.7) else self.pick(*"abcd")
            if depth > 1 and self.chance(0.25):
                body += self.inner_sum(own, inputs)
            elif depth > 1 and self.chance(0.15):
                body += self.scratch(own, inputs)
            elif depth > 1 and (not part or self.chance(0.5)):
                body += self.loop(depth - 1, own, inputs)
            else:
                if self.chance(0.15):
                    name = self.new_name("v")
                    body.append(f"T {name} = {self.value(inputs)};")
                    self.values.append(name)
                body.append(self.statement(own, inputs))
        self.counters.pop()
        del self.values[known:]
        return [f"{head} {{", *(f"  {line}" for line in body), "}"]

    def inner_sum(self, output: str, inputs: str) -> list[str]:
        """What products, teams and convolutions are made of."""
        name, counter = self.new_name("sum"), self.new_name("k")
        head, target = self.head(counter), self.element(output)
        outer = self.counters
        self.counters = [self.pick(*outer), counter]
        left = self.element(self.pick(*inputs))
        self.counters = [counter, outer[-1]]
        term = f"1u * {left} * {self.element(self.pick(*inputs))}"
        other = self.statement(output, inputs) if self.chance(0.3) else ""
        self.counters = outer
        if self.chance(0.4):
            return [f"{head} {target} += {term};"]
        body = f"{head} {{ {self.update(name, term)} {other} }}"
        return [f"T {name} = 1;", body, f"{target} = {name};"]

    def tally(self, output: str, inputs: str) -> list[str]:
        """Rows of bins, whose one or two loops of votes may carry a value from turn to turn."""
        name, lines = self.new_name("w"), []
        depth = self.random.choice((2, 2, 3))
        declared = self.random.randrange(depth)
        for level in range(depth):
            counter = self.new_name("k")
            lines.append(f"{self.head(counter)} {{")
            self.counters.append(counter)
            if not level:
                row = self.subscript(counter, False)
            if level == declared:
                lines.append(f"T {name} = {self.value(inputs, 1)};")
        place = f"{self.value(inputs, 1)} + {name}"
        place = f"{place} > 700 ? 9 : 3" if self.type == "double" else f"({place}) & 63"
        for _ in range(self.random.choice((1, 1, 1, 2))):
            lines.append(self.update(f"{output}[{row}][{place}]", self.pick("1u", name)))
        if self.chance(0.2):
            lines.append(f"{name} = {self.value(inputs, 1)};")
        self.counters = []
        return [*lines, "}" * depth]

    def scratch(self, output: str, inputs: str) -> list[str]:
        """A row that is filled, and then read, in each turn."""
        rows = [name for name, form in self.forms.items() if form == "line" and name != output]
        if not rows:
            return []
        row, fill, use = self.pick(*rows), self.new_name("p"), self.new_name("p")
        inputs = inputs.replace(row, "") if len(inputs) > 2 else inputs
        self.counters.append(fill)
        first = f"for (int {fill} = 1; {fill} < m; {fill}++) {row}[{fill}] = {self.value(inputs)};"
        self.counters[-1] = use
        read = f"{row}[{self.pick(use, use, f'm - {use}', f'{use} - 1')}]"
        second = f"for (int {use} = 1; {use} < m; {use}++) {self.element(output)} += {read};"
        self.counters.pop()
        return [first, second]

    def function(self) -> str:
        body = []
        for _ in range(self.random.choice((1, 1, 2, 3))):
            output = self.pick(*"abcd")
            inputs = "abcd" if self.chance(0.45) else "abcd".replace(output, "")
            if self.forms[output] in ("rows", "variable") and self.chance(0.25):
                body += self.tally(output, inputs)
            else:
                body += self.loop(self.random.choice((1, 2, 2, 2, 3)), output, inputs)
        if self.chance(0.15):
            body = ["for (int step = 0; step < n / 4; step++) {", *(f"  {x}" for x in body), "}"]
        shapes = {"rows": f"T {{}}[][{ROW}]", "variable": "T {}[][width]"}
        arrays = (shapes.get(form, "T *{}").format(name) for name, form in self.forms.items())
        lines = "\n  ".join(["T s = 5, t = 7;", *body, f"return {self.pick('s', 's', 's + t')};"])
        parameters = f"int n, int m, int width, {', '.join(arrays)}"
        return f"#define T {self.type}\nT {self.name}({parameters}) {{\n  {lines}\n}}\n#undef T\n"

    def calls(self) -> str:
        pool, lines = self.type.replace(" ", "_"), []
        for call in range(4):
            n, m = (self.random.randint(0 if call == 2 else 9, MOST_SIZE) for _ in "nm")
            starts = [SLOT * slot + SLOT // 2 + self.random.randint(0, 3) for slot in range(4)]
            if call == 3:
                one, other = self.random.sample(range(4), 2)
                starts[one] = starts[other] + self.random.choice((0, 1, -1, m, -m, n * m, 64))
            pointers = ", ".join(f"(void *)({pool}_pool + {start})" for start in starts)
            lines.append(f"{pool}_fill({call});")
            result = f"{self.name}({min(n, m) if call == 1 else n}, {m}, {ROW - 3}, {pointers})"
            lines.append(f'printf("{self.name} {call} %lx\\n", {pool}_hash({result}));')
        return "\n  ".join(lines)


def program(seeds: range, is_floating: bool) -> str:
    cases = [Case(seed, is_floating) for seed in seeds]
    functions = "\n".join(case.function() for case in cases)
    calls = "\n  ".join(case.calls() for case in cases)
    return f"{HEAD}\n{functions}\nint main(void) {{\n  {calls}\n}}\n"
