"""Runs each line of standard input as a query, to an Arrow table, and prints the nanoseconds that it took."""

import sys
import time

import duckdb

database = duckdb.connect(sys.argv[1], read_only=True)
for query in sys.stdin:
    start = time.perf_counter_ns()
    database.execute(query).to_arrow_table()
    print(time.perf_counter_ns() - start)
