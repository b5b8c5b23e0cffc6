"""Writes api.md from signatures and docstrings. With --check, fails if the page is out of date.

It reads the source, since attributes' docstrings and aliases' names are gone at run time.
"""

import ast
import copy
import functools
import inspect
import itertools
import re
import sys
from collections.abc import Iterator
from pathlib import Path

PAGE = Path(__file__).with_name("api.md")
SOURCE = Path(__file__).parents[1] / "framework"
PUBLIC = [
    "textmargin",
    *(f"textmargin.{name}" for name in ("protocols", "sources", "testing", "compiling")),
    *(f"textmargin.{name}" for name in ("cli", "reports", "sklearn")),
]
HEAD = """<!-- Generated: change the code's docstrings, then run python docs/write_api.py -->

# API reference

This page lists every public Python name. [Python](python.md) and [Plugins](plugins.md) show them in
use. Import each name from the module that it is listed under.
"""
SUPPORTING = """## Supporting types

These aliases, dictionaries and base classes appear above. Their keys and members are public, but
the names are not for importing.
"""
# Users are given these objects; their constructors are private.
NOT_CONSTRUCTED = {"Comparison", "Evaluation", "Figures", "Trainer"}
# Names with no docstring of their own in the source.
NOTES = {
    "hookimpl": "The decorator for a plugin's hooks; see [Plugins](plugins.md).",
    "__version__": "The installed release.",
}

Definition = tuple[str, ast.stmt, str]
"""A module's name, a statement in it, and that statement's docstring."""


@functools.cache
def parsed(module: str) -> ast.Module:
    base = SOURCE.joinpath(*module.split("."))
    paths = base / "__init__.pyi", base / "__init__.py", base.with_suffix(".py")
    return ast.parse(next(filter(Path.exists, paths)).read_text("utf-8"))


def defined(body: list[ast.stmt]) -> Iterator[tuple[str, ast.stmt, str]]:
    """The name, statement and docstring of each definition."""
    for node, following in itertools.zip_longest(body, body[1:]):
        match following:
            case ast.Expr(ast.Constant(str(text))):
                below = inspect.cleandoc(text)
            case _:
                below = ""
        match node:
            case ast.FunctionDef() | ast.ClassDef():
                yield node.name, node, ast.get_docstring(node) or ""
            case ast.AnnAssign(target) | ast.Assign([target]):
                if isinstance(target, ast.Name | ast.Attribute):
                    yield ast.unparse(target), node, below
            case ast.If():
                yield from defined([*node.body, *node.orelse])


def imported(module: str) -> dict[str, str]:
    """The module that each of its names from textmargin comes from."""
    return {
        alias.name: source
        for node in ast.walk(parsed(module))
        if isinstance(node, ast.ImportFrom)
        and (source := f"{module}.{node.module}" if node.level else node.module or "")
        and source.startswith("textmargin.")
        for alias in node.names
    }


def find(module: str, name: str) -> Definition | None:
    for own, node, doc in defined(parsed(module).body):
        if own == name:
            return module, node, doc
    source = imported(module).get(name)
    return find(source, name) if source else None


def exported(module: str) -> list[str]:
    if listing := find(module, "__all__"):
        return ast.literal_eval(listing[1].value)
    return sorted([*imported(module), *(name for name, _, _ in defined(parsed(module).body))])


def is_plain_type(module: str, node: ast.stmt) -> bool:
    """Whether it is an alias or a TypedDict, which a reader has to know to call a function."""
    if isinstance(node, ast.AnnAssign):
        return ast.unparse(node.annotation) == "TypeAlias"
    bases = map(ast.unparse, getattr(node, "bases", ()))
    return any(
        base == "TypedDict" or ((found := find(module, base)) and is_plain_type(*found[:2]))
        for base in bases
    )


