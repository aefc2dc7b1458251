/* The vertices and rows of all of a model's documents, which are in the order of their keys. */
#ifndef PG_MODEL_MAINTENANCE_VECTORS_H
#define PG_MODEL_MAINTENANCE_VECTORS_H

#include "core/graph/cover.h"
#include "pg/model/store/documents.h"

/* Gives each document its row of the counts, and its marks. */
void attach_counts(Documents *documents, const TmCsr *counts);
/* Gives loaded documents their counts, where those are stored with their vertices. */
void complete_counts(const Model *model, Documents *documents);

/* Gives their source of rows its zones. */
void assign_zones(const Model *model, Documents *documents);
/* For documents that have counts. */
void find_vertices(const Model *model, const State *state, Documents *documents);
/* From 0, and by the cover's stories if it has any, so that an update reads few pages. */
void number_vertices(Model *model, Documents *documents, const TmCover *cover);
/* After that. Rows take as much memory as the join's vectors, so make them once it is over. */
void make_rows(Documents *documents);
/* Frees them again. Only the counts are stored. */
void empty_rows(Documents *documents);

/* The stored documents with their vertices and rows, in a child of the state's scope. */
Documents *load_documents_with_rows(const Model *model, const State *state);

#endif
