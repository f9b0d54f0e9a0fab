"""Record the signatures of the `BY_PACKAGE` functions from source, for libraries that install slowly.

    python -m tests.libraries.record_signatures

Each release is downloaded without its dependencies, and parsed without being imported.
"""

import ast
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from uv import find_uv_bin

from arviz_audit.libraries.interval_functions.third_party import BY_PACKAGE

SIGNATURES_PATH = Path(__file__).with_name("signatures.json")
RELEASES = {
    "preliz": ["preliz==0.28.0"],
    "bambi": ["bambi==0.21.0"],
    "pymc_bart": ["pymc-bart==0.13.1"],
    "causalpy": ["causalpy==0.9.0", "causalpy==0.8.0"],
    "pymc_marketing": ["pymc-marketing==1.3.0", "pymc-marketing==0.19.4"],
    "numpyro": ["numpyro==0.23.0"],
    "pyro": ["pyro-ppl==1.9.2"],
    "cmdstanpy": ["cmdstanpy==2.0.0"],
    "meridian": ["google-meridian==2.1.0"],
    "corner": ["corner==2.3.0"],
    "bilby": ["bilby==2.8.3"],
    "empiricaldist": ["empiricaldist==0.10.0"],
    "scipy": ["scipy==1.18.1"],
    "seaborn": ["seaborn==0.13.2"],
}
# Public access path -> class that defines the methods, where the two differ.
DEFINING_CLASSES = {
    "MMM.plot": "MMMPlotSuite",
    "MMM.plot_interactive": "MMMPlotlyFactory",
    "MMM.summary": "MMMSummaryFactory",
    "MMM": "MMMModelBuilder",
}


def iter_definitions(directory):
    """Yield (module path, qualified name, node) for each top-level statement and class member."""
    for path in sorted(directory.rglob("*.py"), reverse=True):
        if "tests" not in path.parts and "compat" not in path.parts:
            for node in ast.parse(path.read_bytes()).body:
                methods = node.body if isinstance(node, ast.ClassDef) else ()
                yield path.as_posix(), getattr(node, "name", ""), node
                for method in methods:
                    name = f"{node.name}.{getattr(method, 'name', '')}"
                    yield path.as_posix(), name.removesuffix(".__init__"), method


def extract_signature(node, constants):
    """Return the parameter names of `node`, with `*` before keyword-only ones, and its numeric defaults."""
    arguments = node.args
    positional = [
        argument.arg for argument in arguments.posonlyargs + arguments.args if argument.arg != "self"
    ]
    keyword_only = [argument.arg for argument in arguments.kwonlyargs]
    default_nodes = dict(zip(positional[::-1], arguments.defaults[::-1], strict=False))
    default_nodes |= {
        name: default for name, default in zip(keyword_only, arguments.kw_defaults, strict=True) if default
    }
    defaults = {}
    for name, default in default_nodes.items():
        text = ast.unparse(default)
        text = constants.get(text.rpartition(".")[2], text)
        if re.fullmatch(r"[\d.,() ]+", text):
            defaults[name] = ast.literal_eval(text)
    return {"parameters": " ".join([*positional, "*", *keyword_only]), "defaults": defaults}


def record_signatures(package, requirement, names):
    with tempfile.TemporaryDirectory() as directory:
        install_arguments = ["pip", "install", "-q", "--no-deps", "--python", sys.executable]
        install_arguments += ["--python-version", "3.13"]  # some releases support no later version
        subprocess.run([find_uv_bin(), *install_arguments, "--target", directory, requirement], check=True)
        package_directory = Path(directory, package)
        functions = [
            entry for entry in iter_definitions(package_directory) if isinstance(entry[2], ast.FunctionDef)
        ]
        constants_source = "".join(path.read_text() for path in package_directory.rglob("constants.py"))
    constants = dict(re.findall(r"(?m)^([A-Z_]+)(?:: float)? = ([\d.]+)$", constants_source))
    for name in names:
        module, qualified_name = re.fullmatch(r"((?:[a-z]\w*\.)*)(.+)", name).groups()
        class_name, _, method = qualified_name.rpartition(".")
        qualified_name = (
            f"{DEFINING_CLASSES[class_name]}.{method}" if class_name in DEFINING_CLASSES else qualified_name
        )
        nodes = [
            node
            for path, defined_name, node in functions
            if defined_name == qualified_name and module.replace(".", "/")[:-1] in path
        ]
        if nodes:
            yield f"{package}.{name}", {"release": requirement, **extract_signature(nodes[-1], constants)}


if __name__ == "__main__":
    signatures = {}
    for package, rows in BY_PACKAGE.items():
        for requirement in reversed(RELEASES[package]):
            signatures |= record_signatures(package, requirement, rows)
    lines = (f" {json.dumps(name)}: {json.dumps(entry)}" for name, entry in sorted(signatures.items()))
    SIGNATURES_PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n")
