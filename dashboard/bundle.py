"""Writes a dashboard in Superset's import format: a ZIP file of YAML, of which JSON is a form."""

import json
import uuid
from pathlib import Path
from zipfile import ZipFile

from dashboard import datasets
from dashboard.charts import Chart, Json, Row, period, rows_for
from dashboard.datasets import Dataset
from dashboard.model import Connection, Model

GRID_COLUMNS = 12
COLORS = "d3Category10"


class Bundle:
    def __init__(self, db: Connection, model: Model) -> None:
        self.db = db
        self.model = model
        self.rows = rows_for(model)
        self.charts = [chart for row in self.rows for chart in row.charts]
        self.database_id = uuid.uuid5(uuid.NAMESPACE_URL, db.with_password())
        # Superset's names must differ, also where two databases have models of one name.
        self.tag = self.database_id.hex[:6]

    def id_of(self, part: Chart | Dataset | None) -> str:
        """It follows from the contents, as an import skips the charts and datasets it knows."""
        return str(uuid.uuid5(self.database_id, repr((self.model.name, part))))

    def chart_number(self, chart: Chart) -> int:
        return self.charts.index(chart) + 1

    def database(self) -> Json:
        return {
            "uuid": str(self.database_id),
            "database_name": f"pg_textmine {self.tag}",
            "sqlalchemy_uri": self.db.masked(),
            "expose_in_sqllab": False,
            "allow_dml": False,
            "allow_csv_upload": False,
            # A model changes by the second.
            "cache_timeout": -1,
            "extra": {},
        }

    def dataset(self, dataset: Dataset) -> Json:
        return {
            "uuid": self.id_of(dataset),
            "database_uuid": str(self.database_id),
            "table_name": f"{self.model.name}: {dataset.name} ({self.tag})",
            "sql": dataset.sql,
            "metrics": [],
            "columns": [
                {
                    "column_name": name,
                    "verbose_name": name.replace("_", " ").capitalize(),
                    "type": kind,
                    "is_dttm": kind == datasets.TIME,
                    "groupby": True,
                    "filterable": True,
                }
                for name, kind in dataset.columns.items()
            ],
        }

    def chart(self, chart: Chart) -> Json:
        return {
            "uuid": self.id_of(chart),
            "dataset_uuid": self.id_of(chart.dataset),
            "slice_name": chart.title,
            "viz_type": chart.params["viz_type"],
            "params": chart.params | {"color_scheme": COLORS},
        }

    def place_row(self, name: str, row: Row) -> Json:
        parents = ["ROOT_ID", "GRID_ID"]
        cells = {
            f"CHART-{self.chart_number(chart)}": {
                "type": "CHART",
                "parents": [*parents, name],
                "children": [],
                "meta": {
                    "uuid": self.id_of(chart),
                    "chartId": self.chart_number(chart),
                    "sliceName": chart.title,
                    "width": GRID_COLUMNS * chart.width // sum(c.width for c in row.charts),
                    "height": row.height,
                },
            }
            for chart in row.charts
        }
        meta = {"background": "BACKGROUND_TRANSPARENT"}
        return cells | {
            name: {"type": "ROW", "parents": parents, "children": list(cells), "meta": meta}
        }

    def position(self) -> Json:
        rows = {f"ROW-{number}": row for number, row in enumerate(self.rows)}
        nodes: Json = {
            "ROOT_ID": {"type": "ROOT", "children": ["GRID_ID"]},
            "GRID_ID": {"type": "GRID", "parents": ["ROOT_ID"], "children": list(rows)},
        }
        for name, row in rows.items():
            nodes |= self.place_row(name, row)
        named = {name: node | {"id": name} for name, node in nodes.items()}
        return named | {"DASHBOARD_VERSION_KEY": "v2"}

    def filter(self, name: str, kind: str, column: str, target: Json) -> Json:
        """A filter on the charts whose datasets have that column."""
        others = [self.chart_number(c) for c in self.charts if column not in c.dataset.columns]
        return {
            "id": f"NATIVE_FILTER-{kind}",
            "type": "NATIVE_FILTER",
            "name": name,
            "filterType": f"filter_{kind}",
            "targets": [target],
            "controlValues": {"multiSelect": True},
            "defaultDataMask": {"extraFormData": {}, "filterState": {}},
            "cascadeParentIds": [],
            "scope": {"rootPath": ["ROOT_ID"], "excluded": others},
        }

    def filters(self) -> list[Json]:
        filters = []
        if self.model.topics:
            topics = {
                "datasetUuid": self.id_of(datasets.topics(self.model)),
                "column": {"name": "topic"},
            }
            filters.append(self.filter("Topic", "select", "topic", topics))
        if self.model.trend_days:
            trends = {"datasetUuid": self.id_of(datasets.trends(self.model))}
            grain = self.filter("Trends by", "timegrain", "day", trends)
            grain["defaultDataMask"] = {
                "extraFormData": {"time_grain_sqla": period(self.model)},
                "filterState": {"value": [period(self.model)]},
            }
            filters += [grain, self.filter("Trends during", "time", "day", {})]
        return filters

    def dashboard(self) -> Json:
        return {
            "uuid": self.id_of(None),
            "dashboard_title": f"Topics and clusters: {self.model.name}",
            "published": True,
            "position": self.position(),
            "metadata": {
                "color_scheme": COLORS,
                "cross_filters_enabled": False,
                "filter_bar_orientation": "HORIZONTAL",
                "native_filter_configuration": self.filters(),
            },
        }

    def write(self, path: Path) -> None:
        files = {
            "metadata": {"type": "Dashboard"},
            "databases/database": self.database(),
            "dashboards/dashboard": self.dashboard(),
        }
        for chart in self.charts:
            files[f"datasets/{chart.dataset.name}"] = self.dataset(chart.dataset)
            files[f"charts/{self.chart_number(chart)}"] = self.chart(chart)
        with ZipFile(path, "w") as archive:
            for name, content in files.items():
                text = json.dumps({"version": "1.0.0"} | content, ensure_ascii=False, indent=2)
                archive.writestr(f"dashboard/{name}.yaml", text)
