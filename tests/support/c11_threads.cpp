// Debian's librdkafka uses the threads of C11, which ThreadSanitizer does not see, and crashes in. For it they become
// those of POSIX, whose types have the same layout in glibc.
#ifdef __has_feature
#if __has_feature(thread_sanitizer)
#define DECANT_HAS_THREAD_SANITIZER
#endif
#endif

#if defined(__SANITIZE_THREAD__) || defined(DECANT_HAS_THREAD_SANITIZER)
#include <cerrno>
#include <cstdint>
#include <pthread.h>
#include <threads.h>

namespace {

int as_c11(int code) {
    if (code == ETIMEDOUT) return thrd_timedout;
    return code == 0 ? thrd_success : thrd_error;
}

pthread_mutex_t* as_posix(mtx_t* mutex) {
    return reinterpret_cast<pthread_mutex_t*>(mutex);
}

pthread_cond_t* as_posix(cnd_t* condition) {
    return reinterpret_cast<pthread_cond_t*>(condition);
}

struct C11Start {
    thrd_start_t function;
    void* argument;
};

void* run_c11_thread(void* owned) {
    const C11Start start = *static_cast<C11Start*>(owned);
    delete static_cast<C11Start*>(owned);
    return reinterpret_cast<void*>(static_cast<intptr_t>(start.function(start.argument)));
}

}  // namespace

#define DECANT_REPLACES extern "C" __attribute__((visibility("default")))

// It cannot see the library's atomics either, so what the library does with its own memory is not judged.
DECANT_REPLACES const char* __tsan_default_suppressions() {
    return "called_from_lib:librdkafka.so\ndeadlock:librdkafka.so\n";
}

DECANT_REPLACES int thrd_create(thrd_t* thread, thrd_start_t function, void* argument) {
    return as_c11(pthread_create(thread, nullptr, run_c11_thread, new C11Start{function, argument}));
}
DECANT_REPLACES int thrd_join(thrd_t thread, int* result) {
    void* returned = nullptr;
    const int code = pthread_join(thread, &returned);
    if (result != nullptr) *result = static_cast<int>(reinterpret_cast<intptr_t>(returned));
    return as_c11(code);
}
DECANT_REPLACES void call_once(once_flag* flag, void (*function)()) {
    pthread_once(reinterpret_cast<pthread_once_t*>(flag), function);
}
DECANT_REPLACES int mtx_init(mtx_t* mutex, int type) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    if ((type & mtx_recursive) != 0) pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    return as_c11(pthread_mutex_init(as_posix(mutex), &attributes));
}
DECANT_REPLACES int mtx_lock(mtx_t* mutex) {
    return as_c11(pthread_mutex_lock(as_posix(mutex)));
}
DECANT_REPLACES int mtx_unlock(mtx_t* mutex) {
    return as_c11(pthread_mutex_unlock(as_posix(mutex)));
}
DECANT_REPLACES void mtx_destroy(mtx_t* mutex) {
    pthread_mutex_destroy(as_posix(mutex));
}
DECANT_REPLACES int cnd_init(cnd_t* condition) {
    return as_c11(pthread_cond_init(as_posix(condition), nullptr));
}
DECANT_REPLACES int cnd_signal(cnd_t* condition) {
    return as_c11(pthread_cond_signal(as_posix(condition)));
}
DECANT_REPLACES int cnd_broadcast(cnd_t* condition) {
    return as_c11(pthread_cond_broadcast(as_posix(condition)));
}
DECANT_REPLACES int cnd_wait(cnd_t* condition, mtx_t* mutex) {
    return as_c11(pthread_cond_wait(as_posix(condition), as_posix(mutex)));
}
DECANT_REPLACES int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const timespec* until) {
    return as_c11(pthread_cond_timedwait(as_posix(condition), as_posix(mutex), until));
}
DECANT_REPLACES void cnd_destroy(cnd_t* condition) {
    pthread_cond_destroy(as_posix(condition));
}
#endif
