#include "postgres.h"

#include "access/detoast.h"
#include "fmgr.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "pg/matrix/calls.h"
#include "pg/matrix/value.h"
#include "pg/runtime/compat.h"
#include "pg/runtime/core.h"

/* Leaves room for the header of a tuple or message around the value. */
#define MAX_VALUE_BYTES (MaxAllocSize - 1024)

/*
 * A value is this header and then the arrays of a TmMatrix, the widest first so that there is no
 * padding: ids, row starts, columns, values, term starts and term bytes. Equal matrices have equal
 * bytes.
 */
typedef struct Header {
    int32 varlena_header;
    uint32 version;
    uint32 documents;
    uint32 terms;
    uint32 cells;
    uint32 term_bytes;
} Header;

static uint64 value_size(TmShape shape)
{
    return sizeof(Header) + (2 * (uint64)shape.documents + 1) * sizeof(int64) +
           (uint64)shape.cells * (sizeof(int32) + sizeof(float)) +
           ((uint64)shape.terms + 1) * sizeof(uint32) + (uint64)shape.term_bytes;
}

static TmMatrix arrays_of(Header *header)
{
    TmMatrix matrix = {.doc_ids = (int64_t *)(header + 1)};
    matrix.cells.rows = (int32)header->documents;
    matrix.cells.columns = matrix.terms.count = (int32)header->terms;
    matrix.cells.starts = matrix.doc_ids + header->documents;
    matrix.cells.indices = (int32_t *)(matrix.cells.starts + header->documents + 1);
    matrix.cells.values = (float *)(matrix.cells.indices + header->cells);
    matrix.terms.starts = (uint32_t *)(matrix.cells.values + header->cells);
    matrix.terms.bytes = (char *)(matrix.terms.starts + header->terms + 1);
    return matrix;
}

void require_value_size(uint64 bytes, const char *form)
{
    if (bytes > MAX_VALUE_BYTES)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED), errmsg("csr_matrix is too large"),
                errdetail("Its %s needs at least %llu MB, and a value holds less than 1024 MB.",
                          form, (unsigned long long)((bytes >> 20) + 1)),
                errhint("Make a matrix for each group of documents, or use "
                        "textmine.create_model, which has no such limit."));
}

static Header *write_header(Header *header, TmShape shape)
{
    *header = (Header){.version = CSR_MATRIX_VERSION,
                       .documents = (uint32)shape.documents,
                       .terms = (uint32)shape.terms,
                       .cells = (uint32)shape.cells,
                       .term_bytes = (uint32)shape.term_bytes};
    SET_VARSIZE(header, value_size(shape));
    return header;
}

static Header *new_value(TmShape shape)
{
    require_value_size(value_size(shape), "stored form");
    Header *header = write_header(palloc(value_size(shape)), shape);
    tm_prefer_huge_pages(header, value_size(shape));
    return header;
}

Datum merged_csr_matrix(TmScope *scope, const TmMergedCounts *merged)
{
    Header *header = new_value(tm_matrix_shape(&merged->matrix));
    TmMatrix matrix = arrays_of(header);
    tm_matrix_copy_frame(&merged->matrix, &matrix);
    require_ok(scope, tm_unpack_documents(merged->cells, &matrix.cells));
    return PointerGetDatum(header);
}

Datum assemble_csr_matrix(const TmBuilder *builder, TmRepeats repeats)
{
    TmScope *scratch = child_scope(builder->scope);
    TmAssembly *assembly;
    TmShape shape;
    require_ok(scratch, tm_assembly_plan(scratch, builder, repeats, &assembly, &shape));
    Header *header = new_value(shape);
    TmMatrix matrix = arrays_of(header);
    require_ok(scratch, tm_assembly_write(assembly, &matrix));
    tm_scope_destroy(scratch);
    return PointerGetDatum(header);
}

Datum make_csr_matrix(TmScope *scope, const int64 *doc_ids, const TmStrings *terms,
                      const TmCsr *cells)
{
    TmScope *scratch = child_scope(scope);
    TmMatrix matrix = {(int64_t *)doc_ids, *terms, *cells};
    TmBuilder builder;
    require_ok(scratch, tm_builder_init(scratch, &builder));
    require_ok(scratch, tm_builder_add_matrix(&builder, &matrix));
    Datum value = assemble_csr_matrix(&builder, TM_ADD_REPEATS);
    tm_scope_destroy(scratch);
    return value;
}

Datum repack_csr_matrix(const TmMatrix *copy)
{
    Header *header = write_header((Header *)copy->doc_ids - 1, tm_matrix_shape(copy));
    TmMatrix packed = arrays_of(header);
    move_bytes(packed.cells.values, copy->cells.values, sizeof(float) * header->cells);
    move_bytes(packed.terms.starts, copy->terms.starts, sizeof(uint32) * (header->terms + 1));
    move_bytes(packed.terms.bytes, copy->terms.bytes, header->term_bytes);
    return PointerGetDatum(header);
}

static void require_intact(bool intact)
{
    if (!intact)
        ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED), errmsg("stored csr_matrix is corrupt"),
                errhint("Build the matrix again, or restore it from a backup."));
}

static TmShape checked_shape(const Header *header, Size size)
{
    require_intact(size >= sizeof *header);
    if (header->version != CSR_MATRIX_VERSION)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("stored csr_matrix has the unknown format version %u", header->version),
                errhint("Install the version of pg_textmine that wrote it."));
    require_intact(header->documents <= size && header->terms <= size);
    TmShape shape = {(int32)header->documents, (int32)header->terms, header->cells,
                     header->term_bytes};
    require_intact(value_size(shape) == size);
    return shape;
}

static TmMatrix checked_arrays(Header *header)
{
    TmShape shape = checked_shape(header, VARSIZE(header));
    TmMatrix matrix = arrays_of(header);
    require_intact(tm_matrix_is_canonical(&matrix, shape));
    return matrix;
}

TmMatrix open_csr_matrix(Datum value)
{
    return checked_arrays((Header *)PG_DETOAST_DATUM(value));
}

TmMatrix copy_csr_matrix(Datum value)
{
    return checked_arrays((Header *)PG_DETOAST_DATUM_COPY(value));
}

TmMatrix open_partial_matrix(Datum value)
{
    /* It travels as a bytea, which is aligned to four bytes only. */
    bool aligned = (uintptr_t)DatumGetPointer(value) % sizeof(int64) == 0;
    return arrays_of((Header *)(aligned ? PG_DETOAST_DATUM(value) : PG_DETOAST_DATUM_COPY(value)));
}

TmShape csr_matrix_shape(Datum value)
{
    Header *header = (Header *)PG_DETOAST_DATUM_SLICE(value, 0, sizeof(Header) - VARHDRSZ);
    return checked_shape(header, toast_raw_datum_size(value));
}

PG_FUNCTION_INFO_V1(csr_matrix_eq);
Datum csr_matrix_eq(PG_FUNCTION_ARGS)
{
    PG_RETURN_BOOL(datum_image_eq(PG_GETARG_DATUM(0), PG_GETARG_DATUM(1), false, -1));
}

PG_FUNCTION_INFO_V1(csr_matrix_ne);
Datum csr_matrix_ne(PG_FUNCTION_ARGS)
{
    PG_RETURN_BOOL(!DatumGetBool(csr_matrix_eq(fcinfo)));
}
