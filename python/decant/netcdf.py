"""Rows in netCDF files that follow the CF conventions, through xarray.

The layout is the indexed ragged array of time series (CF, appendix H.2.5). It lets each sensor have its own times, and
keeps the order of the rows.
"""
import json
import os
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .files import File, replacing, require
from .library import Error
from .metadata import ATTRIBUTE, Metadata, metadata_of
from .netcdf_columns import Encoded, as_causes, as_grades, decode, encode

STATION, OBSERVATION = "station", "obs"
STATION_ID, STATION_INDEX = "station_id", "station_index"
LONGEST_NAME = 200
# By column: the standard name and the units of a station's position.
PLACES = {"lat": ("latitude", "degrees_north"), "latitude": ("latitude", "degrees_north"),
          "lon": ("longitude", "degrees_east"), "longitude": ("longitude", "degrees_east")}
UDUNITS = {"°C": "degC", "°F": "degF", "%": "percent", "°": "degree"}
TEMPERATURES = ("degC", "degF", "K")
# By the ending of its name: what a column says of its measurement, and its units if they are not the measurement's.
ANCILLARIES = {"flag": ("QARTOD flag", None), "cause": ("cause of a repair or a doubt", None),
               "repaired": ("whether it was replaced or filled", None),
               "uncertainty": ("half-width of the error bar, which is accuracy plus confidence", "own"),
               "accuracy": ("bound on the systematic error", "own"),
               "confidence": ("half-width of the interval for the random error", "own"),
               "completeness": ("share of the expected readings that were measured", "1"),
               "amount": ("number of readings behind the value", "1")}
NAME = r'(\w+|"(?:[^"]|"")+")'


def _legal_name(name: str, taken: set[str]) -> str:
    """It is added to `taken`. CF wants no two names to differ only in case."""
    stem = re.sub(r"\W", "_", re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name)), flags=re.ASCII)
    stem = (stem if stem[:1].isalpha() else "v_" + stem)[:LONGEST_NAME]
    legal, number = stem, 1
    while legal.lower() in taken:
        number += 1
        legal = f"{stem}_{number}"
    taken.add(legal.lower())
    return legal


def _ancillaries(rows: pd.DataFrame, script: str) -> dict[str, tuple[str, str]]:
    """For each column that describes another: that one, and its entry in ANCILLARIES."""
    found = {f"{name}_{role}": (name, role) for name in rows for role in ANCILLARIES if f"{name}_{role}" in rows}
    by_lower = {name.lower(): name for name in rows}
    for names in re.findall(rf"(?i)\bcause\s*\(\s*{NAME}\s*\)\s*AS\s+{NAME}", script):
        judged, cause = (by_lower.get(name.strip('"').replace('""', '"').lower()) for name in names)
        if cause is not None:
            found[cause] = (judged or "", "cause")
    return found


