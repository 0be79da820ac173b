"""The invented town with names and values that mean something in HTML, formulas, formats and expressions."""

import shutil
import sqlite3
import warnings
from contextlib import closing

from osgeo import ogr

from pipe_outlook.tools.demo.mains import learning_inputs
from pipe_outlook.tools.demo.meters import meter_inputs
from pipe_outlook.tools.demo.sewers import training_inputs

ODD = "<u>$\\x{0}$&lt\"'%s\n[%1%]{{7*7}}--></table><img src=x>"
# Neither a layer's address nor a file's name can hold a line break everywhere.
NAME = ODD.replace("\n", "")
FILE = "&amp; 'é' $_{0}$ %s <u>"
_FIELDS = {"sewers": ["soil", "depth"], "mains": ["soil"]}
_VALUES = {
    "sewers": ["pipe_id", "material", "soil"],
    "inspections": ["pipe_id", "grade"],
    "mains": ["pipe_id", "material", "soil"],
    "breaks": ["pipe_id"],
    "meters": ["meter_id"],
}


def odd_inputs(town_file, folder):
    """Those of training on sewers, of learning on mains, and of profiling meters."""
    path = shutil.copy(town_file, folder / f"{FILE}.gpkg")
    # GDAL warns, once, that its exceptions are neither on nor off.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        source = ogr.Open(str(path), 1)
    for table, names in _VALUES.items():
        layer = source.GetLayerByName(table)
        for name in names:
            place = layer.GetLayerDefn().GetFieldIndex(name)
            layer.AlterFieldDefn(place, ogr.FieldDefn(name, ogr.OFTString), ogr.ALTER_TYPE_FLAG)
            source.ExecuteSQL(f"update {table} set {name} = {name} || '{ODD.replace(chr(39), chr(39) * 2)}'")
        for name in _FIELDS.get(table, []):
            place = layer.GetLayerDefn().GetFieldIndex(name)
            layer.AlterFieldDefn(place, ogr.FieldDefn(name + ODD), ogr.ALTER_NAME_FLAG)
        layer.Rename(table + NAME)
    source = None
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("update readings set meter_id = meter_id || ?", [ODD])
    sewers, mains, meters = training_inputs(path), learning_inputs(path), meter_inputs(path)
    for inputs, table in ((sewers, "sewers"), (mains, "mains"), (meters, "meters")):
        for key in inputs.keys() & {"PIPES", "INSPECTIONS", "BREAKS", "METERS"}:
            inputs[key] += NAME
        if "PREDICTORS" in inputs:
            inputs["PREDICTORS"] = [p + ODD * (p in _FIELDS[table]) for p in inputs["PREDICTORS"]]
    return sewers, mains, meters