class Writer:
    """Describes definitions, and notes the private types that the descriptions mention."""

    def __init__(self) -> None:
        self.public = {name for module in PUBLIC for name in exported(module)}
        self.supporting: dict[str, Definition] = {}

    def code(self, module: str, node: ast.AST) -> str:
        for name in (part.id for part in ast.walk(node) if isinstance(part, ast.Name)):
            found = None if name in self.public else find(module, name)
            if found and is_plain_type(*found[:2]):
                self.supporting[name] = found
        return ast.unparse(node)

    def signature(self, module: str, name: str, node: ast.stmt) -> str:
        if isinstance(node, ast.FunctionDef):
            result = self.code(module, node.returns).strip("'")
            if any("property" in ast.unparse(each) for each in node.decorator_list):
                return f"{name}: {result}"
            arguments = copy.deepcopy(node.args)
            for group in (arguments.posonlyargs, arguments.args):
                group[:] = [each for each in group if each.arg not in ("self", "cls")]
            call = f"{name}({self.code(module, arguments)})".replace("=", " = ")
            return call if node.name == "__init__" else f"{call} -> {result}"
        if isinstance(node, ast.AnnAssign) and ast.unparse(node.annotation) != "TypeAlias":
            return f"{name}: {self.code(module, node.annotation)}"
        return f"{name} = {self.code(module, node.value)}"

    def members(self, module: str, node: ast.ClassDef, title: str) -> Iterator[str]:
        for name, member, doc in defined(node.body):
            if name == "__init__":
                if title not in NOT_CONSTRUCTED:
                    yield bullet(self.signature(module, title, member), doc)
                seen = set()
                for target, field, about in defined(member.body):
                    own, is_typed = target.removeprefix("self."), isinstance(field, ast.AnnAssign)
                    if own != target and own[0] != "_" and own not in seen:
                        seen.add(own)
                        shown = self.signature(module, own, field) if is_typed else own
                        yield bullet(shown, about)
            elif name[0] != "_":
                yield bullet(self.field(module, name, member), doc)
        for base in node.bases:
            if ast.unparse(base)[0] == "_":
                yield from self.members(*find(module, base.id)[:2], title)

    def field(self, module: str, name: str, node: ast.stmt) -> str:
        shown = self.signature(module, name, node)
        if isinstance(node, ast.AnnAssign):
            if module.endswith(".flags"):  # its annotation only holds the flag's help
                return name
            default = node.value
            if isinstance(default, ast.Call):
                given = {each.arg: each.value for each in default.keywords}
                factory = given.get("factory")
                default = given.get("default") or (factory and ast.Call(factory, [], []))
            if default:
                return f"{shown} = {ast.unparse(default)}"
        return shown

    def section(self, name: str, definition: Definition) -> list[str]:
        module, node, doc = definition
        if note := NOTES.get(name) or flag_note(node):
            return [bullet(name, note)]
        if not isinstance(node, ast.ClassDef):
            return [bullet(self.signature(module, name, node), doc)]
        bases = [base for base in node.bases if ast.unparse(base)[0] != "_"]
        for base in (base.id for base in bases if isinstance(base, ast.Name)):
            if base not in self.public and (found := find(module, base)):
                self.supporting[base] = found
        title = f"{name}({', '.join(map(ast.unparse, bases))})" if bases else name
        return paragraphs(f"### `{title}`", doc, "\n".join(self.members(module, node, name)))


def flag_note(node: ast.stmt) -> str:
    """What an alias such as `Annotated[int, Option(help=...)]` stands for."""
    match node:
        case ast.Assign(_, ast.Subscript(ast.Name("Annotated"), ast.Tuple([kind, flag]))):
            about = next(each.value.value for each in flag.keywords if each.arg == "help")
            return f'A command\'s {flag.func.id.lower()} of type `{ast.unparse(kind)}`: "{about}"'
    return ""


def paragraphs(*parts: str) -> list[str]:
    return [x for part in parts if part for x in (part, "")]


def bullet(signature: str, doc: str) -> str:
    name, rest = re.fullmatch(r"(\w+)(.*)", signature).groups()
    shown = f"**`{name}`**" + (f"`{rest}`" if rest else "")
    return f"- {shown}" + (f" — {' '.join(doc.split())}" if doc else "")


def in_order(sections: list[list[str]]) -> list[str]:
    """Functions and aliases in one list, and then a heading for each class."""
    bullets = [section[0] for section in sections if len(section) == 1]
    classes = [line for section in sections if len(section) > 1 for line in section]
    return [*paragraphs("\n".join(bullets)), *classes]


def page() -> str:
    writer, seen = Writer(), {}
    index, body = ["| module | names |", "| --- | --- |"], []
    for module in PUBLIC:
        names = exported(module)
        listed = ", ".join(f"`{name}`" for name in names)
        index.append(f"| [{module}](#{module.replace('.', '')}) | {listed} |")
        sections = []
        for name in names:
            definition = find(module, name)
            first = seen.setdefault((definition[0], name), module)
            same = [bullet(name, f"The same as `{first}.{name}`.")]
            sections.append(writer.section(name, definition) if first == module else same)
        body += [f"## {module}", "", *in_order(sections)]
    described: dict[str, list[str]] = {}
    while waiting := writer.supporting.keys() - described.keys():
        described |= {name: writer.section(name, writer.supporting[name]) for name in waiting}
    supporting = in_order([described[name] for name in sorted(described)])
    return "\n".join([HEAD, *index, "", *body, SUPPORTING, *supporting])


if __name__ == "__main__":
    if "--check" not in sys.argv[1:]:
        PAGE.write_text(page(), "utf-8")
    elif PAGE.read_text("utf-8") != page():
        sys.exit("docs/api.md is out of date; run: python docs/write_api.py")
