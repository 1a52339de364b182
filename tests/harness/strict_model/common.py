"""What the two APIs share: errors, a checker of shapes, and requests and replies in neutral terms."""
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NoReturn

Json = dict[str, Any]

NUMBER = (int, float)
COUNT = range(1, 2**31)
TYPE_NAMES = {str: "a string", int: "an integer", float: "a number", bool: "a boolean", list: "an array",
              dict: "an object", type(None): "null"}
SCHEMA_TYPES = {"object", "array", "string", "integer", "number", "boolean", "null"}
UNIONS = ("anyOf", "oneOf", "allOf")


@dataclass
class ApiError(Exception):
    message: str
    status: int = 400
    code: str | None = None
    param: str | None = None


@dataclass
class Conversation:
    system: str
    tools: list[str]
    answers: list[tuple[str, list[str]]] = field(default_factory=list)  # Each assistant message's text and call ids.
    results: list[str] = field(default_factory=list)
    prompts: list[str] = field(default_factory=list)

    def saw_answer(self, text: str, ids: list[str]) -> None:
        self.answers.append((text, ids))
        self.results, self.prompts = [], []


@dataclass
class Reply:
    say: str
    think: str | None = None
    redacted: bool = False
    calls: list[tuple[str, str, str]] = field(default_factory=list)  # The id less its prefix, tool, JSON text.
    stop: str | None = None
    usage: dict[str, int] = field(default_factory=dict)
    omit_usage: bool = False
    unfinished: bool = False  # The stream stops after the text.


@dataclass
class Tagged:
    """A union of objects that one field tells apart."""

    tag: str
    shapes: dict[str, Json]


def reject(path: str, problem: str, code: str | None = None) -> NoReturn:
    raise ApiError(f"{path}: {problem}" if path else problem, code=code, param=path or None)


def type_of(shape: Any) -> type:
    kinds: dict[type, type] = {type: shape, Tagged: dict, re.Pattern: str, set: str, range: int}
    return kinds.get(type(shape), type(shape))


def check_shape(value: Any, shape: Any, path: str = "") -> None:
    """A shape is a type, None, a set of strings, a pattern, a range, [item], a Tagged, a dict of fields (optional
    ones end in "?"), or a tuple of shapes of different types."""
    options = shape if isinstance(shape, tuple) else (shape,)
    by_type = {type_of(option): option for option in options}
    if type(value) not in by_type:  # Not isinstance, to which true is an integer.
        reject(path, "expected " + " or ".join(TYPE_NAMES[kind] for kind in by_type), "invalid_type")
    shape, inside = by_type[type(value)], f"{path}." if path else ""
    match shape:
        case set() if value not in shape:
            reject(path, f"{value!r} is not one of {', '.join(sorted(shape))}", "invalid_value")
        case re.Pattern() if not shape.fullmatch(value):
            reject(path, f"{value!r} does not match {shape.pattern}", "invalid_value")
        case range() if value not in shape:
            reject(path, f"must be from {shape[0]} to {shape[-1]}", "invalid_value")
        case list():
            for index, item in enumerate(value):
                check_shape(item, shape[0], f"{inside}{index}")
        case Tagged():
            check_shape(value.get(shape.tag), set(shape.shapes), inside + shape.tag)
            check_shape(value, {shape.tag: str, **shape.shapes[value[shape.tag]]}, path)
        case dict():
            fields = {name.removesuffix("?"): inner for name, inner in shape.items()}
            for name in shape:
                if not name.endswith("?") and name not in value:
                    reject(inside + name, "required field is missing", "missing_required_parameter")
            for name, item in value.items():
                if name not in fields:
                    reject(inside + name, "unknown field", "unknown_parameter")
                check_shape(item, fields[name], inside + name)


def check_schema(schema: Any, path: str, needs_items: bool, top: bool = True) -> None:
    """Covers the keywords of JSON Schema that tools commonly use, and lets the others pass."""
    check_shape(schema, dict if top else (dict, bool), path)
    if isinstance(schema, bool):
        return
    if top and (schema.get("type") != "object" or schema.keys() & UNIONS):
        reject(path, "the schema must have type object, with no union at the top", "invalid_function_parameters")
    keywords = {"type": (SCHEMA_TYPES, [SCHEMA_TYPES]), "properties": dict, "required": [str], "enum": list,
                "description": str, "minimum": NUMBER, "maximum": NUMBER, **dict.fromkeys(UNIONS, list)}
    for name, shape in keywords.items():
        if name in schema:
            check_shape(schema[name], shape, f"{path}.{name}")
    if needs_items and schema.get("type") == "array" and "items" not in schema:
        reject(path, "an array's schema needs items", "invalid_function_parameters")
    inner = {f"properties.{name}": item for name, item in schema.get("properties", {}).items()}
    inner |= {name: schema[name] for name in ("items", "additionalProperties") if name in schema}
    inner |= {f"{name}.{i}": item for name in UNIONS for i, item in enumerate(schema.get(name, []))}
    for name, item in inner.items():
        check_schema(item, f"{path}.{name}", needs_items, top=False)


def parse(text: str) -> Any:
    """Python alone would let NaN and half a surrogate pair through. Raises ValueError."""
    value = json.loads(text)
    json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    return value


def dump(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def blocks_of(content: str | list[Json] | None) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def texts_of(content: str | list[Json] | None) -> list[str]:
    return [block["text"] for block in blocks_of(content) if block["type"] == "text"]


def pieces(text: str) -> Iterator[str]:
    size = max(min(len(text) // 3, 8), len(text) // 200, 1)  # Capped in number, so that a huge text stays quick.
    return (text[start:start + size] for start in range(0, len(text), size))
