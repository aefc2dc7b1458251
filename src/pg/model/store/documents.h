/* The tables _documents and _topic_days. */
#ifndef PG_MODEL_STORE_DOCUMENTS_H
#define PG_MODEL_STORE_DOCUMENTS_H

#include "pg/model/access/sql.h"
#include "pg/model/store/state.h"

#define NO_TOPIC 0

typedef struct Document {
    int64 time;
    int64 text_hash;
    int32 vertex;
    int32 topic_id;
} Document;

/* Documents with distinct keys. A document has the number of its key. */
typedef struct Documents {
    TmScope *scope;
    TmStringSet keys;
    TM_LIST(Document) list;
} Documents;

Documents *new_documents(TmScope *scope);
/* False, and adds nothing, if the key is there already. */
bool add_document(Documents *documents, TmString key, Document document);

static inline int32 document_count(const Documents *documents)
{
    return (int32)documents->list.count;
}

static inline TmString document_key(const Documents *documents, int32 number)
{
    return tm_string_at(tm_string_set_strings(&documents->keys), number);
}

/* The stored documents that have one of the keys, which are an array; all if that is NULL. */
Documents *load_documents_of(const Model *model, TmScope *scope, Value keys);

/* Both place `added` among the state's topics, and store them in the order of their keys. */
void replace_documents(Model *model, const State *state, Documents *added);
void exchange_documents(Model *model, const State *state, const Documents *removed,
                        Documents *added);

#endif
