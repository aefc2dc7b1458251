#include "device/channel.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/base/clock.h"

#define SPIN_SECONDS 200e-6
#define STOP_CHECK_MILLISECONDS 20
#define BUFFER_UNIT ((size_t)256 << 10)

typedef union FileEnvelope {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} FileEnvelope;

TmStatus tm_socket_address(TmScope *scope, const char *path, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address->sun_path)
        return tm_fail(scope, TM_NO_DEVICE, "The socket path \"%s\" is too long.", path);
    memcpy(address->sun_path, path, strlen(path) + 1);
    return TM_OK;
}

static bool is_readable(int socket, int milliseconds)
{
    return poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, milliseconds) > 0;
}

bool tm_message_comes_soon(int socket)
{
    for (double end = tm_seconds() + SPIN_SECONDS; tm_seconds() < end; sched_yield())
        if (is_readable(socket, 0))
            return true;
    return false;
}

TmStatus tm_await_socket(TmScope *scope, int socket)
{
    if (!tm_message_comes_soon(socket))
        while (!is_readable(socket, STOP_CHECK_MILLISECONDS))
            TM_TRY(tm_check_stop(scope));
    return tm_check_stop(scope);
}

static bool is_in_place(const TmArena *arena, const TmArray *array)
{
    uintptr_t offset = (uintptr_t)array->contents - (uintptr_t)arena->base;
    return offset <= arena->used && offset % TM_ARENA_GAP == 0;
}

/* What the arrays that are not in the arena yet will take of it. */
static size_t room_needed(const TmArena *arena, const TmArrays *arrays)
{
    size_t bytes = 0;
    for (const TmArray *array = arrays->items; array < arrays->items + arrays->count; array++)
        if (arena == NULL || !is_in_place(arena, array))
            bytes += tm_arena_footprint(array->bytes);
    return bytes;
}

static TmStatus place_arrays(TmScope *scope, TmArena *arena, const TmArrays *arrays)
{
    for (const TmArray *array = arrays->items; array < arrays->items + arrays->count; array++) {
        char *place = array->contents;
        if (!is_in_place(arena, array)) {
            place = tm_arena_take(arena, array->bytes);
            TM_TRY(tm_copy(scope, place, array->contents, array->bytes));
        }
        uintptr_t offset = (uintptr_t)(place - arena->base);
        memcpy(array->field, &offset, sizeof offset);
    }
    return TM_OK;
}

TmStatus tm_channel_pack(TmChannel *channel, TmScope *scope, const TmArrays *arrays,
                         size_t usual_bytes)
{
    TmArena *old = channel->buffer != NULL ? &channel->buffer->arena : NULL;
    if (old != NULL && room_needed(old, arrays) <= old->size - old->used)
        return place_arrays(scope, old, arrays);

    size_t size = room_needed(NULL, arrays);
    if (usual_bytes < TM_MAX_KEPT_BUFFER)
        size = TM_MAX(size, usual_bytes);
    TmBuffer *buffer;
    TM_TRY(tm_buffer_create(scope, (size / BUFFER_UNIT + 1) * BUFFER_UNIT, &buffer));
    TmStatus status = place_arrays(scope, &buffer->arena, arrays);
    tm_channel_drop_buffer(channel);
    channel->buffer = buffer;
    return status;
}

static TmStatus broken(TmScope *scope)
{
    bool unread = errno == EPIPE || errno == ECONNRESET;
    return tm_fail(scope, unread ? TM_NO_DEVICE : TM_DEVICE_FAULT,
                   "The connection to the GPU service broke: %s.", strerror(errno));
}

TmStatus tm_channel_send(TmChannel *channel, TmScope *scope, TmMessage *message)
{
    message->version = TM_PROTOCOL_VERSION;
    struct iovec body = {message, sizeof *message};
    struct msghdr packet = {.msg_iov = &body, .msg_iovlen = 1};
    FileEnvelope envelope = {.bytes = {0}};
    int file = channel->buffer != NULL ? channel->buffer->unsent_file : -1;
    if (file >= 0) {
        envelope.header.cmsg_len = CMSG_LEN(sizeof file);
        envelope.header.cmsg_level = SOL_SOCKET;
        envelope.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&envelope.header), &file, sizeof file);
        packet.msg_control = &envelope;
        packet.msg_controllen = sizeof envelope;
    }
    if (sendmsg(channel->socket, &packet, MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
        return broken(scope);
    if (file >= 0) {
        close(file);
        channel->buffer->unsent_file = -1;
    }
    return TM_OK;
}

static TmStatus take_buffer(TmChannel *channel, TmScope *scope, const FileEnvelope *envelope)
{
    int file;
    memcpy(&file, CMSG_DATA(&envelope->header), sizeof file);
    tm_channel_drop_buffer(channel);
    TmStatus status = tm_buffer_map(scope, file, &channel->buffer);
    close(file);
    return status;
}

TmStatus tm_channel_receive(TmChannel *channel, TmScope *scope, TmMessage *message)
{
    struct iovec body = {message, sizeof *message};
    FileEnvelope envelope = {.bytes = {0}};
    /* Without the padding, which has room for a second file. */
    struct msghdr packet = {.msg_iov = &body,
                            .msg_iovlen = 1,
                            .msg_control = &envelope,
                            .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t length = recvmsg(channel->socket, &packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (length < 0)
        return broken(scope);
    if (envelope.header.cmsg_type == SCM_RIGHTS)
        TM_TRY(take_buffer(channel, scope, &envelope));
    if (length == 0)
        return tm_fail(scope, TM_DEVICE_FAULT, "The GPU service ended in mid-request.");
    if (length != sizeof *message || (packet.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) ||
        message->version != TM_PROTOCOL_VERSION)
        return tm_fail(scope, TM_BAD_INPUT,
                       "A message is malformed, or the GPU service is of another version.");
    message->failure[sizeof message->failure - 1] = '\0';
    return TM_OK;
}

void tm_channel_drop_buffer(TmChannel *channel)
{
    if (channel->buffer != NULL)
        tm_arena_release(&channel->buffer->arena);
    channel->buffer = NULL;
}

void tm_channel_end_call(TmChannel *channel)
{
    if (channel->buffer != NULL && channel->buffer->arena.size > TM_MAX_KEPT_BUFFER)
        tm_channel_drop_buffer(channel);
}

void tm_channel_close(TmChannel *channel)
{
    if (channel->socket >= 0)
        close(channel->socket);
    channel->socket = -1;
    tm_channel_drop_buffer(channel);
}
