"""Reads tables from text, Excel and Parquet files, and says what it made of them."""

from .cells import FileOptions
from .matching import read_batches
from .training import Table, read_table
from .writing import csv_text

__all__ = ["FileOptions", "Table", "csv_text", "read_batches", "read_table"]
