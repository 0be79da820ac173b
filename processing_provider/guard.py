"""Refusing an output that would destroy an input, another output or a layer beside it.

QGIS empties a file as soon as it opens a sink there, and then reports success.
"""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from qgis.core import QgsDataSourceUri, QgsMapLayer, QgsProject, QgsProviderRegistry, QgsVectorFileWriter

from ..modelling.errors import InputError, listed

_CONTAINERS = {".gpkg", ".sqlite", ".db", ".gdb", ".xlsx", ".ods", ".kml"}
_SHAPEFILE = {".shp", ".dbf", ".shx", ".prj", ".cpg"}
_STYLE_TABLE = "layer_styles"


@dataclass(frozen=True)
class Place:
    """A file or a database, and a table in it. Without a table, a destination replaces the whole file.

    A destination's `address` is its path as typed, or its source for the `provider` of a database server.
    """

    store: str
    table: str = ""
    is_file: bool = True
    is_layer: bool = False
    address: str = field(default="", compare=False)
    provider: str = field(default="", compare=False)

    @property
    def is_container(self) -> bool:
        return self.suffix in _CONTAINERS

    @property
    def suffix(self) -> str:
        return Path(self.store).suffix.lower() if self.is_file else ""

    def shares_store(self, other: "Place") -> bool:
        if not (self.is_file and other.is_file):
            return self.store == other.store
        ours, theirs = (
            Path(place.store).with_suffix(".shp") if place.suffix in _SHAPEFILE else Path(place.store)
            for place in (self, other)
        )
        if ours.exists() and theirs.exists():
            return ours.samefile(theirs)
        return ours == theirs or self.store == other.store

    def collides(self, other: "Place") -> bool:
        apart = self.table and other.table and self.table.casefold() != other.table.casefold()
        return self.shares_store(other) and not apart


def place_of_file(path: str, table: str = "", is_layer: bool = False) -> Place:
    return Place(os.path.realpath(path), table, is_layer=is_layer, address=path)


def _place_in_database(uri: QgsDataSourceUri) -> Place:
    # The host is left out, since one server has many names. Refusing too much is the safe side.
    return Place(uri.database() or uri.service(), f"{uri.schema() or 'public'}.{uri.table()}", False, True)


def place_of_layer(layer: QgsMapLayer) -> Place:
    if layer.providerType() == "postgres":
        return _place_in_database(QgsDataSourceUri(layer.source()))
    parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
    if not parts.get("path"):
        return Place(layer.id(), is_file=False, is_layer=True)
    table = parts.get("layerName") or ""
    if not table and layer.providerType() == "ogr" and Path(parts["path"]).suffix.lower() in _CONTAINERS:
        tables = _tables(parts["path"])
        table = tables[min(parts.get("layerId") or 0, len(tables) - 1)] if tables else ""
    return place_of_file(parts["path"], table, is_layer=True)


def place_of_destination(target: str) -> Place:
    """Follows QgsProcessingUtils::parseDestinationString."""
    if found := re.fullmatch(r"(\w{3,}):(?://)?(.*)", target, re.DOTALL):
        provider, address, uri = found[1].replace("postgis", "postgres"), found[2], QgsDataSourceUri(found[2])
        if provider in ("ogr", "spatialite"):
            return place_of_file(uri.database() or address, uri.table(), is_layer=True)
        return replace(_place_in_database(uri), address=address, provider=provider)
    if "|" in target:
        raise InputError(
            f"'{target}' is no file name. To add a layer to a GeoPackage, use Save to GeoPackage, or write "
            "ogr:dbname='file.gpkg' table=\"name\" (geom)"
        )
    if target.lower().endswith(".dbf"):
        target = f"{target[:-4]}.shp"
    known = QgsVectorFileWriter.driverForExtension(Path(target).suffix.lower())
    return place_of_file(target if known else f"{target}.gpkg", is_layer=True)


def refuse_overwriting(origins: list[Place], destinations: Mapping[str, Place]) -> None:
    for name, place in destinations.items():
        if any(place.collides(origin) for origin in origins):
            raise InputError(f"{name} would overwrite an input, in '{place.store}'. Choose another file or layer name.")
        for other, elsewhere in destinations.items():
            if other != name and place.collides(elsewhere):
                raise InputError(f"{name} and {other} are both '{place.store}'. Give each its own name.")
        if place.is_file and Path(place.store).is_dir() and place.suffix != ".gdb":
            raise InputError(f"{name} is the folder '{place.store}'. Give it a file name.")
        if place.is_layer and not place.table:
            refuse_losing_layers(name, place, _own_layer_names(place))
        elif not place.is_layer and name != "OUTPUT":
            refuse_losing_layers(name, place, [])


def _own_layer_names(place: Place) -> list[str]:
    """A layer is named after its file. A geodatabase or KML allows fewer characters, and no digit first."""
    stem = Path(place.store).stem
    respelt = re.sub(r"[^\w]", "_", stem)
    return [stem, respelt, f"_{respelt}"] if place.suffix in (".gdb", ".kml") else [stem]


def refuse_layers_being_edited(project: QgsProject | None, destinations: Mapping[str, Place]) -> None:
    """Their edits would be lost, or be saved onto the wrong features."""
    for layer in project.mapLayers().values() if project else ():
        for name, place in destinations.items():
            if layer.isEditable() and place.collides(place_of_layer(layer)):
                raise InputError(f"{name} would replace '{layer.name()}', which is being edited. Stop editing it.")


def refuse_losing_layers(name: str, place: Place, rewritten: Collection[str], only_with: str = "") -> None:
    """The tables that are `rewritten` may go, provided that the file has the table `only_with`."""
    if not place.is_container or not Path(place.store).exists():
        return
    tables = _tables(place.store)
    others = tables if only_with and only_with not in tables else [table for table in tables if table not in rewritten]
    if others:
        raise InputError(
            f"{name} would replace the whole of '{place.store}', and its layers {listed(others)} would be lost. "
            "Choose another file, or use Save to GeoPackage to add a layer to it."
        )


def _tables(path: str) -> list[str]:
    found = QgsProviderRegistry.instance().querySublayers(path)
    return [details.name() for details in found if details.name() != _STYLE_TABLE]
