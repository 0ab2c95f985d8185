"""Markdown tables."""


class Table:
    """Prints rows as they are measured."""

    def __init__(self, title: str, *columns: str) -> None:
        self.widths = [18, *(max(len(column), 8) for column in columns[1:])]
        print(f"\n{title}\n")
        self.row(*columns)
        self.row("-" * self.widths[0], *("-" * (width - 1) + ":" for width in self.widths[1:]))

    def row(self, name: str, *cells: str) -> None:
        padded = [cell.rjust(width) for cell, width in zip(cells, self.widths[1:], strict=True)]
        print("|", " | ".join([name.ljust(self.widths[0]), *padded]), "|", flush=True)
