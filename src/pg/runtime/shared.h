/* Small server-wide state, without shared_preload_libraries. */
#ifndef PG_RUNTIME_SHARED_H
#define PG_RUNTIME_SHARED_H

/*
 * The state of that name. The first process to ask gets it zeroed and then passed to `initialize`,
 * which may be NULL. It comes from the server's spare shared memory, about 100 kB for all
 * extensions, and lasts until a restart. Keep the pointer: each call takes a lock.
 */
void *shared_state(const char *name, size_t size, void (*initialize)(void *));

#endif
