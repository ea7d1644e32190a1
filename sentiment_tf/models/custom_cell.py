"""Resolution of the `cell` setting. Only a name from the caller is imported, never one from a model directory."""

import functools
import importlib
import os
import sys
from collections.abc import Callable

from sentiment_tf.config.schema import ModelConfig
from sentiment_tf.errors import InputError, Setting
from sentiment_tf.layers.tree_cells import TreeCell

type CellArgument = str | type[TreeCell] | TreeCell | None  # A string is `module:Class`, or several joined by commas.


def get_qualified_name(cell: object) -> str:
    """Return `module:Class` for such a string, a class or an instance."""
    if isinstance(cell, str):
        return cell
    cell_class = cell if isinstance(cell, type) else type(cell)
    return f"{cell_class.__module__}:{cell_class.__name__}"


def create_cell_factory(model_config: ModelConfig, cell: CellArgument) -> Callable[[], TreeCell] | None:
    """Return a factory for the cell in `cell` that matches `model_config.cell`, or None if that is empty."""
    if not model_config.cell:
        return None
    candidates = {get_qualified_name(value): value for value in (cell.split(",") if isinstance(cell, str) else [cell])}
    matching_cells = [value for name, value in candidates.items() if name.endswith(f":{model_config.cell_class}")]
    selected_cell = candidates.get(model_config.cell, matching_cells[0] if len(matching_cells) == 1 else None)
    if selected_cell is None:
        raise InputError(
            t"This model has a custom cell, and loading never imports code; pass {Setting('cell', model_config.cell)}"
        )
    if isinstance(selected_cell, TreeCell):
        return selected_cell.create_instance
    cell_class = _import_attribute(selected_cell) if isinstance(selected_cell, str) else selected_cell
    if not (isinstance(cell_class, type) and issubclass(cell_class, TreeCell)):
        name = get_qualified_name(selected_cell)
        raise InputError(t"{Setting('cell')} must be a subclass of sentiment_tf.layers.TreeCell; got {name}")
    return functools.partial(cell_class, model_config.hidden_size)


def _import_attribute(qualified_name: str) -> object:
    module_name, _, attribute_name = qualified_name.rpartition(":")
    if not module_name:
        raise InputError(t"{Setting('cell')} must have the form module:Class; got {qualified_name!r}")
    sys.path.append(os.getcwd())  # `python -m` searches the working directory, but a console script does not.
    try:
        return getattr(importlib.import_module(module_name), attribute_name)
    except (ImportError, AttributeError) as error:
        raise InputError(
            t"{Setting('cell', qualified_name)} can't be imported ({error}); run from its directory, or set PYTHONPATH"
        ) from error
    finally:
        sys.path.pop()
