"""The queries that Superset sends for a bundle's charts, made from the bundle alone."""

import json
from pathlib import Path
from typing import Any
from zipfile import ZipFile

Json = dict[str, Any]

UNITS = {"P1D": "day", "P1W": "week", "P1M": "month", "P3M": "quarter", "P1Y": "year"}


def read_folder(bundle: Path, folder: str) -> list[Json]:
    with ZipFile(bundle) as archive:
        names = [name for name in archive.namelist() if name.split("/")[1] == folder]
        return [json.loads(archive.read(name)) for name in names]


def table_query(params: Json, rows: str) -> str:
    keys = map(json.loads, params["order_by_cols"])
    order = ", ".join(f"{column} {'ASC' if ascending else 'DESC'}" for column, ascending in keys)
    columns = ", ".join(params["all_columns"])
    return f"SELECT {columns} FROM {rows} ORDER BY {order} LIMIT {params['row_limit']}"


def aggregate_query(params: Json, rows: str) -> str:
    metric = params.get("metric") or params["metrics"][0]
    total = f"{metric['aggregate']}({metric['column']['column_name']})"
    key = params.get("x_axis") or params.get("series")
    if not key:
        return f"SELECT {total} FROM {rows}"
    if "groupby" not in params:
        limit = params.get("row_limit", "ALL")
        return f"SELECT {key}, {total} FROM {rows} GROUP BY 1 ORDER BY 2 DESC LIMIT {limit}"
    (series,) = params["groupby"]
    return f"""
        SELECT date_trunc('{UNITS[params["time_grain_sqla"]]}', {key}), {series}, {total}
        FROM {rows} JOIN (SELECT {series} FROM {rows} GROUP BY 1 ORDER BY {total} DESC
                          LIMIT {params["limit"]}) largest USING ({series})
        GROUP BY 1, 2 ORDER BY 3 DESC LIMIT {params["row_limit"]}"""


def chart_queries(bundle: Path, topic: str | None = None) -> dict[str, str]:
    """By the charts' titles, with the topic filter set to that topic."""
    datasets = {dataset["uuid"]: dataset for dataset in read_folder(bundle, "datasets")}
    queries = {}
    for chart in read_folder(bundle, "charts"):
        dataset = datasets[chart["dataset_uuid"]]
        is_filtered = topic and any(c["column_name"] == "topic" for c in dataset["columns"])
        condition = f"topic IN ($topic${topic}$topic$)" if is_filtered else "true"
        rows = f"(SELECT * FROM ({dataset['sql']}) dataset WHERE {condition}) virtual_table"
        make_query = table_query if chart["viz_type"] == "table" else aggregate_query
        queries[chart["slice_name"]] = make_query(chart["params"], rows)
    return queries
