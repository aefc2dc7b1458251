#include "timer/inputs.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

static TmStatus read_array(TmScope *scope, const char *folder, const char *name, void *pointer)
{
    char path[PATH_MAX];
    struct stat facts;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    if (stat(path, &facts) != 0)
        return TM_OK;
    size_t size = (size_t)facts.st_size;
    TM_TRY(tm_allocate(scope, pointer, size, 1, false));
    FILE *file = fopen(path, "rb");
    bool whole = file != NULL && fread(*(void **)pointer, 1, size, file) == size;
    if (file != NULL)
        fclose(file);
    return whole ? TM_OK : tm_fail(scope, TM_BAD_INPUT, "%s cannot be read.", path);
}

TmStatus read_input(TmScope *scope, const char *folder, Input *input)
{
    int32_t *shape = NULL;
    *input = (Input){0};
    TM_TRY(read_array(scope, folder, "shape", (void *)&shape));
    if (shape == NULL)
        return tm_fail(scope, TM_BAD_INPUT, "%s holds no input.", folder);
    input->texts.count = input->sparse.rows = shape[0];
    input->sparse.columns = shape[1];
    TM_TRY(read_array(scope, folder, "text_starts", (void *)&input->texts.starts));
    TM_TRY(read_array(scope, folder, "bytes", (void *)&input->texts.bytes));
    TM_TRY(read_array(scope, folder, "row_starts", (void *)&input->sparse.starts));
    TM_TRY(read_array(scope, folder, "indices", (void *)&input->sparse.indices));
    TM_TRY(read_array(scope, folder, "values", (void *)&input->sparse.values));
    TM_TRY(read_array(scope, folder, "embeddings", (void *)&input->embeddings));
    return read_array(scope, folder, "dense", (void *)&input->dense);
}
