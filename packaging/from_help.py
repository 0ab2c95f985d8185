"""Usage: from_help.py MARGAY FOLDER

Writes the man page and the completions for bash, zsh and fish from what `margay --help` prints, so
that they cannot fall behind it.
"""

import re
import shlex
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Option:
    flag: str
    value: str  # what it takes, as the help spells it
    text: str
    variable: str = ""

    @property
    def choices(self) -> list[str]:
        return self.value.split("|") if "|" in self.value else []

    @property
    def takes_file(self) -> bool:
        return self.value in ("F", "FILE", "DIR")


@dataclass
class Command:
    name: str
    operands: str
    text: str
    options: list[Option] = field(default_factory=list)

    @property
    def runs_program(self) -> bool:
        return "PROGRAM" in self.operands


def options_in(section: str) -> list[Option]:
    """A row is `  NAME [VALUE]  text [VARIABLE]`, and may go on in more indented lines."""
    found = []
    for row in re.sub(r"\n {4,}", " ", section).splitlines():
        if parts := re.fullmatch(r"  (\S+)(?: (\S+))?  +(.*?)(?:  +(MARGAY_\S+))?", row):
            found.append(Option(*parts.groups("")))
    return found


class Help:
    def __init__(self, margay: str) -> None:
        def ask(*words: str) -> str:
            return subprocess.check_output([margay, *words], text=True)

        text = ask("--help")
        self.version = ask("--version").strip()
        rows = re.findall(r"^(?:usage:| +) margay (\w+)((?: [^a-z\s]\S*)*) +(.*)", text, re.M)
        self.commands = [Command(name, operands.strip(), about) for name, operands, about in rows]
        self.groups = {
            title: options_in(section)
            for title, section in re.findall(r"^options of (.*):\n((?:  .*\n)+)", text, re.M)
        }
        for command in self.commands:
            if own_help := re.search(rf" \(see margay {command.name} --help\)", command.text):
                command.text = command.text.replace(own_help[0], "")
                self.groups[command.name] = options_in(ask(command.name, "--help"))
            for title, options in self.groups.items():
                command.options += options if command.name in re.findall(r"\w+", title) else []
        self.variables = options_in(text.partition("other variables:")[2])
        known = {option.flag for command in self.commands for option in command.options}
        if unread := set(re.findall(r"^  (--\S+)", text, re.M)) - known:
            sys.exit(f"from_help.py: cannot read the help of {', '.join(sorted(unread))}")


def fill(template: str, **parts: str) -> str:
    text = Path(__file__).with_name(template).read_text()
    return re.sub(r"@([A-Z]+)@", lambda name: parts[name[1]], text)


def roff(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-").replace("`", "")


def entry(name: str, value: str, text: str) -> str:
    sentence = text[0].upper() + text[1:] + "."
    return f".TP\n\\fB{roff(name)}\\fR \\fI{roff(value)}\\fR\n{roff(sentence)}"


def man_page(about: Help) -> str:
    options, variables = [], []
    for title, group in about.groups.items():
        options += [f".SS Options of {title}"] + [entry(o.flag, o.value, o.text) for o in group]
        variables += [entry(o.variable, "", f"the same as {o.flag}") for o in group if o.variable]
    variables += [entry(v.flag, "", v.text) for v in about.variables]
    return fill(
        "margay.1.in",
        VERSION=about.version,
        SYNOPSIS="\n.br\n".join(
            f"\\fBmargay {c.name}\\fR {roff(c.operands)}" for c in about.commands
        ),
        COMMANDS="\n".join(entry(c.name, "", c.text) for c in about.commands),
        OPTIONS="\n".join(options),
        VARIABLES="\n".join(variables),
    )


def bash(about: Help) -> str:
    def spell(o: Option) -> str:
        return f"{o.flag}={'file' if o.takes_file else '|'.join(o.choices)}" if o.value else o.flag

    cases = [(c.name, " ".join(map(spell, c.options))) for c in about.commands]
    return fill(
        "margay.bash.in",
        OPTIONS="\n".join(f"    {name}) echo {shlex.quote(words)} ;;" for name, words in cases),
        COMMANDS=" ".join(c.name for c in about.commands),
        RUNNERS=" ".join(c.name for c in about.commands if c.runs_program),
    )


def zsh(about: Help) -> str:
    def spell(o: Option) -> str:
        text = re.sub(r"([][:])", r"\\\1", o.text)
        action = "_files" if o.takes_file else f"({' '.join(o.choices)})" if o.choices else " "
        return f"{o.flag}=[{text}]:{o.value}:{action}" if o.value else f"{o.flag}[{text}]"

    names = shlex.join(f"{c.name}:{c.text}" for c in about.commands)
    lines = ["#compdef margay", "", "if ((CURRENT == 2)); then", f"  local -a names=({names})"]
    lines += ["  _describe command names", "  return", "fi", "shift words", "((CURRENT--))"]
    lines += ["case $words[1] in"]
    for c in about.commands:
        rest = ["*:file:_files"] if "FILE" in c.operands else []
        if c.runs_program:
            rest = ["(-)*::program:{ _normal; ((CURRENT > 1)) || _files -g '*.cu' }"]
        specs = shlex.join([*map(spell, c.options), "--help", *rest])
        lines += [f"  {c.name}) _arguments -S : {specs} ;;"]
    return "\n".join([*lines, "esac", ""])


def fish(about: Help) -> str:
    lines = []
    for c in about.commands:
        lines += [["-f", "-n", "__fish_use_subcommand", "-a", c.name, "-d", c.text]]
        for o in c.options:
            value = ["-r"] if o.takes_file else ["-x", "-a", " ".join(o.choices)] if o.value else []
            when = f"__fish_seen_subcommand_from {c.name}"
            lines += [["-n", when, "-l", o.flag.removeprefix("--"), *value, "-d", o.text]]
    return "".join(f"complete -c margay {shlex.join(line)}\n" for line in lines)


def main(margay: str, folder: str) -> None:
    about = Help(margay)
    writers = {"margay.1": man_page, "margay.bash": bash, "_margay": zsh, "margay.fish": fish}
    for name, writer in writers.items():
        Path(folder, name).write_text(writer(about))


if __name__ == "__main__":
    main(*sys.argv[1:])
