"""Rules on the package's structure, checked on its source without importing it."""

import ast
import configparser
import functools
import graphlib

import pytest

from sentiment_tf.config.model_types import MODEL_TYPES
from tests.helpers.files import REPOSITORY_ROOT

PACKAGE = "sentiment_tf"
# Each imports only from those before it. docs/architecture.md has the same order.
TENSORFLOW_FREE_PACKAGES = [
    *("errors", "escaping", "logs", "limits", "paths", "runtime", "predictions"),
    *("config", "trees", "io", "data", "model_format"),
]
IMPORT_ORDER = [
    *TENSORFLOW_FREE_PACKAGES,
    *("ops", "text", "layers", "models", "inference", "summary", "evaluation", "export", "training", "views"),
    *("serving", "api", "__init__", "sklearn", "experiments", "cli", "__main__"),
]
SOURCE_PATHS = {
    ".".join(path.relative_to(REPOSITORY_ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted((REPOSITORY_ROOT / PACKAGE).rglob("*.py"))
}


@functools.cache
def parse_module(module):
    return ast.parse(SOURCE_PATHS[module].read_text(encoding="utf-8"))


def find_imports(tree):
    """Return every module that `tree` imports, inside functions and under `TYPE_CHECKING` too."""
    modules = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"relative import on line {node.lineno}"
            submodules = (f"{node.module}.{alias.name}" for alias in node.names)
            modules.update(submodule if submodule in SOURCE_PATHS else node.module for submodule in submodules)
    return modules


def build_import_graph():
    return {module: find_imports(parse_module(module)) & SOURCE_PATHS.keys() for module in SOURCE_PATHS}


def get_package(module):
    return [*module.split("."), "__init__"][1]


@pytest.mark.parametrize(
    "source",
    [
        "import sentiment_tf.cli.main",
        "if TYPE_CHECKING:\n    from sentiment_tf.cli.main import main",
        "def load():\n    from sentiment_tf.cli import main",
    ],
)
def test_find_imports_sees_deferred_imports(source):
    assert find_imports(ast.parse(source)) == {"sentiment_tf.cli.main"}


def test_modules_have_no_import_cycle():
    graphlib.TopologicalSorter(build_import_graph()).prepare()  # Raises CycleError with the cycle's modules.


def test_packages_import_only_from_earlier_packages():
    violations = [
        (module, imported)
        for module, imports in build_import_graph().items()
        for imported in imports
        if IMPORT_ORDER.index(get_package(imported)) > IMPORT_ORDER.index(get_package(module))
    ]
    assert violations == []


@pytest.mark.parametrize(
    ("libraries", "allowed_packages"),
    [
        ({"tensorflow", "keras"}, set(IMPORT_ORDER) - {*TENSORFLOW_FREE_PACKAGES, "summary", "views"}),
        ({"absl"}, {"config", "cli"}),
        ({"tools", "tests", "torch"}, set()),
    ],
    ids=["tensorflow", "absl", "outside_the_wheel"],
)
def test_libraries_are_imported_only_by_allowed_packages(libraries, allowed_packages):
    violations = [
        (module, imported)
        for module in SOURCE_PATHS
        for imported in find_imports(parse_module(module))
        if imported.partition(".")[0] in libraries and get_package(module) not in allowed_packages
    ]
    assert violations == []


def test_model_types_are_never_compared_by_name():
    violations = [
        (module, node.lineno)
        for module in SOURCE_PATHS
        for node in ast.walk(parse_module(module))
        if isinstance(node, ast.Compare)
        for operand in (node.left, *node.comparators)
        for element in getattr(operand, "elts", [operand])
        if isinstance(element, ast.Constant) and element.value in MODEL_TYPES
    ]
    assert violations == []


def test_setup_cfg_lists_every_package():
    setup = configparser.ConfigParser()
    setup.read(REPOSITORY_ROOT / "setup.cfg")
    expected = {module for module, path in SOURCE_PATHS.items() if path.name == "__init__.py"}
    assert set(setup["options"]["packages"].split()) == {*expected, "sentiment_tf.presets"}
