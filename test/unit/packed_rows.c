/* The packed forms of a model's rows. */
#include "core/model/packed_rows.h"
#include "core/corpus/term_runs.h"
#include "core/graph/packed_graph.h"
#include "harness/check.h"

TEST(packed_counts_come_back_at_every_length_of_number)
{
    int32_t indices[] = {0, 1, 65, 130, 8400, 1 << 21, INT32_MAX - 1, 5};
    float values[] = {1, 2, 129, 130, 1, 70000, 0x1p22F, 1};
    TmCsr counts = {3, INT32_MAX, (int64_t[]){0, 7, 7, 8}, indices, values}, back;
    TmPackedRows packed = {0};
    CHECK_OK(tm_pack_rows(scope, &counts, &packed));
    CHECK_EQUAL(tm_packed_row(&packed, 1).length, 0);
    CHECK_EQUAL(tm_string_compare(tm_packed_row(&packed, 2), (TmString){"\1\6\5\3", 4}), 0);
    CHECK_OK(tm_unpack_rows(scope, &packed, 0, 3, INT32_MAX, &back));
    for (int row = 0; row <= 3; row++)
        CHECK_EQUAL(back.starts[row], counts.starts[row]);
    for (int i = 0; i < 8; i++)
        CHECK(back.indices[i] == indices[i] && back.values[i] == values[i]);
    CHECK_EQUAL(tm_unpack_rows(scope, &packed, 0, 3, INT32_MAX - 1, &back), TM_BAD_INPUT);
    CHECK_EQUAL(tm_unpack_row((TmString){"\1", 1}, 9, indices, values), -1);
}

TEST(packed_counts_come_back_at_every_density_unless_cut_off)
{
    enum {
        MOST = 150
    };
    uint64_t seed = 1;
    for (int32_t length = 1; length <= MOST; length++) {
        int32_t indices[MOST], back_indices[8 * MOST];
        float values[MOST], back_values[8 * MOST];
        for (int32_t i = 0, column = -1; i < length; i++) {
            indices[i] = column += 1 + (int32_t)random_below(&seed, 1 << length % 23);
            values[i] = (float)(1 + random_below(&seed, 1 + length % 5));
        }
        TmPackedRows packed = {0};
        CHECK_OK(tm_pack_rows(
            scope, &(TmCsr){1, INT32_MAX, (int64_t[]){0, length}, indices, values}, &packed));
        TmString row = tm_packed_row(&packed, 0);
        CHECK(row.length >= (size_t)length);
        CHECK_EQUAL(tm_unpack_row(row, INT32_MAX, back_indices, back_values), length);
        for (int32_t i = 0; i < length; i++)
            CHECK(back_indices[i] == indices[i] && back_values[i] == values[i]);
        while (--row.length > 0)
            CHECK_EQUAL(tm_unpack_row(row, INT32_MAX, back_indices, back_values), -1);
    }
}

TEST(a_run_of_terms_comes_back_whatever_they_hold)
{
    static const char *const terms[][2] = {{"appl", "apples"},
                                           {"appli", "applied"},
                                           {"b\tB\\", "b\n"},
                                           {"caf\u00e9", "caf\u00e9"},
                                           {"caf\u00e9s", "Caf\u00e9s"},
                                           {"pneumonoultramicroscopicsilicovolcanoconiosi", "p"},
                                           {"pneumonoultramicroscopicsilicovolcanoconiosis",
                                            "pneumonoultramicroscopicsilicovolcanoconioses"}};
    char bytes[512], *end = bytes, room[1024];
    for (size_t i = 0; i < TM_LENGTH(terms); i++)
        end = tm_pack_term(end, string_of(i > 0 ? terms[i - 1][0] : ""), string_of(terms[i][0]),
                           string_of(terms[i][1]));
    const char *start = "Aappl\tEesEi\tFedAb\\\t\\B\\\\\tB\nAcaf\u00e9D\u00e9s\tA\\Caf\u00e9s";
    CHECK(memcmp(bytes, start, strlen(start)) == 0);
    TmTermCursor run = tm_open_term_run((TmString){bytes, (size_t)(end - bytes)}, room);
    for (size_t i = 0; i < TM_LENGTH(terms); i++) {
        CHECK(tm_next_term(&run));
        CHECK_EQUAL(tm_string_compare(run.term, string_of(terms[i][0])), 0);
        CHECK_EQUAL(tm_string_compare(run.spelling, string_of(terms[i][1])), 0);
    }
    CHECK(!tm_next_term(&run) && !run.has_failed);
}

