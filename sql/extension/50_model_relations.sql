-- A model's tables and views. create_model calls this with the model's new schema as the search
-- path, once _queue is there to give the type of the key.
CREATE FUNCTION textmine._create_relations() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    relation regclass;
    attribute name;
BEGIN
    -- One row. Models are found in the catalogs by this table and its first column.
    CREATE TABLE _model (
        textmine_format int PRIMARY KEY,
        -- What the owner asked for.
        topics int,
        clusters boolean NOT NULL DEFAULT true,
        threshold float8 NOT NULL DEFAULT 0.3,
        language text NOT NULL DEFAULT 'auto',
        stop_words text[] NOT NULL DEFAULT '{}',
        strip text[] NOT NULL DEFAULT '{html,boilerplate}',
        weighting text NOT NULL DEFAULT 'log_tfidf',
        rebuild_ratio float8 NOT NULL DEFAULT 0.5,
        solver text NOT NULL DEFAULT 'hals',
        max_iterations int NOT NULL DEFAULT 200,
        tolerance float8 NOT NULL DEFAULT 1e-4,
        -- What the last build found.
        languages text[] NOT NULL DEFAULT '{simple}',
        boilerplate text[] NOT NULL DEFAULT '{}',
        built_docs bigint NOT NULL DEFAULT 0,
        counted_docs bigint NOT NULL DEFAULT 0,
        built_at timestamptz,
        -- Where maintenance stands. A copy in memory is valid only while its stamp is this one.
        stamp bigint NOT NULL DEFAULT 0,
        needs_rebuild boolean NOT NULL DEFAULT true,
        source_name text NOT NULL DEFAULT '',
        partitions bigint NOT NULL DEFAULT 0,
        doc_count bigint NOT NULL DEFAULT 0,
        changed_docs bigint NOT NULL DEFAULT 0,
        cluster_count bigint NOT NULL DEFAULT 0,
        next_topic_id int NOT NULL DEFAULT 1,
        next_cluster_id bigint NOT NULL DEFAULT 1,
        updated_at timestamptz,
        last_error text
    );
    INSERT INTO _model VALUES (1);

    -- The model is maintained in the background for as long as this view is there.
    CREATE VIEW _background AS SELECT;

    ALTER TABLE _queue REPLICA IDENTITY FULL;

    -- Terms are only ever read all together, so a row holds a run of them.
    CREATE TABLE _terms (
        first_term_id int PRIMARY KEY,
        terms text[] NOT NULL,
        spellings text[] NOT NULL,
        doc_counts int[] NOT NULL
    );
    CREATE TABLE _phrases (
        rank int PRIMARY KEY,
        first_term_id int NOT NULL,
        second_term_id int NOT NULL,
        spelling text NOT NULL
    );

    -- Documents with identical vectors share a vertex, so one more copy costs one narrow row.
    CREATE TABLE _documents (
        LIKE _queue,
        doc_time timestamptz,
        text_hash bigint NOT NULL,
        vertex int,
        topic_id int,
        score real,
        fit real,
        weights real[],
        PRIMARY KEY (doc_id)
    );

    CREATE TABLE _vertices (
        vertex int PRIMARY KEY,
        term_ids int[] NOT NULL,
        weights real[] NOT NULL
    ) WITH (toast_tuple_target = 8160);

    CREATE TABLE _neighbors (
        vertex int PRIMARY KEY,
        neighbors int[] NOT NULL,
        similarities int[] NOT NULL
    ) WITH (fillfactor = 70);

    CREATE TABLE _clusters (
        cluster_id bigint PRIMARY KEY,
        LIKE _queue,
        label text NOT NULL,
        top_terms text[] NOT NULL,
        doc_count bigint NOT NULL,
        first_seen timestamptz,
        last_seen timestamptz,
        created_at timestamptz NOT NULL DEFAULT statement_timestamp()
    );
    ALTER TABLE _clusters RENAME doc_id TO center_id;

    CREATE TABLE _members (
        cluster_id bigint,
        similarity float8 NOT NULL,
        vertex int,
        PRIMARY KEY (cluster_id, vertex)
    );

    CREATE TABLE _topics (
        topic_id int PRIMARY KEY,
        weight_index int NOT NULL,
        label text NOT NULL,
        coherence float8 NOT NULL,
        top_terms text[] NOT NULL,
        terms text[] NOT NULL,
        weights real[] NOT NULL,
        gram real[] NOT NULL
    );
    CREATE TABLE _h (
        term_id int NOT NULL,
        doc_count int NOT NULL,
        term text COLLATE "C" PRIMARY KEY,
        spelling text NOT NULL,
        weights real[] NOT NULL
    );

    -- Documents by main topic (0 for none) and UTC day (-infinity for none).
    CREATE TABLE _topic_days (
        topic_id int,
        day date,
        doc_count bigint NOT NULL,
        PRIMARY KEY (topic_id, day)
    );

    -- Apart from the rows that maintenance writes, so that the two never wait for each other.
    CREATE TABLE _topic_labels (topic_id int PRIMARY KEY, custom_label text);
    CREATE TABLE _cluster_labels (cluster_id bigint PRIMARY KEY, custom_label text);

    -- Compressing and analyzing these arrays would take longer than the rest of a build.
    FOR relation, attribute IN
        SELECT attrelid, attname FROM pg_attribute
        WHERE attrelid = ANY ('{_terms,_documents,_vertices,_neighbors,_h}'::regclass[])
          AND attndims > 0
    LOOP
        EXECUTE format('ALTER TABLE %s ALTER %2$I SET STORAGE EXTERNAL, ALTER %2$I SET STATISTICS 0',
                       relation, attribute);
    END LOOP;

    CREATE VIEW _named_topics AS
    SELECT t.topic_id, coalesce(l.custom_label, t.label) AS label, l.custom_label, t.top_terms,
           t.coherence, t.weight_index
    FROM _topics t LEFT JOIN _topic_labels l USING (topic_id);

    CREATE VIEW documents AS
    SELECT d.doc_id, d.doc_time, d.topic_id, t.label, d.score, d.fit
    FROM _documents d LEFT JOIN _named_topics t USING (topic_id);

    CREATE VIEW topics AS
    SELECT t.topic_id, t.label, t.custom_label, t.top_terms,
           coalesce(c.doc_count, 0) AS doc_count, coalesce(c.share, 0) AS share,
           t.coherence, t.weight_index
    FROM _named_topics t
    LEFT JOIN (SELECT topic_id, sum(doc_count)::bigint AS doc_count,
                      (sum(doc_count) / nullif(sum(sum(doc_count)) OVER (), 0))::float8 AS share
               FROM _topic_days WHERE topic_id > 0 GROUP BY topic_id) c USING (topic_id);

    CREATE VIEW topic_terms AS
    SELECT t.topic_id, r.rank::int, r.term, r.weight
    FROM _topics t, unnest(t.terms, t.weights) WITH ORDINALITY r (term, weight, rank);

    CREATE VIEW doc_topics AS
    SELECT d.doc_id, t.topic_id, s.rank, s.weight, s.score
    FROM _documents d
    CROSS JOIN LATERAL (
        SELECT weight_index, score, row_number() OVER best::int AS rank,
               (score / sum(score::float8) OVER ())::real AS weight
        FROM unnest(d.weights) WITH ORDINALITY w (score, weight_index)
        WHERE score > 0
        WINDOW best AS (ORDER BY score DESC, weight_index)) s
    JOIN _topics t USING (weight_index);

    -- Gaps of over a year get no zeros, so that one stray date does not add centuries of them.
    -- The planner expects 1,000 rows of a bare series, and would spend seconds on compiling.
    CREATE VIEW topic_trends AS
    WITH totals AS (
        SELECT day, sum(doc_count)::bigint AS total_docs, lead(day) OVER (ORDER BY day) - day AS gap
        FROM _topic_days WHERE isfinite(day) AND doc_count > 0 GROUP BY day),
    days AS (
        SELECT day, total_docs FROM totals
        UNION ALL
        SELECT day + unnest(ARRAY(SELECT generate_series(1, gap - 1))), 0
        FROM totals WHERE gap BETWEEN 2 AND 366)
    SELECT day, topic_id, t.label, coalesce(c.doc_count, 0) AS doc_count, days.total_docs
    FROM days
    CROSS JOIN _named_topics t
    LEFT JOIN _topic_days c USING (day, topic_id);

    CREATE VIEW w AS
    SELECT d.doc_id, coalesce(d.weights, array_fill(0::real, ARRAY[t.count])) AS weights
    FROM _documents d, (SELECT count(*)::int FROM _topics) t
    WHERE t.count > 0;

    CREATE VIEW h AS SELECT spelling AS term, weights FROM _h;

    CREATE VIEW clusters AS
    SELECT c.cluster_id, coalesce(l.custom_label, c.label) AS label, l.custom_label, c.top_terms,
           c.center_id, c.doc_count, c.first_seen, c.last_seen, c.created_at
    FROM _clusters c LEFT JOIN _cluster_labels l USING (cluster_id);

    CREATE VIEW cluster_members AS
    SELECT m.cluster_id, d.doc_id, m.similarity FROM _members m JOIN _documents d USING (vertex);
END
$$;

-- The first build calls this when its rows are in: sorting them is quicker than adding each.
CREATE FUNCTION textmine._create_indexes(model text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($sql$
        CREATE INDEX ON %1$I._documents (vertex);
        CREATE INDEX ON %1$I._documents (topic_id, score);
        CREATE INDEX ON %1$I._members (vertex)$sql$, model);
END
$$;

