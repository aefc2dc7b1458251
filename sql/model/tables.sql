-- A new model's tables. The search path is its schema, where _queue gives the type of the key.
-- core/model/packed_rows.c describes the columns of type bytea.

-- One row. Models are found in the catalogs by this table and its first column.
CREATE TABLE _model (
    textmine_format int PRIMARY KEY,
    -- What the owner asked for.
    topics int,
    clusters boolean NOT NULL DEFAULT true,
    threshold float8 NOT NULL DEFAULT 0.3,
    language text NOT NULL DEFAULT 'auto',
    stop_words text[] NOT NULL DEFAULT '{}',
    strip text[] NOT NULL DEFAULT '{html,boilerplate,signatures,mentions,code,ids}',
    weighting text NOT NULL DEFAULT 'log_tfidf',
    rebuild_ratio float8 NOT NULL DEFAULT 0.5,
    solver text NOT NULL DEFAULT 'hals',
    max_iterations int,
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
    last_error text,
    -- More of each kind, in the order in which a migrated model gets them.
    smoothing boolean NOT NULL DEFAULT true,
    topics_by_cube_root boolean NOT NULL DEFAULT false,
    dimensions int NOT NULL DEFAULT 0,
    embedding_mean real[],
    next_theme_id int NOT NULL DEFAULT 1,
    time_zone text NOT NULL DEFAULT 'UTC',
    compared_entries bigint NOT NULL DEFAULT 0,
    exceeded_limit bigint NOT NULL DEFAULT 0,
    detached_source text[],
    analysis int NOT NULL DEFAULT 2,
    foreseen_changes bigint NOT NULL DEFAULT 0,
    outgrown_limit bigint NOT NULL DEFAULT 0,
    outgrown_rows bigint NOT NULL DEFAULT 0,
    next_vertex int NOT NULL DEFAULT 0,
    cluster_window interval NOT NULL DEFAULT '0',
    story_count bigint NOT NULL DEFAULT 0,
    next_story_id bigint NOT NULL DEFAULT 1,
    has_classes boolean NOT NULL DEFAULT false,
    class_dimensions int NOT NULL DEFAULT 0,
    trained_docs bigint NOT NULL DEFAULT 0,
    changed_classes bigint NOT NULL DEFAULT 0,
    training_limit bigint NOT NULL DEFAULT 0,
    id_words text[] NOT NULL DEFAULT '{}'
);
INSERT INTO _model VALUES (2);

-- The model is maintained in the background for as long as this view is there.
CREATE VIEW _background AS SELECT;

ALTER TABLE _queue REPLICA IDENTITY FULL;

-- A row holds a run of terms, as core/corpus/term_runs.h describes. They stay text, which a restore
-- converts to its database's encoding. A build numbers terms by their bytes in UTF-8, and its runs
-- are found by their first term in those bytes. The arrays take the rows of format 1.
CREATE TABLE _terms (
    first_term_id int PRIMARY KEY,
    terms text[],
    spellings text[],
    doc_counts int[],
    first_term bytea,
    run text
);
CREATE INDEX ON _terms (first_term);
-- The terms of the other runs, which updates and migrations write.
CREATE TABLE _unsorted_terms (term text COLLATE "C" PRIMARY KEY, term_id int NOT NULL);
-- How many documents have each term, by id. A negative count is a subscript of large_counts.
CREATE TABLE _doc_counts (
    block int PRIMARY KEY,
    counts smallint[] NOT NULL,
    large_counts int[] NOT NULL
) WITH (toast_tuple_target = 8160);
-- A negative term stands for a negation.
CREATE TABLE _phrases (
    rank int PRIMARY KEY,
    first_term_id int NOT NULL,
    second_term_id int NOT NULL,
    spelling text NOT NULL
);

-- Documents with identical vectors share a vertex, so one more copy costs one narrow row.
-- A mark is a phrase that the text has, as its rank less 1, or -1 less a term that it negates.
-- It has counts only if they are not its vertex's, as where it says the same twice. A weight of 0 is
-- stored as NULL.
CREATE TABLE _documents (
    LIKE _queue,
    doc_time timestamptz,
    text_hash bigint NOT NULL,
    vertex int,
    topic_id int,
    score real,
    fit real,
    weights real[],
    embedding_hash bigint,
    marks bytea,
    counts bytea,
    group_number int,
    PRIMARY KEY (doc_id)
);
CREATE TABLE _groups (group_number int PRIMARY KEY, group_id text COLLATE "C" NOT NULL UNIQUE);

-- The rows that are left out. Their ids may be NULL, or too long for a B-tree.
CREATE TABLE _errors (LIKE _queue, error text NOT NULL, failed_at timestamptz NOT NULL);
ALTER TABLE _errors REPLICA IDENTITY FULL;
CREATE INDEX ON _errors USING hash (doc_id);

-- The documents that changed_docs has counted since the last build.
CREATE TABLE _changes (LIKE _queue, PRIMARY KEY (doc_id));

