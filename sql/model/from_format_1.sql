-- Gives a model of format 1 today's tables. The search path is its schema.

-- It goes on making its topics as it did, until its options are altered.
ALTER TABLE _model
    ALTER max_iterations DROP NOT NULL,
    ALTER max_iterations DROP DEFAULT,
    ADD smoothing boolean NOT NULL DEFAULT false,
    ADD topics_by_cube_root boolean NOT NULL DEFAULT true,
    ADD dimensions int NOT NULL DEFAULT 0,
    ADD embedding_mean real[],
    ADD next_theme_id int NOT NULL DEFAULT 1,
    ADD time_zone text NOT NULL DEFAULT 'UTC',
    ADD compared_entries bigint NOT NULL DEFAULT 0,
    ADD exceeded_limit bigint NOT NULL DEFAULT 0,
    ADD detached_source text[],
    ADD analysis int NOT NULL DEFAULT 1,
    ADD foreseen_changes bigint NOT NULL DEFAULT 0,
    ADD outgrown_limit bigint NOT NULL DEFAULT 0,
    ADD outgrown_rows bigint NOT NULL DEFAULT 0,
    ADD next_vertex int NOT NULL DEFAULT 0,
    ADD cluster_window interval NOT NULL DEFAULT '0',
    ADD story_count bigint NOT NULL DEFAULT 0,
    ADD next_story_id bigint NOT NULL DEFAULT 1,
    ADD has_classes boolean NOT NULL DEFAULT false,
    ADD class_dimensions int NOT NULL DEFAULT 0,
    ADD trained_docs bigint NOT NULL DEFAULT 0,
    ADD changed_classes bigint NOT NULL DEFAULT 0,
    ADD training_limit bigint NOT NULL DEFAULT 0,
    ADD id_words text[] NOT NULL DEFAULT '{}';
ALTER TABLE _model
    ALTER strip SET DEFAULT '{html,boilerplate,signatures,mentions,code,ids}',
    ALTER smoothing SET DEFAULT true,
    ALTER topics_by_cube_root SET DEFAULT false,
    ALTER analysis SET DEFAULT 2;
UPDATE _model SET max_iterations = nullif(max_iterations, 200);

ALTER TABLE _terms ALTER terms DROP NOT NULL, ALTER spellings DROP NOT NULL,
                   ALTER doc_counts DROP NOT NULL, ADD first_term bytea, ADD run text;
ALTER TABLE _terms ALTER first_term SET STORAGE EXTERNAL, ALTER first_term SET STATISTICS 0,
                   ALTER run SET STORAGE EXTERNAL, ALTER run SET STATISTICS 0;
CREATE INDEX ON _terms (first_term);
CREATE TABLE _unsorted_terms (term text COLLATE "C" PRIMARY KEY, term_id int NOT NULL);
CREATE TABLE _doc_counts (
    block int PRIMARY KEY,
    counts smallint[] NOT NULL,
    large_counts int[] NOT NULL
) WITH (toast_tuple_target = 8160);
ALTER TABLE _doc_counts ALTER counts SET STORAGE EXTERNAL, ALTER counts SET STATISTICS 0,
                        ALTER large_counts SET STORAGE EXTERNAL, ALTER large_counts SET STATISTICS 0;

ALTER TABLE _documents ADD embedding_hash bigint, ADD marks bytea, ADD counts bytea,
                       ADD group_number int;
CREATE TABLE _groups (group_number int PRIMARY KEY, group_id text COLLATE "C" NOT NULL UNIQUE);
ALTER TABLE _documents ALTER marks SET STORAGE EXTERNAL, ALTER marks SET STATISTICS 0,
                       ALTER counts SET STORAGE EXTERNAL, ALTER counts SET STATISTICS 0;
