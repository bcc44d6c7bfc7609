"""Misshapen parts of what a server lists. Clients and providers refuse a whole list for one of them."""

import contextlib
from collections.abc import Mapping
from types import UnionType
from typing import Any
from urllib.parse import unquote

from aurelio.adapters.backends.mcp.protocol import Json, McpError, decode, table, tables

Kinds = Mapping[str, type | UnionType]

MAX_DEPTH = 64
ITEM_FIELDS: Kinds = {
    **dict.fromkeys(("name", "title", "description", "mimeType"), str),
    **dict.fromkeys(("annotations", "execution", "_meta"), dict),
    **dict.fromkeys(("icons", "arguments"), list),
    "size": int,
}
ANNOTATIONS: Kinds = {
    **dict.fromkeys(("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"), bool),
    "title": str,
    "audience": list,
    "priority": int | float,
    "lastModified": str,
}
PROMPT_ARGUMENT: Kinds = {"title": str, "description": str, "required": bool}
ICON: Kinds = {"mimeType": str, "sizes": list, "theme": str}

SCHEMA_TABLES = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
SCHEMA_LISTS = ("allOf", "anyOf", "oneOf", "prefixItems")
SCHEMAS = ("items", "additionalProperties", "propertyNames", "contains", "not", "if", "then", "else")
KEYWORDS: Kinds = {
    **dict.fromkeys(SCHEMA_TABLES, dict),
    **dict.fromkeys((*SCHEMA_LISTS, "required", "enum", "examples"), list),
    **dict.fromkeys(("title", "description", "format", "pattern", "$ref", "$schema"), str),
    **dict.fromkeys(
        ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"), int
    ),
    **dict.fromkeys(
        ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"), int | float
    ),
    **dict.fromkeys(("uniqueItems", "deprecated", "readOnly", "writeOnly"), bool),
}
TYPES = {name: name for name in ("string", "number", "integer", "boolean", "array", "object", "null")}
TYPES |= {
    "str": "string",
    "float": "number",
    "int": "integer",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}


class NestedTooDeeply(Exception):
    pass


def repaired_tool(tool: Json) -> Json:
    """A keyword of the wrong kind is dropped. That only loosens the schema, and the server checks anyway."""
    schema = tool.get("inputSchema")
    if isinstance(schema, str):
        with contextlib.suppress(McpError):
            schema = decode(schema)
    return repaired_item(tool) | {"inputSchema": _schema(schema, schema, 0) | {"type": "object"}}


def repaired_item(item: Json) -> Json:
    item = _well_typed(item, ITEM_FIELDS)
    if "annotations" in item:
        item["annotations"] = _well_typed(item["annotations"], ANNOTATIONS)
    for key, needed, kinds in (("arguments", "name", PROMPT_ARGUMENT), ("icons", "src", ICON)):
        if key in item:
            item[key] = [_well_typed(e, kinds) for e in tables(item, key) if isinstance(e.get(needed), str)]
    return item


def _well_typed(fields: Json, kinds: Kinds) -> Json:
    return {
        key: value
        for key, value in fields.items()
        if key not in kinds
        or (isinstance(value, kinds[key]) and isinstance(value, bool) == (kinds[key] is bool))
    }


def _schema(given: Any, root: Any, depth: int) -> Json:
    if depth > MAX_DEPTH:
        raise NestedTooDeeply
    if not isinstance(given, dict):
        return {"not": {}} if given is False else _schema({"type": given}, root, depth)
    schema = _well_typed(given, KEYWORDS)
    for key, value in list(schema.items()):
        if key in SCHEMA_TABLES:
            schema[key] = {name: _schema(inner, root, depth + 1) for name, inner in value.items()}
        elif key in SCHEMA_LISTS or (key == "items" and isinstance(value, list)):
            schema[key] = [_schema(inner, root, depth + 1) for inner in value]
        elif key in SCHEMAS and not isinstance(value, bool):
            schema[key] = _schema(value, root, depth + 1)
        if (key in (*SCHEMA_LISTS, "enum") and not value) or (key == "$ref" and _is_dangling(value, root)):
            del schema[key]
    _repair_type(schema)
    # Draft 3 marked a required property on the property itself.
    properties = table(given, "properties")
    marked = [name for name in properties if table(properties, name).get("required") is True]
    if required := [*schema.get("required", ()), *marked]:
        schema["required"] = list(dict.fromkeys(name for name in required if isinstance(name, str)))
    return schema


def _repair_type(schema: Json) -> None:
    given = schema.get("type")
    names = [TYPES.get(str(name).lower()) for name in (given if isinstance(given, list) else [given])]
    if not names or None in names:
        schema.pop("type", None)
    else:
        schema["type"] = list(dict.fromkeys(names)) if isinstance(given, list) else names[0]
    if "array" in names:  # OpenAI refuses an array without it
        schema.setdefault("items", {})


def _is_dangling(reference: str, root: Any) -> bool:
    for step in unquote(reference).split("/")[1:] if reference.startswith("#/") else ():
        try:
            root = root[int(step) if isinstance(root, list) else step.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            return True
    return False
