"""Parse the options that control a code chunk's execution in Quarto, R Markdown, MyST and jupytext."""

import re
from pathlib import Path

from arviz_audit.core.lazy_regex import compile_lazily
from arviz_audit.core.run_cache import cache_per_run
from arviz_audit.documents.document import Block
from arviz_audit.documents.ipython_syntax import OTHER_LANGUAGE_TAG

# Block tags. The first two are standard Jupyter tags, and also represent the other formats' options.
DISABLED = "skip-execution"
MAY_FAIL = "raises-exception"
INLINE = "inline-code"  # an expression inside a sentence, where no statement can be inserted
COMMENTED = "commented-code"  # each line has a comment prefix in the file, which a new line would lack

MYST_OPTIONS = compile_lazily(r"(?:[ \t]*+:[\w-]++:.*\n(?:[ \t]++- .*\n)*+)++|---\r?\n(?s:.*?)\n---\r?\n")
COMMENT_OPTIONS = compile_lazily(r"(?:[ \t]*+#[^\S\n]?\|.*\n)*+")
TAGS_IN_BRACKETS = compile_lazily(r"tags ?[:=] ?\[((?:[^][]|\[[^][]*+\])*+)")
TAGS_ON_LINES = compile_lazily(r"tags:([^\n]*+\n(?:[ \t#|]*+- .*\n)*+)")
TAG = compile_lazily(r"""(?:[^\s,"'[#|]|\[[^]]*+\])++""")
INACTIVE_OPTION = compile_lazily(  # in jupytext, and in marimo
    r"""\bactive ?= ?["'](?![^"']*?ipynb)|["']frozen["']: ?true|\bdisabled(?:="|: *+)[tT]rue"""
)
PROJECT_FILES = ("_quarto.yml", "_quarto.yaml")
DIRECTORY_FILES = ("_metadata.yml", "_metadata.yaml")


def extract_options_header(body: str) -> str:
    """Return the leading lines of the chunk `body` that contain its options."""
    match = MYST_OPTIONS.match(body) or COMMENT_OPTIONS.match(body)
    return match[0] if match else ""


def parse_boolean_option(name: str, options: str, fence_info: str = "") -> bool | None:
    """Return the boolean option `name` from the YAML `options`, else from `fence_info`, else None."""
    match = re.search(rf"(?mi)^[ \t#|]*+{name}: *+(true|false|yes|no)\b", options) or re.search(
        rf"(?i)\b{name} ?= ?(true|false|t|f)\b", fence_info
    )
    return match[1][0] in "tTyY" if match else None


def parse_tags(fence_info: str, header: str) -> tuple[str, ...]:
    match = TAGS_IN_BRACKETS.search(fence_info + header) or TAGS_ON_LINES.search(header)
    tags = [tag for tag in TAG.findall(match[1]) if tag != "-"] if match else []
    return (*tags, DISABLED) if INACTIVE_OPTION.search(fence_info + header) else tuple(tags)


def is_disabled(block: Block) -> bool:
    """Return whether `block` is marked as not executed. Quarto and nbdev options apply in notebooks too."""
    active_formats = [tag.split("-") for tag in block.tags if tag.startswith("active-")]
    return (
        block.is_display_only
        or DISABLED in block.tags
        or OTHER_LANGUAGE_TAG in block.tags
        or any("ipynb" not in formats for formats in active_formats)
        or parse_boolean_option("eval", extract_options_header(block.text + "\n")) is False
    )


@cache_per_run()
def find_project_option(name: str, directory: Path) -> bool | None:
    """Return the boolean option `name` that a Quarto project sets for the absolute path `directory`."""
    for filename in (*DIRECTORY_FILES, *PROJECT_FILES):
        if (directory / filename).is_file():
            value = _read_execute_options(directory / filename).get(name)
            if isinstance(value, bool) or filename in PROJECT_FILES:
                return value if isinstance(value, bool) else None
    is_root = directory.parent == directory or (directory / ".git").exists()
    return None if is_root else find_project_option(name, directory.parent)


def _read_execute_options(path: Path) -> dict[str, object]:
    import yaml

    try:
        settings = yaml.safe_load(path.read_bytes())
        options = {**settings, **(settings.get("execute") or {})}
    except OSError, yaml.YAMLError, TypeError, AttributeError, ValueError, RecursionError:
        return {}  # Quarto would refuse to render the project
    return options