class _Layout:
    """The variables for one frame."""

    def __init__(self, rows: pd.DataFrame, metadata: Metadata) -> None:
        self.metadata = metadata
        self.keys = [key for key in metadata["keys"] if key in rows]
        if metadata["time"] not in rows or rows[metadata["time"]].dtype.kind != "M":
            raise Error("usage", f"the frame has no column of times named {metadata['time']}")
        self.rows = rows.reset_index(drop=True)
        for name in rows:
            if f"{name}_accuracy" in rows and f"{name}_confidence" in rows and f"{name}_uncertainty" not in rows:
                self.rows[f"{name}_uncertainty"] = self.rows[f"{name}_accuracy"] + self.rows[f"{name}_confidence"]
        self.ancillaries = _ancillaries(self.rows, metadata["script"])
        self.stations = (self.rows.groupby(self.keys, dropna=False, observed=True).ngroup().to_numpy("int32")
                         if self.keys else np.zeros(len(rows), "int32"))
        self.first_rows = np.unique(self.stations, return_index=True)[1]

        taken = {STATION, OBSERVATION, STATION_ID, STATION_INDEX, "time"}
        # A name that is legal already keeps its spelling, whatever the others become.
        self.names = {name: "time" if name == metadata["time"] else _legal_name(name, taken) for name in
                      sorted(self.rows, key=lambda name: not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name))}
        self.of_station = {name for name in rows if self._is_of_station(name)}
        self.columns = {name: self._encode(name) for name in self.rows}

    def _is_of_station(self, name: str) -> bool:
        column = self.rows[name]
        if name in self.keys:
            return True
        is_label = column.dtype.kind == "O" or name.lower() in PLACES
        if not is_label or name in self.ancillaries or f"{name}_accuracy" in self.rows:
            return False
        codes = pd.factorize(column)[0]
        return bool((codes == codes[self.first_rows][self.stations]).all())

    def _encode(self, name: str) -> Encoded:
        column = self.rows[name].iloc[self.first_rows] if name in self.of_station else self.rows[name]
        judged, role = self.ancillaries.get(name, ("", ""))
        flags = as_grades(column) if role == "flag" else as_causes(column) if role == "cause" else None
        encoded = flags or encode(column)
        encoded.attributes["long_name"] = f"{judged}: {ANCILLARIES[role][0]}" if judged else name
        if flags:
            encoded.attributes["standard_name"] = "quality_flag" if role == "flag" else "status_flag"
        if role in ("uncertainty", "confidence") and self.metadata["quality_level"]:
            encoded.attributes["confidence_level"] = self.metadata["quality_level"]
        if name == self.metadata["time"]:
            encoded.attributes.update(standard_name="time", axis="T")
        elif name in self.of_station and name.lower() in PLACES and column.dtype.kind in "fiu":
            encoded.attributes["standard_name"], encoded.attributes["units"] = PLACES[name.lower()]
        elif column.dtype.kind in "fiu":
            encoded.attributes.update(self._units(name))
        if name in self.metadata["kinds"]:
            encoded.attributes["signal_kind"] = self.metadata["kinds"][name]
        if own := [self.names[other] for other, (its, _) in self.ancillaries.items() if its == name]:
            encoded.attributes["ancillary_variables"] = " ".join(own)
        return encoded

    def _units(self, name: str) -> dict[str, str]:
        judged, role = self.ancillaries.get(name, ("", ""))
        units = ANCILLARIES[role][1] if role else None
        is_difference = units == "own"
        if units is None or is_difference:
            units = {"timeliness": "s", **self.metadata["units"]}.get(judged if is_difference else name)
        if units is None:
            return {}
        units = UDUNITS.get(units, units)
        if units not in TEMPERATURES:
            return {"units": units}
        # A stream does not say whether its own column is a temperature or a difference of two.
        return {"units": units, "units_metadata": "temperature: " + ("difference" if is_difference else "unknown")}

    def _station_ids(self) -> Encoded:
        parts = [self.rows[key].iloc[self.first_rows] for key in self.keys]
        ids = [",".join(re.sub(r"[\\,]", r"\\\g<0>", str(part)) for part in key)
               for key in zip(*(parts or [[self.metadata["name"]] * len(self.first_rows)]))]
        encoded = encode(pd.Series(ids, dtype=object))
        encoded.attributes.update(cf_role="timeseries_id", long_name=", ".join(self.keys) or "sensor")
        return encoded

    def dataset(self, xarray: Any) -> Any:
        def variable(dimension: str, encoded: Encoded) -> Any:
            packing: dict[str, Any] = {"zlib": True, "complevel": 4}
            is_text = encoded.values.dtype.kind in "OU"
            return xarray.Variable(dimension, encoded.values, encoded.attributes,
                                   {"dtype": str} if is_text else packing)

        places = [self.names[name] for name, encoded in self.columns.items()
                  if encoded.attributes.get("standard_name") in ("latitude", "longitude")]
        index = Encoded(self.stations, {}, {"instance_dimension": STATION, "long_name": "station of the observation"})
        variables = {STATION_ID: variable(STATION, self._station_ids()), STATION_INDEX: variable(OBSERVATION, index)}
        for name, encoded in self.columns.items():
            if name not in self.of_station and name != self.metadata["time"]:
                encoded.attributes["coordinates"] = " ".join(["time", *places, STATION_ID])
            variables[self.names[name]] = variable(STATION if name in self.of_station else OBSERVATION, encoded)
        return xarray.Dataset(variables)


def to_netcdf(rows: pd.DataFrame, path: File, attributes: Mapping[str, Any] | None = None,
              variables: Mapping[str, Mapping[str, Any]] | None = None) -> None:
    """Writes the result of `clean` as CF time series, with flags and uncertainty as ancillary variables.

    `attributes` are global ones, such as a title. `variables` has more attributes by column, such as a standard_name.
    """
    xarray, _ = require("netCDF")
    metadata = metadata_of(rows)
    layout = _Layout(rows, metadata)
    for name, more in (variables or {}).items():
        if name not in layout.columns:
            raise Error("usage", f"there is no column {name!r} to give attributes to")
        layout.columns[name].attributes.update(more)
    columns = [{"name": name, "variable": layout.names[name], "dtype": str(rows[name].dtype),
                **layout.columns[name].recipe} for name in rows]
    dataset = layout.dataset(xarray)
    dataset.attrs = {"Conventions": "CF-1.11", "featureType": "timeSeries", "title": metadata["name"],
                     "history": f"Cleaned by Decant {metadata['version']}, with the statements in decant_script",
                     "decant_script": metadata["script"], **(attributes or {}),
                     ATTRIBUTE: json.dumps({"metadata": metadata, "columns": columns})}
    with replacing(path) as draft:
        dataset.to_netcdf(draft, engine="netcdf4", format="NETCDF4")


def read_netcdf(path: File) -> pd.DataFrame:
    """Gives the frame that `to_netcdf` wrote."""
    xarray, _ = require("netCDF")
    with xarray.open_dataset(path, engine="netcdf4", mask_and_scale=False, decode_times=False, decode_timedelta=False,
                             decode_coords=False) as dataset:
        if ATTRIBUTE not in dataset.attrs:
            raise Error("usage", f"Decant did not write {os.fspath(path)}; "
                                 "read it with xarray.open_dataset(path).to_dataframe()")
        stored = json.loads(dataset.attrs[ATTRIBUTE])
        stations = dataset[STATION_INDEX].values
        columns = {}
        for recipe in stored["columns"]:
            variable = dataset[recipe["variable"]]
            column = decode(variable.values, recipe, recipe["dtype"])
            is_of_station = variable.dims == (STATION,)
            columns[recipe["name"]] = column.take(stations).reset_index(drop=True) if is_of_station else column
    rows = pd.DataFrame(columns)
    rows.attrs[ATTRIBUTE] = stored["metadata"]
    return rows
