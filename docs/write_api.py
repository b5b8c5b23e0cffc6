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
from importlib import import_module
from pathlib import Path

from textmargin.components.settings import SETTINGS

PAGE = Path(__file__).with_name("api.md")
SOURCE = Path(__file__).parents[1] / "framework"
PUBLIC = [
    "textmargin",
    *(f"textmargin.{name}" for name in ("sklearn", "reports", "protocols", "sources")),
    *(f"textmargin.{name}" for name in ("testing", "compiling", "cli")),
]
FOR_USERS = PUBLIC[:3]
# The names in the users' modules that only a plugin needs.
FOR_PLUGINS = {
    *("atomic_write", "hookimpl", "open_trainer", "option", "require", "setting"),
    *("Block", "ChildProcess", "HeldOut", "Layout", "Registry", "Trainer"),
    *("Curve", "confused_pairs", "micro_curves", "write_page"),
}
HEAD = """<!-- Generated: change the code's docstrings, then run python docs/write_api.py -->

# API reference

This page lists every public Python name: first those [for users](#for-users), which
[Python](python.md) shows at work, and then those [for plugin authors](#for-plugin-authors), which
[Plugins](plugins.md) does. Import each name from the module that it is listed under.
"""
SUPPORTING = """### Types that appear above

Their keys and members are public, but these names are not for importing.
"""
# Users are given these objects; their constructors are private.
NOT_CONSTRUCTED = {"Comparison", "Evaluation", "Figures", "Monitoring", "Trainer"}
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
            return module, as_class(node), doc
    source = imported(module).get(name)
    return find(source, name) if source else None


def exported(module: str) -> list[str]:
    if listing := find(module, "__all__"):
        return ast.literal_eval(listing[1].value)
    return sorted([*imported(module), *(name for name, _, _ in defined(parsed(module).body))])


def as_class(node: ast.stmt) -> ast.stmt:
    """`TypedDict("Name", {...})`, which allows keys such as "for", as if it were a class."""
    match node:
        case ast.Assign(_, ast.Call(ast.Name("TypedDict") as base, [name, ast.Dict(keys, kinds)])):
            pairs = zip(keys, kinds, strict=True)
            body = [ast.AnnAssign(ast.Name(key.value), kind, simple=1) for key, kind in pairs]
            return ast.ClassDef(name.value, [base], [], body, [])
    return node


def is_alias(node: ast.stmt) -> bool:
    return isinstance(node, ast.AnnAssign) and ast.unparse(node.annotation) == "TypeAlias"


def bases_of(module: str, node: ast.stmt) -> list[Definition]:
    """Those that are textmargin's own."""
    found = (find(module, ast.unparse(base)) for base in getattr(node, "bases", ()))
    return [definition for definition in found if definition]


def is_dictionary(module: str, node: ast.stmt) -> bool:
    if "TypedDict" in map(ast.unparse, getattr(node, "bases", ())):
        return True
    return any(is_dictionary(*base[:2]) for base in bases_of(module, node))


