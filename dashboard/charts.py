"""The charts that suit a model, in rows."""

from dataclasses import dataclass
from typing import Any

from dashboard import datasets
from dashboard.datasets import Dataset
from dashboard.model import Model

Json = dict[str, Any]

PERIODS = {"P1D": 1, "P1W": 7, "P1M": 30, "P3M": 91, "P1Y": 365}
MOST_PERIODS = 70
TOPICS_IN_TRENDS = 8
# The datasets limit themselves, since Superset marks a chart that reaches this with a warning.
ROW_LIMIT = 50000
# Fewer documents than this for each topic would make chance look like a rise.
RISING_DOCUMENTS = 10
RISING_DAYS = (7, 30, 90, 365)


@dataclass(frozen=True)
class Chart:
    title: str
    dataset: Dataset
    params: Json
    width: int = 1  # relative to the others in its row


@dataclass(frozen=True)
class Row:
    height: int  # in Superset's units of 8 pixels
    charts: list[Chart]


def total(column: str) -> Json:
    return {
        "expressionType": "SIMPLE",
        "aggregate": "SUM",
        "column": {"column_name": column},
        "label": column.capitalize(),
        "hasCustomLabel": True,
    }


def table(columns: list[str], *order: str, descending: bool = False, **formats: Json) -> Json:
    return {
        "viz_type": "table",
        "query_mode": "raw",
        "all_columns": columns,
        "order_by_cols": [f'["{column}", {str(not descending).lower()}]' for column in order],
        "row_limit": ROW_LIMIT,
        "table_timestamp_format": "%Y-%m-%d",
        "show_cell_bars": True,
        "color_pn": True,
        "allow_render_html": False,
        "column_config": formats,
    }


def number(model: Model, title: str, column: str) -> Chart:
    params = {
        "viz_type": "big_number_total",
        "metric": total(column),
        "y_axis_format": ",d",
        "header_font_size": 0.8,
    }
    return Chart(title, datasets.totals(model), params)


def sizes(model: Model) -> Chart:
    params = {
        "viz_type": "echarts_timeseries_bar",
        "orientation": "horizontal",
        "x_axis": "topic",
        "metrics": [total("documents")],
        "x_axis_sort": "Documents",
        "x_axis_sort_asc": True,
        "xAxisLabelInterval": "0",
        "show_value": True,
        "show_legend": False,
        "y_axis_format": ",d",
    }
    return Chart("Topic sizes", datasets.topics(model), params)


def terms(model: Model) -> Chart:
    params = {
        "viz_type": "word_cloud",
        "series": "term",
        "metric": total("weight"),
        "sort_by_metric": True,
        "row_limit": 60,
        "rotation": "flat",
        "size_from": 10,
        "size_to": 56,
    }
    return Chart("Top terms", datasets.terms(model), params)


def period(model: Model) -> str:
    fitting = (name for name, days in PERIODS.items() if model.trend_days <= days * MOST_PERIODS)
    return next(fitting, "P1Y")


def trends(model: Model) -> Chart:
    params = {
        "viz_type": "echarts_timeseries_bar",
        "x_axis": "day",
        "time_grain_sqla": period(model),
        "groupby": ["topic"],
        "metrics": [total("documents")],
        "limit": TOPICS_IN_TRENDS,
        "order_desc": True,
        "row_limit": ROW_LIMIT,
        "stack": "Stack",
        "show_legend": True,
        "legendType": "plain",
        "legendOrientation": "right",
        "legendMargin": 220,
        "rich_tooltip": True,
        "y_axis_format": ",d",
        "adhoc_filters": [
            {
                "expressionType": "SIMPLE",
                "clause": "WHERE",
                "subject": "day",
                "operator": "TEMPORAL_RANGE",
                "comparator": "No filter",
            }
        ],
    }
    return Chart("Trends of the largest topics", datasets.trends(model), params, width=7)


def rising(model: Model) -> Chart:
    needed = RISING_DOCUMENTS * model.topics * model.trend_days / model.documents
    possible = [days for days in RISING_DAYS if 2 * days <= model.trend_days] or [RISING_DAYS[0]]
    days = next((days for days in possible if days >= needed), possible[-1])
    share = {"d3NumberFormat": ".1%", "d3SmallNumberFormat": ".1%", "showCellBars": False}
    params = table(
        ["topic", "documents", "before", "now", "change"],
        "change",
        descending=True,
        documents={"d3NumberFormat": ",d", "showCellBars": False},
        before=share,
        now=share,
        change={"d3NumberFormat": "+.1%", "d3SmallNumberFormat": "+.1%"},
    )
    title = f"Rising: the last {days} days against the {days * datasets.BASELINE_WINDOWS} before"
    return Chart(title, datasets.rising(model, days), params, width=5)


def clusters(model: Model, title: str, dataset: Dataset, time: str) -> Chart:
    columns = ["cluster", "documents"]
    if model.topics:
        columns.insert(1, "topic")
    if model.has_times:
        columns.append(time)
    label = {"columnWidth": 220, "truncateLongCells": True}
    params = table(columns, "place", documents={"d3NumberFormat": ",d"}, cluster=label, topic=label)
    return Chart(title, dataset, params)


def examples(dataset: Dataset, group: str) -> Chart:
    params = table([group, "id", "document"], "place", group)
    return Chart("Example documents", dataset, params)


def rows_for(model: Model) -> list[Row]:
    numbers = [number(model, "Documents", "documents")]
    rows = [Row(15, numbers)]
    if model.topics:
        numbers.append(number(model, "Topics", "topics"))
        rows.append(Row(max(40, 13 + 2 * model.topics), [sizes(model), terms(model)]))
    if model.trend_days:
        rows.append(Row(42, [trends(model), rising(model)]))
    if model.has_clusters:
        numbers.append(number(model, "Clusters of several documents", "clusters"))
        largest = clusters(model, "Largest clusters", datasets.largest_clusters(model), "last_seen")
        newest = clusters(model, "Newest clusters", datasets.newest_clusters(model), "first_seen")
        rows.append(Row(38, [largest, newest]))
    if model.source and model.topics:
        rows.append(Row(44, [examples(datasets.topic_examples(model, model.source), "topic")]))
    elif model.source and model.has_clusters:
        rows.append(Row(44, [examples(datasets.cluster_examples(model, model.source), "cluster")]))
    return rows
