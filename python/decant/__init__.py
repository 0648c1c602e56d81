"""Decant's engine for pandas. decant.spark has it for Spark."""
from .frames import RejectWarning, Result, clean, run
from .library import Error, version
from .netcdf import read_netcdf, to_netcdf
from .parquet import read_parquet, to_parquet
from .session import Session

__all__ = ["Error", "RejectWarning", "Result", "Session", "clean", "read_netcdf", "read_parquet", "run", "to_netcdf",
           "to_parquet", "version"]
