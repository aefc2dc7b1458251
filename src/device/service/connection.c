#include "device/service/connection.h"

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "device/channel.h"
#include "device/service/form.h"

#define MAX_THREADS 256
#define HANGUP_CHECK_SECONDS 0.005
#define RETRY_MICROSECONDS 2000

typedef struct Connection {
    TmChannel channel;
    _Atomic double next_hangup_check;
    atomic_bool client_gone;
} Connection;

/* Requests hold it shared. One that needs all of the GPU's memory holds it alone. */
static pthread_rwlock_t device_lock = PTHREAD_RWLOCK_INITIALIZER;

static pthread_mutex_t activity_lock = PTHREAD_MUTEX_INITIALIZER;
static int running_requests;
static double last_activity;

static void count_request(int change)
{
    pthread_mutex_lock(&activity_lock);
    running_requests += change;
    last_activity = tm_seconds();
    pthread_mutex_unlock(&activity_lock);
}

bool close_if_idle_for(double seconds)
{
    pthread_mutex_lock(&activity_lock);
    if (last_activity == 0)
        last_activity = tm_seconds();
    if (running_requests == 0 && tm_seconds() - last_activity >= seconds)
        return true;
    pthread_mutex_unlock(&activity_lock);
    return false;
}

static bool client_has_gone(void *owner)
{
    Connection *connection = owner;
    double now = tm_seconds();
    if (now >= connection->next_hangup_check) {
        connection->next_hangup_check = now + HANGUP_CHECK_SECONDS;
        if (poll(&(struct pollfd){connection->channel.socket, POLLRDHUP, 0}, 1, 0) > 0)
            connection->client_gone = true;
    }
    return connection->client_gone;
}

/* Runs the call under device_lock, which it releases, and leaves the result in the buffer. */
static TmStatus run_locked(TmChannel *channel, TmScope *parent, TmMessage *message)
{
    TmArena *arena = &channel->buffer->arena;
    TmScope *scope = tm_scope_child(parent);
    TmStatus status = TM_NO_MEMORY;
    if (scope != NULL) {
        tm_scope_prefer_arena(scope, arena);
        status = run_on_form(scope, channel->buffer, message->gpu_memory_limit, &message->call);
        tm_scope_prefer_arena(scope, NULL);
    }
    pthread_rwlock_unlock(&device_lock);
    if (status != TM_OK)
        tm_scope_destroy(scope);
    return status;
}

/* Short of memory that other requests may hold, a call waits for them and tries again. */
static TmStatus run_call(TmChannel *channel, TmScope *scope, TmMessage *message)
{
    size_t request_end = channel->buffer->arena.used;
    pthread_rwlock_rdlock(&device_lock);
    TmStatus status = run_locked(channel, scope, message);
    if (status != TM_NO_MEMORY)
        return status;
    channel->buffer->arena.used = request_end;
    while (pthread_rwlock_trywrlock(&device_lock) != 0) {
        TM_TRY(tm_check_stop(scope));
        usleep(RETRY_MICROSECONDS);
    }
    return run_locked(channel, scope, message);
}

static size_t end_of(const TmArena *arena, const TmArrays *arrays)
{
    size_t end = 0;
    for (const TmArray *array = arrays->items; array < arrays->items + arrays->count; array++) {
        size_t gap = (size_t)(array->contents - arena->base) - TM_ARENA_GAP;
        end = TM_MAX(end, gap + tm_arena_footprint(array->bytes));
    }
    return TM_MIN(end, arena->size);
}

static TmStatus answer(TmChannel *channel, TmScope *scope, TmMessage *message)
{
    if (channel->buffer == NULL)
        return tm_fail(scope, TM_BAD_INPUT, "A request came without a buffer.");
    TmArena *arena = &channel->buffer->arena;
    TmArrays arrays;
    TM_TRY(tm_find_arrays(scope, &message->call, TM_REQUEST, arena, &arrays));
    arena->used = end_of(arena, &arrays);
    TM_TRY(run_call(channel, scope, message));
    TM_TRY(tm_list_arrays(scope, &message->call, TM_RESULT, &arrays));
    return tm_channel_pack(channel, scope, &arrays, (arena->used + arrays.bytes) / 4 * 5);
}

/* The scope ends before the reply goes: its blocks' headers lie in the buffer. */
static void answer_within_limits(Connection *connection, TmMessage *message)
{
    TmScopeOptions options = {.memory_limit = message->memory_limit,
                              .held_elsewhere = TM_MIN(message->memory_held, SIZE_MAX / 4),
                              .threads = TM_MIN(message->threads, MAX_THREADS),
                              .should_stop = client_has_gone,
                              .owner = connection};
    connection->next_hangup_check = tm_seconds() + HANGUP_CHECK_SECONDS;
    TmScope *scope = tm_scope_create(&options);
    message->status = scope != NULL ? answer(&connection->channel, scope, message) : TM_NO_MEMORY;
    snprintf(message->failure, sizeof message->failure, "%s",
             scope != NULL ? tm_failure(scope) : "");
    tm_scope_destroy(scope);
}

static TmStatus serve_request(Connection *connection, TmScope *scope)
{
    TmMessage message;
    TM_TRY(tm_channel_receive(&connection->channel, scope, &message));
    answer_within_limits(connection, &message);
    if (message.status == TM_DEVICE_FAULT)
        fprintf(stderr, "pg_textmine_service: %s\n", message.failure);
    TmStatus sent = tm_channel_send(&connection->channel, scope, &message);
    if (message.status == TM_DEVICE_FAULT)
        _exit(EXIT_FAILURE);
    tm_channel_end_call(&connection->channel);
    return sent;
}

static void *serve_connection(void *argument)
{
    Connection *connection = argument;
    struct pollfd incoming = {.fd = connection->channel.socket, .events = POLLIN};
    TmScope *scope = tm_scope_create(&(TmScopeOptions){0});
    for (bool open = scope != NULL; open;) {
        if (!tm_message_comes_soon(incoming.fd) && poll(&incoming, 1, -1) <= 0)
            continue;
        count_request(+1);
        open = serve_request(connection, scope) == TM_OK;
        count_request(-1);
    }
    tm_scope_destroy(scope);
    tm_channel_close(&connection->channel);
    free(connection);
    return NULL;
}

void start_connection(int socket)
{
    Connection *connection = calloc(1, sizeof *connection);
    pthread_t thread;
    if (connection != NULL) {
        connection->channel.socket = socket;
        if (pthread_create(&thread, NULL, serve_connection, connection) == 0) {
            pthread_detach(thread);
            return;
        }
    }
    free(connection);
    close(socket);
}
