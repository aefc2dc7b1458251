/* The stored graph and the state of its cover: the tables _neighbors and _records. */
#ifndef PG_MODEL_STORE_GRAPH_H
#define PG_MODEL_STORE_GRAPH_H

#include "core/graph/cover.h"
#include "core/graph/update.h"
#include "pg/model/spi/seek.h"
#include "pg/model/store/documents.h"

TmGraphOptions graph_options(const Model *model);

/* The cover has been given the numbers of the documents' vertices. */
void replace_graph(const Model *model, const Documents *documents, const TmCover *cover);
void store_graph_update(const Model *model, TmGraphUpdate *update);

typedef struct GraphReader {
    const Model *model;
    Seeker *blocks;
    Seeker *parts;
} GraphReader;

GraphReader open_graph(const Model *model);
void close_graph(const GraphReader *reader);
/* These three are as a TmGraphStore's. */
TmString read_block(const GraphReader *reader, int32 block);
void read_edges(const GraphReader *reader, int32 vertex, TmScope *scope, TmNeighborList *edges);
void read_adopted(const GraphReader *reader, int32 center, TmScope *scope, TmNeighborList *adopted);

#endif
