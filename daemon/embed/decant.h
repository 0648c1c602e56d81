/* libdecant: Decant's engine inside a program of yours. docs/reference/embedding.md is its manual.
 *
 * A session belongs to one thread at a time. It starts no thread, and reads no clock: every stream is a REPLAY.
 * A function that gives an int gives 0, or -1 if it failed. Bad readings are no failure: they are counted.
 * Later libraries with the same DECANT_ABI only add functions, flags and members of JSON. */
#ifndef DECANT_H
#define DECANT_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define DECANT_ABI 1

/* For decant_compile. Readings wait for decant_advance or decant_finish, and then go on in order of time and key, as
 * under `decant run`. Without it they go on at once, as in a daemon. */
#define DECANT_SORT 1U
/* For decant_push. The time is under the TIME column's own name, and its FORMAT and FROM do not apply. */
#define DECANT_PLAIN_TIME 2U
/* For decant_push, in place of DECANT_PLAIN_TIME where another column is read from the TIME column's name. The time is
 * under the name DECANT_TIME_NAME. */
#define DECANT_TIME_APART 4U
#define DECANT_TIME_NAME "decant:time"
/* For decant_push. These lines go on from the stream's last push, as part of the same file or table. So none of them is
 * a repeat of that push's. */
#define DECANT_CONTINUED 8U

typedef struct decant_session decant_session;

/* They belong to the session, and last until its next call. A NUL follows them. */
typedef struct decant_bytes {
    const char* data;
    size_t size;
} decant_bytes;

/* The DECANT_ABI that the library was built with, and the release, such as "0.1.0". */
int decant_abi(void);
const char* decant_version(void);

/* Of this thread's last failure. Programs may match on the code. */
const char* decant_error_code(void);
const char* decant_error_message(void);

/* The paths in the script start at `folder`. If that is NULL, it may use no file. */
int decant_compile(const char* script, const char* folder, unsigned flags, decant_session** session);
/* It needs neither the script nor its files. */
int decant_restore(const void* snapshot, size_t size, decant_session** session);
/* NULL is allowed. */
void decant_close(decant_session* session);

/* Wherever there is an `output`, it names a query or a stream, such as "sys.rejects". NULL is the last query. */

/* Keeps its rows from now on, as "json", "csv" or "line". */
int decant_follow(decant_session* session, const char* output, const char* format);
/* The rows that were kept since the last take. CSV always starts with its header. */
int decant_take(decant_session* session, const char* output, decant_bytes* rows);

/* Whole lines of "json", "csv", "line" or "senml". A header of CSV holds for this call only. */
int decant_push(decant_session* session, const char* stream, const char* format, const void* data, size_t size,
                unsigned flags);
/* Moves every stream's clock on to this time, in nanoseconds since 1970, and so closes the windows that are due. */
int decant_advance(decant_session* session, int64_t time_ns);
/* The input has ended: closes every window, and saves the models that the script says to save. */
int decant_finish(decant_session* session);

/* As JSON: its columns, and the keys by which its input may be split, or why there are none. */
int decant_describe(decant_session* session, const char* output, decant_bytes* json);
/* As JSON: what each stream, query and model has received, given and rejected. */
int decant_report(decant_session* session, decant_bytes* json);
/* All that the session holds, with the readings that wait and the rows that have not been taken. */
int decant_snapshot(decant_session* session, decant_bytes* snapshot);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
