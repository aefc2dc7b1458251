/*
 * The protocol between a client and the service, which is the same in both directions. A message
 * of fixed size goes through the socket, and its arrays through the connection's buffer. A sender
 * who needs more room makes a new buffer and passes it with the message. The client sends a
 * request and waits for the reply; it cancels by closing the socket.
 */
#ifndef TM_DEVICE_CHANNEL_H
#define TM_DEVICE_CHANNEL_H

#include <sys/un.h>

#include "device/arrays.h"
#include "device/buffer.h"

/* Raise it when a message or an operation's meaning changes. */
#define TM_PROTOCOL_VERSION 2

typedef struct TmMessage {
    uint32_t version;
    TmCall call;

    /* In a request: what the client allows. A limit of 0 is none. */
    int threads;
    size_t memory_limit;
    size_t memory_held;
    size_t gpu_memory_limit;

    /* In a reply. */
    TmStatus status;
    char failure[256];
} TmMessage;

typedef struct TmChannel {
    int socket;       /* of type SOCK_SEQPACKET */
    TmBuffer *buffer; /* NULL until a message needs one */
} TmChannel;

TmStatus tm_socket_address(TmScope *scope, const char *path, struct sockaddr_un *address);
/* Waits until a socket has a message or is closed, or the scope is stopped. */
TmStatus tm_await_socket(TmScope *scope, int socket);
/* Whether a message comes within some microseconds, which is sooner than a sleeper wakes. */
bool tm_message_comes_soon(int socket);

/*
 * Puts the arrays into the buffer, behind what is in use there, and their offsets into their
 * fields. A new buffer gets `usual_bytes` if that is more than they need.
 */
TmStatus tm_channel_pack(TmChannel *channel, TmScope *scope, const TmArrays *arrays,
                         size_t usual_bytes);

/* Both give TM_NO_DEVICE if the other end left without reading what was sent last. */
TmStatus tm_channel_send(TmChannel *channel, TmScope *scope, TmMessage *message);
TmStatus tm_channel_receive(TmChannel *channel, TmScope *scope, TmMessage *message);

void tm_channel_drop_buffer(TmChannel *channel);
void tm_channel_end_call(TmChannel *channel);
void tm_channel_close(TmChannel *channel);

#endif
