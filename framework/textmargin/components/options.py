"""A component's options: declaring, describing and converting them."""

import builtins
import functools
import inspect
import math
import numbers
import os
import sys
import types
import typing
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeVar

import attrs

from textmargin.errors import ConfigError, unknown_name

T = TypeVar("T")

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
# For each annotation that means a list, the type to build.
_LIST_TYPES: dict[Any, type] = {tuple: tuple, list: list, Sequence: tuple}
_TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def option(
    default: T,
    help: str,
    *,
    above: float | None = None,
    at_least: float | None = None,
    at_most: float | None = None,
    saved_default: T | None = None,
) -> T:
    """An attrs field with a line of help and, for numbers, bounds.

    `saved_default` is the value for models that were saved before the option existed.
    """

    def check(_: object, field: "attrs.Attribute[Any]", value: Any) -> None:
        if isinstance(value, list | tuple):
            for item in value:
                check(_, field, item)
        if not isinstance(value, numbers.Real):
            return
        number = float(value)
        if above is not None and not number > above:
            constraint = f"above {above}"
        elif at_least is not None and not number >= at_least:
            constraint = f"at least {at_least}"
        elif at_most is not None and not number <= at_most:
            constraint = f"at most {at_most}"
        else:
            return
        raise ConfigError(f"option '{field.name}' must be {constraint}, not {value}")

    bounded = any(bound is not None for bound in (above, at_least, at_most))
    metadata = {"help": help, "bounded": bounded, "saved_default": saved_default}
    return attrs.field(default=default, validator=check, metadata=metadata)


def _fields(component: type) -> dict[str, Any]:
    if not attrs.has(component):
        return {}
    return {field.name: field for field in attrs.fields(component) if field.init}


class _StandIn(type):
    """Lets a class be used as a module or a generic type, as in `npt.NDArray[np.float32]`."""

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(typing, name, cls)

    def __getitem__(cls, _: Any) -> Any:
        return cls


class _Unknown(metaclass=_StandIn):
    """Whatever a plugin's module imports only under `TYPE_CHECKING`."""


