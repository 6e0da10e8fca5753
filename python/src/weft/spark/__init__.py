"""Joins Spark DataFrames on any predicate, by running weft in the executors.

This needs pyspark 4.1 or later. The driver and every executor must be able to import weft and pyarrow.
"""

from weft.spark._driver import join

__all__ = ["join"]