ALTER TABLE _vertices ALTER term_ids DROP NOT NULL, ALTER weights DROP NOT NULL, ADD counts bytea,
                      ADD hash int, ADD copies int, ADD story_id bigint, ADD zone bigint,
                      ADD first_time timestamptz, ADD last_time timestamptz, ADD first_key bytea,
                      ADD marks bytea;
ALTER TABLE _vertices ALTER counts SET STORAGE EXTERNAL, ALTER counts SET STATISTICS 0,
                      ALTER first_key SET STORAGE EXTERNAL, ALTER first_key SET STATISTICS 0,
                      ALTER marks SET STORAGE EXTERNAL, ALTER marks SET STATISTICS 0;
CREATE INDEX ON _vertices (hash);
CREATE INDEX ON _vertices (story_id);
TRUNCATE _neighbors;
ALTER TABLE _neighbors ALTER neighbors DROP NOT NULL, ALTER similarities DROP NOT NULL,
                       ADD part int DEFAULT 0, ADD edges bytea,
                       DROP CONSTRAINT _neighbors_pkey, ADD PRIMARY KEY (vertex, part),
                       SET (fillfactor = 85, toast_tuple_target = 8160);
ALTER TABLE _neighbors ALTER edges SET STORAGE EXTERNAL, ALTER edges SET STATISTICS 0;
CREATE TABLE _records (block int PRIMARY KEY, records bytea NOT NULL) WITH (fillfactor = 60);
ALTER TABLE _records ALTER records SET STORAGE EXTERNAL, ALTER records SET STATISTICS 0;
ALTER TABLE _clusters ALTER top_terms DROP NOT NULL, ADD vertices int NOT NULL DEFAULT 0,
                      ADD unnamed_changes int NOT NULL DEFAULT 0, ADD top_lines text;
CREATE TABLE _stories (
    story_id bigint PRIMARY KEY,
    LIKE _queue,
    label text NOT NULL,
    top_terms text[],
    doc_count bigint NOT NULL,
    first_seen timestamptz,
    last_seen timestamptz,
    created_at timestamptz NOT NULL DEFAULT statement_timestamp(),
    vertices int NOT NULL DEFAULT 0,
    unnamed_changes int NOT NULL DEFAULT 0,
    top_lines text
);
ALTER TABLE _stories RENAME doc_id TO center_id;
CREATE TABLE _story_labels (story_id bigint PRIMARY KEY, custom_label text);
ALTER TABLE _topics ADD theme_id int, ADD label_terms int[], ADD label_marks int[], ADD centroid real[];
ALTER TABLE _topic_days ADD covered_count bigint NOT NULL DEFAULT 0;

CREATE TABLE _runs (
    first_vertex int PRIMARY KEY,
    end_vertex int NOT NULL,
    size int NOT NULL,
    live_count int NOT NULL,
    bytes bigint NOT NULL
);
CREATE TABLE _postings (key bigint, run int, bytes bytea NOT NULL, PRIMARY KEY (run, key));
ALTER TABLE _postings ALTER bytes SET STORAGE EXTERNAL, ALTER bytes SET STATISTICS 0;
CREATE TABLE _themes (theme_id int PRIMARY KEY, label text NOT NULL, top_terms text[] NOT NULL);
CREATE TABLE _theme_labels (theme_id int PRIMARY KEY, custom_label text);
CREATE TABLE _predictions (
    LIKE _queue,
    class text,
    predicted_class text,
    confidence float8,
    PRIMARY KEY (doc_id)
);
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
ALTER TABLE _class_weights ALTER outputs SET STORAGE EXTERNAL, ALTER outputs SET STATISTICS 0,
                           ALTER weights SET STORAGE EXTERNAL, ALTER weights SET STATISTICS 0;
CREATE TABLE _changes (LIKE _queue, PRIMARY KEY (doc_id));
CREATE TABLE _errors (LIKE _queue, error text NOT NULL, failed_at timestamptz NOT NULL);
ALTER TABLE _errors REPLICA IDENTITY FULL;
CREATE INDEX ON _errors USING hash (doc_id);
