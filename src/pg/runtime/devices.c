#include "postgres.h"

#include "funcapi.h"
#include "port/atomics.h"
#include "utils/builtins.h"

#include "pg/runtime/core.h"
#include "pg/runtime/devices.h"
#include "pg/runtime/service_client.h"
#include "pg/runtime/service_worker.h"
#include "pg/runtime/shared.h"

typedef struct Usage {
    pg_atomic_uint64 requests;
    pg_atomic_uint64 bytes;
} Usage;

static Usage *usage; /* by DeviceChoice */

static void initialize_usage(void *state)
{
    for (Usage *device = state; device <= (Usage *)state + DEVICE_GPU; device++) {
        pg_atomic_init_u64(&device->requests, 0);
        pg_atomic_init_u64(&device->bytes, 0);
    }
}

void attach_devices(void)
{
    if (usage != NULL)
        return;
    attach_service_status();
    Usage *found =
        shared_state("pg_textmine usage", sizeof(Usage[DEVICE_GPU + 1]), initialize_usage);
    trim_service_buffer_after_transactions();
    usage = found;
}

void count_request(DeviceChoice device, size_t bytes)
{
    pg_atomic_fetch_add_u64(&usage[device].requests, 1);
    pg_atomic_fetch_add_u64(&usage[device].bytes, (int64)bytes);
}

/* A device has either a name or a reason why it is not available. */
static void put_device(ReturnSetInfo *rows, DeviceChoice device, bool available, const char *words)
{
    Datum values[] = {CStringGetTextDatum(device == DEVICE_GPU ? "gpu" : "cpu"),
                      CStringGetTextDatum(words),
                      BoolGetDatum(available),
                      CStringGetTextDatum(words),
                      Int64GetDatum((int64)pg_atomic_read_u64(&usage[device].requests)),
                      Int64GetDatum((int64)pg_atomic_read_u64(&usage[device].bytes))};
    bool nulls[lengthof(values)] = {false, !available, false, available};
    tuplestore_putvalues(rows->setResult, rows->setDesc, values, nulls);
}

PG_FUNCTION_INFO_V1(textmine_devices);
Datum textmine_devices(PG_FUNCTION_ARGS)
{
    TmScope *scope = scope_in(CurrentMemoryContext);
    InitMaterializedSRF(fcinfo, 0);
    ReturnSetInfo *rows = (ReturnSetInfo *)fcinfo->resultinfo;
    int threads = allowed_threads();
    put_device(rows, DEVICE_CPU, true, psprintf("%d thread%s", threads, threads == 1 ? "" : "s"));

    TmStatus found = probe_service(scope);
    if (found == TM_STOPPED)
        raise_status(scope, found);
    ServiceStatus status = service_status();
    put_device(rows, DEVICE_GPU, found == TM_OK, found == TM_OK ? status.name : tm_failure(scope));
    return (Datum)0;
}
