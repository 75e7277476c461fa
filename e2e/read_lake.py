"""Prints, for DuckDB, pyarrow and Spark, each table's rows in a lake and its node-hours up to a date."""

import json
import os
import sys
from datetime import datetime, timezone

import duckdb
import pyarrow.dataset
from pyspark.sql import SparkSession

lake, end = sys.argv[1:]
tables = ["events", "resizes", "sizes", "nodes", "findings", "pools"]
end_us = int(datetime.fromisoformat(end).replace(tzinfo=timezone.utc).timestamp() * 1e6)


def with_sql(scalar, micros):
    hours = f"""SELECT sum(size * (least(coalesce({micros}(until), {end_us}), {end_us}) - {micros}(since)) / 3.6e9)
        FROM sizes WHERE {micros}(since) < {end_us}"""
    return {"node_hours": float(scalar(hours))} | {name: scalar(f"SELECT count(*) FROM {name}") for name in tables}


def with_duckdb():
    for name in tables:
        duckdb.read_parquet(f"{lake}/{name}/**/*.parquet", hive_partitioning=True).create_view(name)
    return with_sql(lambda query: duckdb.sql(query).fetchone()[0], "epoch_us")


def with_spark():
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    spark = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false").config("spark.driver.host", "127.0.0.1").getOrCreate()
    for name in tables:
        spark.read.parquet(f"{lake}/{name}").createTempView(name)
    return with_sql(lambda query: spark.sql(query).first()[0], "unix_micros")


def with_pyarrow():
    read = {name: pyarrow.dataset.dataset(f"{lake}/{name}", partitioning="hive").to_table() for name in tables}
    spans = zip(*(read["sizes"][column].cast("int64").to_pylist() for column in ("size", "since", "until")))
    hours = sum((size or 0) * max(0, min(until or end_us, end_us) - since) for size, since, until in spans) / 3.6e9
    return {"node_hours": hours} | {name: table.num_rows for name, table in read.items()}


print(json.dumps({"duckdb": with_duckdb(), "pyarrow": with_pyarrow(), "spark": with_spark()}))
