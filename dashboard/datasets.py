"""The SQL behind the charts. It reads only a model's public views, and the source.

Superset wraps each query in its own, which groups, sorts and filters by the column `topic`.
Topics with equal labels are thus shown as one.
"""

from dataclasses import dataclass

from dashboard.model import Model, Source

TEXT, INTEGER, REAL, TIME = "TEXT", "BIGINT", "DOUBLE PRECISION", "TIMESTAMP"

TERMS_PER_TOPIC = 20
EXAMPLES_PER_TOPIC = 10
CLUSTERS_PER_TOPIC = 20
EXCERPT_LENGTH = 300
BASELINE_WINDOWS = 4
# Finding the topic of every cluster would take seconds in a large model.
CLUSTERS_SEARCHED = 5000


@dataclass(frozen=True)
class Dataset:
    name: str
    columns: dict[str, str]
    sql: str


def totals(model: Model) -> Dataset:
    return Dataset(
        "totals",
        {"documents": INTEGER, "topics": INTEGER, "clusters": INTEGER},
        f"""SELECT (SELECT count(*) FROM {model.schema}.documents) AS documents,
       (SELECT count(DISTINCT label) FROM {model.schema}.topics) AS topics,
       (SELECT count(*) FROM {model.schema}.clusters WHERE doc_count > 1) AS clusters""",
    )


def topics(model: Model) -> Dataset:
    return Dataset(
        "topics",
        {"topic": TEXT, "documents": INTEGER},
        f"SELECT label AS topic, doc_count AS documents FROM {model.schema}.topics",
    )


def terms(model: Model) -> Dataset:
    return Dataset(
        "terms",
        {"topic": TEXT, "term": TEXT, "weight": REAL},
        f"""SELECT label AS topic, term, weight * share AS weight
FROM {model.schema}.topic_terms JOIN {model.schema}.topics USING (topic_id)
WHERE rank <= {TERMS_PER_TOPIC}""",
    )


def trends(model: Model) -> Dataset:
    return Dataset(
        "trends",
        {"day": TIME, "topic": TEXT, "documents": INTEGER},
        f"""SELECT CAST(day AS timestamp) AS day, label AS topic, doc_count AS documents
FROM {model.schema}.topic_trends""",
    )


def rising(model: Model, days: int) -> Dataset:
    """Counts back from the last day with documents, so that an archive has an answer too."""
    return Dataset(
        "rising",
        {"topic": TEXT, "documents": INTEGER, "before": REAL, "now": REAL, "change": REAL},
        f"""WITH latest AS (
    SELECT max(day) AS last_day FROM {model.schema}.topic_trends
    WHERE total_docs > 0 AND day <= CAST(now() AT TIME ZONE 'UTC' AS date)),
counts AS (
    SELECT label,
           sum(CASE WHEN day > last_day - {days} THEN doc_count ELSE 0 END) AS recent,
           sum(CASE WHEN day > last_day - {days} THEN 0 ELSE doc_count END) AS earlier
    FROM {model.schema}.topic_trends, latest
    WHERE day > (SELECT last_day FROM latest) - {days * (1 + BASELINE_WINDOWS)}
      AND day <= (SELECT last_day FROM latest)
    GROUP BY label),
shares AS (
    SELECT label AS topic, recent AS documents,
           earlier / nullif(sum(earlier) OVER (), 0) AS before,
           recent / nullif(sum(recent) OVER (), 0) AS now
    FROM counts)
SELECT topic, documents, before, now, now - before AS change FROM shares WHERE now > before""",
    )


def clusters(model: Model, name: str, order: str) -> Dataset:
    """Each topic's first clusters in that order. A cluster's topic is that of its center."""
    return Dataset(
        name,
        {"cluster": TEXT, "topic": TEXT, "documents": INTEGER}
        | {"first_seen": TIME, "last_seen": TIME, "place": INTEGER},
        f"""SELECT cluster, topic, doc_count AS documents,
       first_seen AT TIME ZONE 'UTC' AS first_seen, last_seen AT TIME ZONE 'UTC' AS last_seen,
       row_number() OVER (ORDER BY {order}) AS place
FROM (SELECT c.*, d.label AS topic,
             row_number() OVER (PARTITION BY d.label ORDER BY {order}) AS place_in_topic
      FROM (SELECT cluster_id, label AS cluster, center_id, doc_count, first_seen, last_seen,
                   created_at
            FROM {model.schema}.clusters WHERE doc_count > 1
            ORDER BY {order} LIMIT {CLUSTERS_SEARCHED}) AS c
      JOIN {model.schema}.documents AS d ON d.doc_id = c.center_id) AS placed
WHERE place_in_topic <= {CLUSTERS_PER_TOPIC}""",
    )


def largest_clusters(model: Model) -> Dataset:
    return clusters(model, "largest clusters", "doc_count DESC, cluster_id")


def newest_clusters(model: Model) -> Dataset:
    order = "first_seen DESC NULLS LAST, created_at DESC, cluster_id DESC"
    return clusters(model, "newest clusters", order)


def excerpt(source: Source) -> str:
    return f"left(CAST(s.{source.text_column} AS text), {EXCERPT_LENGTH})"


def topic_examples(model: Model, source: Source) -> Dataset:
    """Copies have one score, and only one of them is shown."""
    return Dataset(
        "examples",
        {"topic": TEXT, "id": TEXT, "document": TEXT, "place": INTEGER},
        f"""SELECT t.label AS topic, CAST(d.doc_id AS text) AS id, {excerpt(source)} AS document,
       row_number() OVER (PARTITION BY t.label ORDER BY d.score DESC) AS place
FROM {model.schema}.topics AS t
CROSS JOIN LATERAL (
    SELECT DISTINCT ON (score) doc_id, score
    FROM (SELECT doc_id, score FROM {model.schema}.documents WHERE topic_id = t.topic_id
          ORDER BY score DESC LIMIT {20 * EXAMPLES_PER_TOPIC}) AS best
    ORDER BY score DESC, doc_id LIMIT {EXAMPLES_PER_TOPIC}) AS d
JOIN {source.table} AS s ON s.{source.id_column} = d.doc_id""",
    )


def cluster_examples(model: Model, source: Source) -> Dataset:
    """For a model without topics: the centers of its largest clusters."""
    return Dataset(
        "examples",
        {"cluster": TEXT, "id": TEXT, "document": TEXT, "place": INTEGER},
        f"""SELECT c.label AS cluster, CAST(c.center_id AS text) AS id,
       {excerpt(source)} AS document,
       row_number() OVER (ORDER BY c.doc_count DESC, c.cluster_id) AS place
FROM (SELECT * FROM {model.schema}.clusters ORDER BY doc_count DESC, cluster_id LIMIT 100) AS c
JOIN {source.table} AS s ON s.{source.id_column} = c.center_id""",
    )
