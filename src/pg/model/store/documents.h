/* The tables _documents, _changes and _topic_days. */
#ifndef PG_MODEL_STORE_DOCUMENTS_H
#define PG_MODEL_STORE_DOCUMENTS_H

#include "core/model/packed_rows.h"
#include "pg/model/spi/sql.h"
#include "pg/model/store/state.h"

#define MOST_DOCUMENTS (1 << 30)
#define NO_TOPIC 0
#define NO_GROUP 0
#define NO_EMBEDDING 0
#define UNREAD_TEXT 0 /* as a hash, so that the row counts as changed */

typedef struct Document {
    int64 time;
    int64 text_hash;
    int64 embedding_hash;
    int32 vertex;
    int32 topic_id;
    int32 group;         /* from 1, or NO_GROUP */
    bool is_covered;     /* by its topic's label; not stored, but counted in _topic_days */
    bool has_own_counts; /* which are not those of its vertex, though they give the same vector */
    TmMarks marks;
} Document;

typedef struct TopicWeight {
    int32 topic;
    float weight;
} TopicWeight;

/* A document's row of W, by rising topic and without its zeros. */
typedef struct Placement {
    const TopicWeight *weights;
    int32 count;
    float fit;
} Placement;

/* A vertex is computed at its place, in the order of the keys, and stored under its number. */
typedef struct Numbering {
    int32 *numbers; /* by place */
    int32 *places;  /* by rising number */
} Numbering;

/* Documents with distinct keys. A document has the number of its key. */
typedef struct Documents {
    TmScope *scope;
    TmStringSet keys;
    TM_LIST(Document) list;
    TmStringSet groups;    /* of those from the source, by their numbers less 1 */
    TmMarkRows marks;      /* while they are gathered */
    TmPackedRows counts;   /* by document; of loaded ones, only their own */
    Placement *placements; /* by document, once they have been placed */

    TmRowSource source;
    TmVertices vertices;
    Numbering numbering; /* if these are all of a model's documents */
    TmRow *rows;         /* by document: its vertex's unit vector, or empty */
    TmCsr vertex_rows;   /* where those lie, if they were made from counts */
    int64 *story_ids;    /* by place, once clusters have been found */
} Documents;

Documents *new_documents(TmScope *scope);
/* False, and adds nothing, if the key is there already. */
bool add_document(Documents *documents, TmString key, Document document);

/* Its number among these documents. A name without bytes is NULL. */
int32 add_document_group(Documents *documents, TmString name);
void require_room_for_group(int64 number);
int32 read_group(const Model *model, Rows *rows);

static inline int32 document_count(const Documents *documents)
{
    return (int32)documents->list.count;
}

static inline TmString document_key(const Documents *documents, int32 number)
{
    return tm_string_at(tm_string_set_strings(&documents->keys), number);
}

/* As an array. */
Value document_keys(const Model *model, const Documents *documents);

/* The stored documents that have one of the keys, which are an array; all if that is NULL. */
Documents *load_documents_of(const Model *model, TmScope *scope, Value keys);
/* All of them, in the order in which a build has them. */
Documents *load_documents_by_key(const Model *model, TmScope *scope);

/* Gives each document its row of `marks`, which must not grow any more. */
void attach_marks(Documents *documents);
TmMarks read_marks(const Model *model, Rows *rows);

void delete_documents(const Model *model, const Documents *documents);
/* Both take documents that have been placed. */
void store_documents(Model *model, const State *state, const Documents *documents);
void replace_documents(Model *model, const State *state, const Documents *documents);
/* For stored documents of format 1, which lack them. Also stores UNREAD_TEXT. */
void store_marks(const Model *model, const Documents *documents);

/* Adds to changed_docs those that have not changed before, since the last build. */
void count_changes(Model *model, const Documents *changed);
/* For a build, from which changes are counted anew. */
void forget_changes(Model *model);

typedef struct DayCount {
    int32 topic_id;
    int32 day;
    int64 documents;
    int64 covered;
} DayCount;

typedef TM_LIST(DayCount) DayCounts;

void add_to_days(const Model *model, const DayCounts *days);
void replace_days(const Model *model, const DayCounts *days);

#endif