TEST(a_run_of_terms_is_refused_if_it_shares_what_it_cannot)
{
    static const char *const runs[] = {"appl",   "Ba",        "AaC",       "Aa\t",
                                       "Aa\tCb", "A\u00e9Bx", "Aa\tAb\tAc"};
    for (size_t i = 0; i < TM_LENGTH(runs); i++) {
        char room[128];
        TmTermCursor run = tm_open_term_run(string_of(runs[i]), room);
        while (tm_next_term(&run))
            CHECK(run.term.length > 0);
        CHECK(run.has_failed);
    }
}

TEST(packed_edges_come_back_unless_cut_off_or_out_of_order)
{
    const TmNeighbor edges[] = {{0, 1}, {200, 0x80ff}, {INT32_MAX - 1, TM_SIMILARITY_ONE}};
    char bytes[3 * TM_MAX_EDGE_BYTES];
    size_t length = tm_pack_edges((TmEdges){edges, 3}, bytes);
    TmNeighborList back = {0};
    CHECK_OK(tm_unpack_edges(scope, (TmString){bytes, length}, &back));
    CHECK_EQUAL(back.count, 3);
    for (int i = 0; i < 3; i++)
        CHECK(back.items[i].vertex == edges[i].vertex &&
              back.items[i].similarity == edges[i].similarity);
    CHECK_EQUAL(tm_unpack_edges(scope, (TmString){bytes, length}, &back), TM_BAD_INPUT);
    back.count = 0;
    CHECK_EQUAL(tm_unpack_edges(scope, (TmString){bytes, length - 1}, &back), TM_BAD_INPUT);
}

TEST(a_packed_tally_comes_back_unless_it_counts_more_than_the_copies)
{
    const int32_t marks[] = {-5, 0, 300}, documents[] = {1, 200, 7};
    char bytes[7 * TM_MAX_VARINT_BYTES];
    int32_t room[2 * sizeof bytes];
    TmMarks back;
    TmString packed = {bytes, tm_pack_tally((TmMarks){3, marks, documents}, 200, bytes)};
    CHECK(tm_unpack_tally(packed, 200, room, &back));
    CHECK(back.count == 3 && memcmp(back.marks, marks, sizeof marks) == 0 &&
          memcmp(back.documents, documents, sizeof documents) == 0);
    CHECK(!tm_unpack_tally(packed, 199, room, &back));
    CHECK(!tm_unpack_tally((TmString){bytes, packed.length - 2}, 200, room, &back));
}

TEST(packed_marks_come_back_whatever_the_first_one_s_sign)
{
    const int32_t marks[] = {INT32_MIN, -1, 0, 300, INT32_MAX};
    char bytes[5 * TM_MAX_VARINT_BYTES];
    int32_t back[sizeof bytes];
    for (int32_t first = 0; first < 5; first++) {
        size_t length = tm_pack_marks((TmMarks){5 - first, marks + first}, bytes);
        CHECK_EQUAL(tm_unpack_marks((TmString){bytes, length}, back), 5 - first);
        CHECK(memcmp(back, marks + first, sizeof *back * (5 - first)) == 0);
        bytes[length] = 0;
        CHECK_EQUAL(tm_unpack_marks((TmString){bytes, length + 1}, back), -1);
    }
}
