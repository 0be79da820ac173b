"""Which of an input's fields go into the output, and refusing to put a new field in the place of a user's."""

from collections.abc import Sequence

from ...modelling.columns.column import SHAPEFILE_NAME_LENGTH
from ...modelling.errors import InputError, listed
from ...modelling.fields import Field
from ...modelling.fields.ownership import own_fields
from ..run import Run


def fields_to_keep(run: Run, name: str, layer_name: str, declared: Sequence[Field]) -> list[int]:
    """The input's fields less those of an earlier run. Called before the work, so that a clash stops it early."""
    source, prefix = run.layers[layer_name], run.prefix()
    names = source.fields.names()
    ours, fixed = own_fields(names, declared, prefix), [field for field in declared if not field.placeholder]
    if prefix and name in run.destinations and run.destinations[name].suffix == ".shp":
        raise InputError(
            f"With PREFIX, the new field names are longer than a Shapefile's {SHAPEFILE_NAME_LENGTH} characters. "
            "Save to a GeoPackage."
        )
    kept = [index for index, found in enumerate(names) if found not in ours]
    refuse_clash(run, layer_name, kept, fixed)
    return kept


def refuse_clash(run: Run, layer_name: str, kept: list[int], added: Sequence[Field]) -> None:
    source = run.layers[layer_name]
    new = {(run.prefix() + field.name).casefold() for field in added}
    taken = [found for index in kept if (found := source.fields.at(index).name()).casefold() in new]
    if taken:
        raise InputError(
            f"'{source.name}' already has the field {listed(taken)}, which this tool would add. "
            "Set PREFIX, for example to po_, so that both are kept."
        )