class _Names(dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        return getattr(builtins, name, None) or getattr(typing, name, _Unknown)


def _declared(owner: type) -> dict[str, Any]:
    try:
        return inspect.get_annotations(owner)
    except NameError:  # since Python 3.14, which postpones annotations without making them text
        import annotationlib

        return annotationlib.get_annotations(owner, format=annotationlib.Format.STRING)


def _annotation(component: type, field: Any) -> Any:
    """An option's type. Each is resolved alone, so one unknown name does not spoil the rest."""
    owner = next((each for each in component.__mro__ if field.name in _declared(each)), None)
    annotation = _declared(owner)[field.name] if owner else field.type
    module = sys.modules.get((owner or component).__module__)
    try:
        while isinstance(annotation, str):  # quoted as well as postponed
            annotation = eval(annotation, {}, _Names(vars(module) if module else {}))
    except (AttributeError, SyntaxError, TypeError):  # it suits only a type checker
        annotation = _Unknown
    if annotation is None:
        annotation = _Unknown
    if annotation is _Unknown and type(field.default) in _TYPE_NAMES:
        return type(field.default)
    parts = typing.get_args(annotation) if _is_union(annotation) else (annotation,)
    if _Unknown in parts and field.metadata.get("bounded"):  # as text, it would escape its bounds
        return annotation | int | float
    return annotation


@functools.lru_cache(maxsize=256)
def _annotations(component: type) -> dict[str, Any]:
    return {name: _annotation(component, field) for name, field in _fields(component).items()}


def options_of(component: object) -> dict[str, Any]:
    """Every option of a component with its value."""
    return {name: getattr(component, name) for name in _fields(type(component))}


def saved_defaults(component: type) -> dict[str, Any]:
    """The options that have another value than their default where a saved model lacks them."""
    values = {name: x.metadata.get("saved_default") for name, x in _fields(component).items()}
    return {name: value for name, value in values.items() if value is not None}


def describe_options(component: type) -> dict[str, dict[str, Any]]:
    """The type, default and help of each option of a component class."""
    annotations = _annotations(component)
    described = {}
    for name, field in _fields(component).items():
        default = field.default
        if isinstance(default, attrs.Factory):  # type: ignore[arg-type]
            default = None if default.takes_self else default.factory()
        described[name] = {
            "type": _type_name(annotations[name]),
            "default": None if default is attrs.NOTHING else default,
            "required": default is attrs.NOTHING,
            "help": field.metadata.get("help", ""),
        }
    return described


def instantiate(component: type, options: Mapping[str, Any], title: str) -> Any:
    """Build a component from options given as text or as values. `title` names it in errors."""
    fields = _fields(component)
    annotations = _annotations(component)
    arguments = {}
    for name, value in options.items():
        if name not in fields:
            raise ConfigError(f"{title}: {unknown_name('option', name, fields)}")
        try:
            arguments[fields[name].alias] = convert(value, annotations[name])
        except (ValueError, OverflowError):
            expected = _type_name(annotations[name])
            raise ConfigError(
                f"{title}: option '{name}' must be {expected}, not {value!r}"
            ) from None
    for name, field in fields.items():
        if field.default is attrs.NOTHING and name not in options:
            raise ConfigError(f"{title}: option '{name}' is required")
    try:
        return component(**arguments)
    except (TypeError, ValueError) as error:
        raise ConfigError(f"{title}: {error.args[0] if error.args else error}") from error


def _is_union(annotation: Any) -> bool:
    return typing.get_origin(annotation) in (typing.Union, types.UnionType)


def _has_fixed_length(annotation: Any) -> bool:
    """Whether it is like `tuple[int, str]`, and not like `tuple[int, ...]`."""
    arguments = typing.get_args(annotation)
    return typing.get_origin(annotation) is tuple and len(arguments) > 1 and ... not in arguments


def _type_name(annotation: Any) -> str:
    arguments = typing.get_args(annotation)
    if _is_union(annotation):
        return " or ".join(dict.fromkeys(map(_type_name, arguments)))
    if typing.get_origin(annotation) is Literal:
        return "one of " + ", ".join(map(str, arguments))
    if typing.get_origin(annotation) in _LIST_TYPES:
        return f"a list of {len(arguments)}" if _has_fixed_length(annotation) else "a list"
    return "none" if annotation is type(None) else _TYPE_NAMES.get(annotation, "any value")


def convert(value: Any, annotation: Any) -> Any:
    """`value` as the annotated type; ValueError if it is not one."""
    origin = typing.get_origin(annotation)
    arguments = typing.get_args(annotation)
    if value is None and type(None) in arguments:
        return None
    if _is_union(annotation):
        # These accept anything, so they come last.
        for argument in sorted(arguments, key=lambda kind: kind in (str, Any, _Unknown)):
            try:
                return convert(value, argument)
            except ValueError:
                continue
    elif origin is Literal:
        for choice in arguments:
            if str(choice).lower() == str(value).lower():
                return choice
    elif origin in _LIST_TYPES:
        items = value.split() if isinstance(value, str) else value
        if isinstance(items, list | tuple):
            if _has_fixed_length(annotation):
                kinds = arguments
            else:
                item_kind = arguments[0] if arguments else Any
                kinds = (item_kind,) * len(items)
            return _LIST_TYPES[origin](convert(*pair) for pair in zip(items, kinds, strict=True))
    elif annotation is type(None):
        if str(value).lower() == "none":
            return None
    elif annotation is bool:
        if str(value).lower() in _BOOLEANS:
            return _BOOLEANS[str(value).lower()]
    elif annotation in (int, float):
        if isinstance(value, str | numbers.Real) and not isinstance(value, bool):
            if annotation is int and str(value).removeprefix("-").isdecimal():
                return int(str(value))  # a float would round a large seed
            number = float(value)
            if math.isfinite(number) and (annotation is float or number.is_integer()):
                return annotation(number)
    elif annotation is str:
        if isinstance(value, str | os.PathLike):
            return os.fspath(value)
    else:
        return value
    raise ValueError(value)
