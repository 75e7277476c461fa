"""Checks that pyarrow finds the rows of the JSON, with the right types, in every Arrow and Parquet output."""

import json
import subprocess
import sys
import urllib.request
from datetime import datetime, timezone

import pyarrow as pa
import pyarrow.parquet

server, *tables = sys.argv[1:]
# Some answers tell ages, so all are asked as of one moment.
now = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def tidemark(*args):
    return subprocess.run(["tidemark", *args], check=True, capture_output=True).stdout


def typed(value, field):
    if value is not None and pa.types.is_timestamp(field.type):
        return datetime.fromisoformat(value)
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False) if isinstance(value, dict) else value


for store in ["tidemark.db", "demo.db"]:
    for name in tables:
        ask = ["--db", store, name, "--known-at", now] + (["*"] if name == "explain" else [])
        stream = pa.ipc.open_stream(tidemark(*ask, "--format", "arrow")).read_all()
        stream.validate(full=True)
        for field in stream.schema:
            if field.name.endswith("_at") or field.name in ("at", "since", "until"):
                assert field.type == pa.timestamp("us", tz="UTC"), field
            if field.name.endswith("_ms") or field.name in ("size", "position"):
                assert field.type == pa.int64(), field

        rows = json.loads(tidemark(*ask, "--format", "json"))
        want = [{field.name: typed(row[field.name], field) for field in stream.schema} for row in rows]
        assert stream.to_pylist() == want, name

        tidemark(*ask, "-o", "out.arrow")
        tidemark(*ask, "-o", "out.parquet")
        others = [pa.ipc.open_file("out.arrow").read_all(), pyarrow.parquet.read_table("out.parquet")]
        if store == "tidemark.db":
            others.append(pa.ipc.open_stream(urllib.request.urlopen(f"{server}/api/v1/{name}?format=arrow&known_at={now}").read()).read_all())
        for other in others:
            assert other.equals(stream), (name, other.schema)
        print(store, name, len(rows), "rows agree")
