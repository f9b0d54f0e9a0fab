"""Parse the manifest formats. Only dependencies that every installation gets count as constraints."""

import ast
import tomllib
from collections.abc import Iterator
from typing import Any

from arviz_audit.project.dependencies.specifiers import Requirements, parse_requirement_lines

REQUIRED_TABLES = (
    "dependencies",  # in pixi.toml and in inline script metadata
    "pypi-dependencies",
    "packages",  # in a Pipfile
    "project.dependencies",
    "tool.poetry.dependencies",
    "tool.pixi.dependencies",
    "tool.pixi.pypi-dependencies",
    "tool.uv.constraint-dependencies",
)
PYTHON_KEYS = ("requires-python", "project.requires-python", "requires.python_version")
OVERRIDES_TABLE = "tool.uv.override-dependencies"
CONDITION_KEYS = {"python", "markers", "platform", "sys_platform", "optional"}  # in a Poetry or Pipfile entry


def parse_toml_manifest(text: str) -> Requirements:
    try:
        data = tomllib.loads(text)
        unconstrained = parse_requirement_lines(_iter_all_entries(data), keep_specifiers=False)
    except tomllib.TOMLDecodeError, RecursionError:
        return []
    overrides = parse_requirement_lines(_iter_entries(_get_nested_value(data, OVERRIDES_TABLE)))
    lines = [line for table in REQUIRED_TABLES for line in _iter_entries(_get_nested_value(data, table))]
    lines += [f"python {version}" for key in PYTHON_KEYS if (version := _get_nested_value(data, key))]
    required = [pair for pair in parse_requirement_lines(lines) if pair[0] not in dict(overrides)]
    return [*required, *overrides, *unconstrained]


def _get_nested_value(data: Any, dotted_key: str) -> Any:
    for key in dotted_key.split("."):
        data = data.get(key) if isinstance(data, dict) else None
    return data


def _iter_entries(table: Any) -> Iterator[object]:
    """Yield the requirement lines in `table`, a list of lines or a mapping of names to versions."""
    if isinstance(table, list):
        yield from table
    for name, entry in table.items() if isinstance(table, dict) else ():
        if isinstance(entry, dict) and not any(map(entry.get, CONDITION_KEYS)):
            entry = entry.get("version")
        yield f"{name} {entry}" if isinstance(entry, str) else name


def _iter_all_entries(node: Any, is_dependency_table: bool = False) -> Iterator[object]:
    """Yield the entries of every dependency table in `node`, including extras, groups and features."""
    if is_dependency_table:
        yield from _iter_entries(node)
    for name, child in node.items() if isinstance(node, dict) else ():
        yield from _iter_all_entries(child, is_dependency_table or "dependenc" in name or "packages" in name)


def parse_conda_environment(text: str) -> Requirements:
    if not text.startswith("dependencies:") and "\ndependencies:" not in text:
        return []
    import yaml

    try:
        # `BaseLoader` converts no scalars, so a version such as 0.20 stays a string.
        environment = yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError, RecursionError:
        return []
    dependencies = environment.get("dependencies") or [] if isinstance(environment, dict) else []
    pip_lines = [line for entry in dependencies if isinstance(entry, dict) for line in entry.get("pip") or []]
    return parse_requirement_lines([*dependencies, *pip_lines])


def parse_setup_cfg(text: str) -> Requirements:
    from configparser import ConfigParser, Error

    parser = ConfigParser(interpolation=None)
    try:
        parser.read_string(text)
    except Error:
        return []
    python = parser.get("options", "python_requires", fallback="")
    return parse_requirement_lines(
        [*parser.get("options", "install_requires", fallback="").splitlines(), f"python {python}"]
    )


def parse_setup_py(text: str) -> Requirements:
    """Return the requirements that are literals, either in the call or in a module-level variable."""
    try:
        module = ast.parse(text)
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return []
    assignments = (statement for statement in module.body if isinstance(statement, ast.Assign))
    variables = {getattr(statement.targets[0], "id", ""): statement.value for statement in assignments}
    lines: list[object] = []
    for keyword in (node for node in ast.walk(module) if isinstance(node, ast.keyword)):
        value = variables.get(keyword.value.id) if isinstance(keyword.value, ast.Name) else keyword.value
        if keyword.arg == "install_requires":
            lines += [item.value for item in getattr(value, "elts", ()) if isinstance(item, ast.Constant)]
        elif keyword.arg == "python_requires" and isinstance(value, ast.Constant):
            lines.append(f"python {value.value!s}")
    return parse_requirement_lines(lines)
