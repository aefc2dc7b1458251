/* How core code reports failure. The scope that it was given holds the details. */
#ifndef TM_BASE_STATUS_H
#define TM_BASE_STATUS_H

typedef enum TmStatus {
    TM_OK = 0,
    TM_STOPPED,      /* the caller's stop check said so */
    TM_NO_MEMORY,    /* the host or the GPU has none left */
    TM_MEMORY_LIMIT, /* the scope's limit would be passed */
    TM_TOO_LARGE,    /* a size is beyond what a format or an index can hold */
    TM_BAD_INPUT,
    TM_NO_DEVICE,    /* no usable GPU here */
    TM_DEVICE_FAULT, /* the GPU or its service failed in mid-request */
} TmStatus;

#define TM_TRY(call)                                                                               \
    do {                                                                                           \
        TmStatus tried = (call);                                                                   \
        if (tried != TM_OK)                                                                        \
            return tried;                                                                          \
    } while (0)

#endif