-- A vertex sums up its documents, whose last time is NULL where it is their first. Only one that a
-- migration has left has the arrays in place of counts, until the next rebuild.
CREATE TABLE _vertices (
    vertex int PRIMARY KEY,
    term_ids int[],
    weights real[],
    counts bytea,
    hash int,
    copies int,
    story_id bigint,
    zone bigint,
    first_time timestamptz,
    last_time timestamptz,
    first_key bytea,
    marks bytea
) WITH (toast_tuple_target = 8160);
CREATE INDEX ON _vertices (hash);
CREATE INDEX ON _vertices (story_id);

-- The inverted index of _vertices, which core/index/run.h describes. A run goes by its first vertex.
CREATE TABLE _runs (
    first_vertex int PRIMARY KEY,
    end_vertex int NOT NULL,
    size int NOT NULL,
    live_count int NOT NULL,
    bytes bigint NOT NULL
);
CREATE TABLE _postings (key bigint, run int, bytes bytea NOT NULL, PRIMARY KEY (run, key));

-- The graph, which core/graph/packed_graph.h describes. The arrays take the rows of format 1.
CREATE TABLE _neighbors (
    vertex int,
    neighbors int[],
    similarities int[],
    part int DEFAULT 0,
    edges bytea,
    PRIMARY KEY (vertex, part)
) WITH (fillfactor = 85, toast_tuple_target = 8160);
CREATE TABLE _records (block int PRIMARY KEY, records bytea NOT NULL) WITH (fillfactor = 60);

-- The top terms are lines of text, which take half the room. The array takes the rows of format 1.
CREATE TABLE _clusters (
    cluster_id bigint PRIMARY KEY,
    LIKE _queue,
    label text NOT NULL,
    top_terms text[],
    doc_count bigint NOT NULL,
    first_seen timestamptz,
    last_seen timestamptz,
    created_at timestamptz NOT NULL DEFAULT statement_timestamp(),
    vertices int NOT NULL DEFAULT 0,
    unnamed_changes int NOT NULL DEFAULT 0, -- of those, since it got its label
    top_lines text
);
ALTER TABLE _clusters RENAME doc_id TO center_id;

-- The same code writes both, so this has the array too.
CREATE TABLE _stories (LIKE _clusters INCLUDING DEFAULTS);
ALTER TABLE _stories RENAME cluster_id TO story_id;
ALTER TABLE _stories ADD PRIMARY KEY (story_id);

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
    gram real[] NOT NULL,
    theme_id int,
    label_terms int[],
    label_marks int[],
    centroid real[]
);
CREATE TABLE _themes (theme_id int PRIMARY KEY, label text NOT NULL, top_terms text[] NOT NULL);
CREATE TABLE _h (
    term_id int NOT NULL,
    doc_count int NOT NULL,
    term text COLLATE "C" PRIMARY KEY,
    spelling text NOT NULL,
    weights real[] NOT NULL
);

-- Empty without a class_column. Apart from _documents, so that training rewrites only narrow rows.
CREATE TABLE _predictions (
    LIKE _queue,
    class text,
    predicted_class text,
    confidence float8,
    PRIMARY KEY (doc_id)
);
-- A class has an output if the classifier has learned it. core/classify/classifier.h describes those.
CREATE TABLE _classes (
    class text COLLATE "C" PRIMARY KEY,
    doc_count bigint NOT NULL,
    output int,
    precision float8,
    recall float8
);
CREATE TABLE _class_weights (
    feature int PRIMARY KEY,
    idf float8 NOT NULL,
    outputs smallint[] NOT NULL,
    weights real[] NOT NULL
);

-- Documents by main topic (0 for none) and day (-infinity for none).
CREATE TABLE _topic_days (
    topic_id int,
    day date,
    doc_count bigint NOT NULL,
    covered_count bigint NOT NULL DEFAULT 0, -- those with a part of the topic's label
    PRIMARY KEY (topic_id, day)
);

-- Apart from the rows that maintenance writes, so that the two never wait for each other.
CREATE TABLE _topic_labels (topic_id int PRIMARY KEY, custom_label text);
CREATE TABLE _theme_labels (theme_id int PRIMARY KEY, custom_label text);
CREATE TABLE _cluster_labels (cluster_id bigint PRIMARY KEY, custom_label text);
CREATE TABLE _story_labels (story_id bigint PRIMARY KEY, custom_label text);

-- Compressing and analyzing these values would take longer than the rest of a build.
DO $$
DECLARE
    relation regclass;
    attribute name;
BEGIN
    FOR relation, attribute IN
        SELECT attrelid, attname FROM pg_attribute
        WHERE attrelid = ANY ('{_terms,_doc_counts,_documents,_vertices,_postings,_neighbors,_records,_h}'
                              ::regclass[] || '_class_weights'::regclass)
          AND (attndims > 0 OR atttypid = 'bytea'::regtype
               OR (attrelid, attname) = ('_terms'::regclass, 'run'))
    LOOP
        EXECUTE format('ALTER TABLE %s ALTER %2$I SET STORAGE EXTERNAL, ALTER %2$I SET STATISTICS 0',
                       relation, attribute);
    END LOOP;
END
$$;
