#include "postgres.h"

#include "common/hashfn.h"
#include "utils/lsyscache.h"

#include "pg/model/access/keys.h"
#include "pg/model/upkeep/rows.h"
#include "pg/runtime/core.h"

/* Counted in words, so that the same texts in another normal form give the same sample. */
#define SAMPLE_WORDS 1000000
#define SAMPLE_BYTES ((size_t)32 << 20)
#define SAMPLED_TEXT_BYTES ((size_t)256 << 10)
#define USUAL_SAMPLE_ROWS 3000
#define MOST_SAMPLE_ROWS 60000

/* An index holds values of up to a third of a page. */
#define MAX_ID_BYTES 2000

#define ID_HINT "Correct the row, or give an id_column whose values are unique and never NULL."

Value all_keys(const Model *model)
{
    return (Value){get_array_type(model->key_type), .is_null = true};
}

const char *embedding_hash_sql(const Source *source)
{
    return source->embedding != NULL ? EMBEDDING_HASH : "NULL::bigint";
}

Rows *open_source_rows(const Model *model, Value keys, const char *embedding_hash)
{
    return open_large_rows(model,
                           psprintf("SELECT doc_id, doc_time, body, %s FROM model._source "
                                    "WHERE $1 IS NULL OR doc_id = ANY ($1)",
                                    embedding_hash),
                           VALUES(keys));
}

void refuse_null_id(const Model *model)
{
    ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
            errmsg("a row in the source of model \"%s\" has no id", model->name), errhint(ID_HINT));
}

bool next_source_row(const Model *model, Rows *rows, Documents *seen, SourceRow *row)
{
    if (!next_row(rows))
        return false;
    if (skip_null(rows))
        refuse_null_id(model);
    row->key = read_key(rows);
    if (row->key.length > MAX_ID_BYTES)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("an id in the source of model \"%s\" has more than %d bytes", model->name,
                       MAX_ID_BYTES),
                errdetail("It begins with %.*s.",
                          pg_mbcliplen(row->key.bytes, (int)row->key.length, 60), row->key.bytes),
                errhint("Correct the row, or give an id_column with shorter values."));
    row->document = (Document){.time = read_time(rows), .vertex = TM_NO_VERTEX};
    row->text = read_text(rows);
    /* As hashtextextended(body, 0), by which the source is compared with the model in SQL. */
    row->document.text_hash = (int64)hash_bytes_extended((const unsigned char *)row->text.bytes,
                                                         (int)row->text.length, 0);
    row->document.embedding_hash = skip_null(rows) ? NO_EMBEDDING : read_int64(rows);
    if (!add_document(seen, row->key, row->document))
        ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
                errmsg("two rows in the source of model \"%s\" have the same id", model->name),
                errdetail("The id is %s.", key_as_text(model->key_type, row->key)),
                errhint(ID_HINT));
    return true;
}

typedef struct Sample {
    TmStringSet texts;
    int64 rows;
    int64 words;
    size_t bytes;
} Sample;

static void add_to_sample(Sample *sample, TmString text)
{
    if (text.length > SAMPLED_TEXT_BYTES)
        text.length = pg_mbcliplen(text.bytes, (int)text.length, SAMPLED_TEXT_BYTES);
    int32 count = tm_string_set_strings(&sample->texts)->count, number;
    require_ok(sample->texts.list.scope, tm_string_set_add(&sample->texts, text, &number));
    if (number < count)
        return;
    int64 words = 1;
    for (size_t i = 0; i < text.length; i++)
        words += text.bytes[i] == ' ' || text.bytes[i] == '\n';
    /* A few very long texts must not be all of the sample. */
    sample->words += Min(words, SAMPLE_WORDS / 500);
    sample->bytes += text.length;
}

/* Returns whether there may be more rows, and the sample wants many more. */
static bool draw_rows(const Model *model, Sample *sample, int64 count)
{
    int64 end = sample->rows + count;
    Rows *rows = open_rows(
        model,
        "SELECT CASE WHEN octet_length(body) > $3 THEN left(body, $3) ELSE body END FROM ("
        "    SELECT body, lot FROM ("
        "        SELECT doc_id, hashtextextended(doc_id::text COLLATE \"C\", 0) AS lot"
        "        FROM model._source ORDER BY lot OFFSET $1 LIMIT $2) drawn"
        "    JOIN model._source USING (doc_id) OFFSET 0) texts ORDER BY lot",
        VALUES(int64_value(sample->rows), int64_value(count), int32_value(SAMPLED_TEXT_BYTES)));
    while (next_row(rows)) {
        add_to_sample(sample, read_text(rows));
        sample->rows++;
        if (sample->words >= SAMPLE_WORDS || sample->bytes >= SAMPLE_BYTES) {
            close_rows(rows);
            return false;
        }
    }
    return sample->rows == end && sample->words < SAMPLE_WORDS / 2 &&
           sample->bytes < SAMPLE_BYTES / 2;
}

TmStrings sample_texts(const Model *model, TmScope *scope)
{
    Sample sample = {0};
    require_ok(scope, tm_string_set_init(scope, &sample.texts));
    /* Short texts, or many copies, take more rows. */
    if (draw_rows(model, &sample, USUAL_SAMPLE_ROWS))
        draw_rows(model, &sample,
                  Min(sample.rows * SAMPLE_WORDS / sample.words, MOST_SAMPLE_ROWS) - sample.rows);
    return *tm_string_set_strings(&sample.texts);
}