class Writer:
    """Describes definitions, and notes the private types that the descriptions mention."""

    def __init__(self) -> None:
        self.public = {name for module in PUBLIC for name in exported(module)}
        self.supporting: dict[str, Definition] = {}
        self.described: set[str] = set()
        self.parameter_types = False
        """Whether they are shown. They are a plugin's contract, but a user's clutter."""

    def code(self, module: str, node: ast.AST) -> str:
        for name in (part.id for part in ast.walk(node) if isinstance(part, ast.Name)):
            found = None if name in self.public else find(module, name)
            if found and (is_alias(found[1]) or is_dictionary(*found[:2])):
                self.supporting[name] = found
        return ast.unparse(node)

    def function(self, module: str, name: str, node: ast.FunctionDef, doc: str) -> str:
        result = self.code(module, node.returns).strip("'")
        if any("property" in ast.unparse(each) for each in node.decorator_list):
            return bullet(f"{name}: {result}", doc)
        arguments = copy.deepcopy(node.args)
        for group in (arguments.posonlyargs, arguments.args):
            group[:] = [each for each in group if each.arg not in ("self", "cls")]
        if arguments.vararg and ast.unparse(arguments.vararg.annotation) == "Never":
            arguments.vararg = None  # it is there only to word an error
        match arguments.kwarg:
            case ast.arg(rest, ast.Subscript(ast.Name("Unpack"), keys)):
                doc += f" `**{rest}` are the keys of {link(self.code(module, keys))}."
                arguments.kwarg.annotation = None
        if not self.parameter_types:
            for each in ast.walk(arguments):
                if isinstance(each, ast.arg):
                    each.annotation = None
        call = f"{name}({self.code(module, arguments)})"
        return bullet(call if result == "None" else f"{call} -> {result}", doc)

    def field(self, module: str, name: str, node: ast.stmt) -> str:
        if not isinstance(node, ast.AnnAssign) or module.endswith(".flags"):
            return name  # a flag's annotation only holds its help
        shown = f"{name}: {self.code(module, node.annotation)}"
        default = node.value
        if isinstance(default, ast.Call):
            given = {each.arg: each.value for each in default.keywords}
            factory = given.get("factory")
            default = given.get("default") or (factory and ast.Call(factory, [], []))
        return f"{shown} = {ast.unparse(default)}" if default else shown

    def members(self, module: str, node: ast.ClassDef, title: str) -> dict[str, str]:
        """A line for each, by name, with the constructor first."""
        lines: dict[str, str] = {}
        set_by_constructor: dict[str, str] = {}
        for name, member, doc in defined(node.body):
            if name == "__init__" and isinstance(member, ast.Assign):  # it is generated
                signature = inspect.signature(getattr(import_module(module), node.name))
                lines = {title: bullet(f"{title}{signature}", "")} | lines
            elif name == "__init__":
                if title not in NOT_CONSTRUCTED:
                    lines = {title: self.function(module, title, member, doc)} | lines
                for target, field, about in defined(member.body):
                    if own := re.fullmatch(r"self\.([a-z]\w*)", target):
                        shown = self.field(module, own[1], field).partition(" = ")[0]
                        set_by_constructor.setdefault(own[1], bullet(shown, about))
            elif name[0] != "_" and name not in lines:  # a property's setter comes second
                if isinstance(member, ast.FunctionDef):
                    lines[name] = self.function(module, name, member, doc)
                else:
                    lines[name] = bullet(self.field(module, name, member), doc)
        others = [
            self.members(*x[:2], title) for x in bases_of(module, node) if x[1].name[0] == "_"
        ]
        for more in (set_by_constructor, *others):
            lines |= {name: line for name, line in more.items() if name not in lines}
        return lines

    def keys(self, module: str, node: ast.ClassDef) -> list[tuple[str, str]]:
        """Each key of a TypedDict with its type, and its docstring."""
        found = [key for base in bases_of(module, node) for key in self.keys(*base[:2])]
        for name, member, doc in defined(node.body):
            match member.annotation:
                case ast.Subscript(ast.Name("NotRequired"), kind):
                    found.append((f"{name}: {self.code(module, kind)}", f"May be absent. {doc}"))
                case ast.Subscript(ast.Name("Annotated"), ast.Tuple([kind, setting])):
                    if isinstance(kind, ast.Constant):
                        kind = ast.parse(kind.value)
                    found.append((f"{name}: {self.code(module, kind)}", setting.args[0].value))
                case kind:
                    found.append((f"{name}: {self.code(module, kind)}", doc))
        return list(dict(found).items())

    def section(self, name: str, definition: Definition) -> list[str]:
        module, node, doc = definition
        if note := NOTES.get(name) or flag_note(node):
            return [bullet(name, note)]
        if isinstance(node, ast.FunctionDef):
            return [self.function(module, name, node, doc)]
        if not isinstance(node, ast.ClassDef):
            return [bullet(f"{name} = {self.code(module, node.value)}", doc)]
        if is_dictionary(module, node):
            keys = itertools.starmap(bullet, self.keys(module, node))
            return paragraphs(f"#### `{name}`", f"{doc} A dictionary of:".strip(), "\n".join(keys))
        bases = [ast.unparse(base) for base in node.bases if ast.unparse(base)[0] != "_"]
        for base in bases_of(module, node):
            if base[1].name in bases and base[1].name not in self.public:
                self.supporting[base[1].name] = base
        if named := [f"`{base}`" for base in bases if not base.startswith(("Protocol", "Generic"))]:
            doc += f" It extends {' and '.join(named)}."
        if any("_flags_for" in ast.unparse(each) for each in node.decorator_list):
            fields = inspect.signature(getattr(import_module(module), name)).parameters
            return [bullet(name, f"{doc} It has {', '.join(f'`{x}`' for x in fields)}.")]
        if members := self.members(module, node, name):
            is_protocol = any(base.startswith("Protocol") for base in bases)
            doc = f"*A protocol.* {doc}" if is_protocol else doc
            return paragraphs(f"#### `{name}`", doc.strip(), "\n".join(members.values()))
        return [bullet(name, doc)]

    def part(self, title: str, names: dict[str, list[str]]) -> list[str]:
        """The names of some modules, and then the supporting types that they first mention."""
        lines = [f"## {title}", ""]
        for module, own in names.items():
            if own:
                sections = [self.section(name, find(module, name)) for name in own]
                lines += [f"### {module}", "", *in_order(sections)]
        sections = {}
        while waiting := self.supporting.keys() - self.described:
            sections |= {name: self.section(name, self.supporting[name]) for name in waiting}
            self.described |= waiting
        return [*lines, SUPPORTING, *in_order([sections[name] for name in sorted(sections)])]


def flag_note(node: ast.stmt) -> str:
    """What an alias such as `Annotated[int, Option(help=...)]` stands for."""
    match node:
        case ast.Assign(_, ast.Subscript(ast.Name("Annotated"), ast.Tuple([kind, flag]))):
            if flag.func.id == "_option":
                about = SETTINGS[flag.args[0].value].help
                return f'A command\'s option of type `{ast.unparse(kind)}`: "{about}"'
            about = next(each.value.value for each in flag.keywords if each.arg == "help")
            return f'A command\'s {flag.func.id.lower()} of type `{ast.unparse(kind)}`: "{about}"'
    return ""


def link(name: str) -> str:
    return f"[`{name}`](#{name.lower()})"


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
    users = {}
    authors = {}
    for module in PUBLIC:
        names = sorted(exported(module), key=lambda name: (not name[0].islower(), name))
        users[module] = [x for x in names if module in FOR_USERS and x not in FOR_PLUGINS]
        authors[module] = [name for name in names if name not in users[module]]
    writer = Writer()
    lines = [HEAD, *writer.part("For users", users)]
    writer.parameter_types = True
    return "\n".join([*lines, *writer.part("For plugin authors", authors)])


if __name__ == "__main__":
    if "--check" not in sys.argv[1:]:
        PAGE.write_text(page(), "utf-8")
    elif PAGE.read_text("utf-8") != page():
        sys.exit("docs/api.md is out of date; run: python docs/write_api.py")
