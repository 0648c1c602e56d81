// The C functions: they check their arguments, and let no exception out.
#include "daemon/embed/decant.h"
#include "daemon/embed/session.h"
#include "engine/base/printable.h"

// NOLINTNEXTLINE(readability-identifier-naming): its name in C.
struct decant_session {
    explicit decant_session(const std::optional<std::filesystem::path>& folder) : inner(folder) {}

    decant::EmbeddedSession inner;
    std::string reply;
    bool is_broken = false;  // An exception has left it half changed.
};

namespace {

using decant::Error;
using decant::Ok;
using decant::Result;
using decant::Status;

// The last error is kept in buffers of a fixed size, so that a lack of memory can be told too.
thread_local std::array<char, 64> last_code;
thread_local std::array<char, 4'096> last_message;

int fail(const char* code, const char* message) {
    std::snprintf(last_code.data(), last_code.size(), "%s", code);
    std::snprintf(last_message.data(), last_message.size(), "%s", message);
    return -1;
}

int guarded(const auto& action) noexcept {
    try {
        const Status status = action();
        // A NUL from a table or a model's file would cut the message short.
        return status ? 0 : fail(status.error().code.c_str(), decant::printable_lines(status.error().text()).c_str());
    } catch (const std::bad_alloc&) {
        return fail("no_memory", "there is not enough memory");
    } catch (const std::exception& exception) {
        return fail("internal", exception.what());
    } catch (...) {
        return fail("internal", "an unknown exception");
    }
}

int on_session(decant_session* session, const auto& action) {
    if (session == nullptr) return fail("usage", "the session is NULL");
    if (std::exchange(session->is_broken, true)) return fail("broken", "an earlier call broke off; close the session");
    return guarded([&] {
        Status status = action(session->inner);
        session->is_broken = false;
        return status;
    });
}

int reply_with(decant_session* session, decant_bytes* reply, const auto& question) {
    if (reply == nullptr) return fail("usage", "the place for the reply is NULL");
    *reply = {"", 0};
    return on_session(session, [&](decant::EmbeddedSession& inner) -> Status {
        DECANT_LET(bytes, Result<std::string>(question(inner)));
        session->reply = std::move(bytes);
        *reply = {session->reply.c_str(), session->reply.size()};
        return Ok{};
    });
}

int open_session(decant_session** session, const char* folder, const auto& start) {
    if (session == nullptr) return fail("usage", "the place for the session is NULL");
    *session = nullptr;
    return guarded([&]() -> Status {
        auto made = std::make_unique<decant_session>(folder != nullptr ? std::optional<std::filesystem::path>(folder)
                                                                       : std::nullopt);
        DECANT_TRY(start(made->inner));
        *session = made.release();
        return Ok{};
    });
}

const char* or_empty(const char* text) {
    return text != nullptr ? text : "";
}

Result<std::string_view> view_of(const void* data, size_t size) {
    if (size == 0) return std::string_view("");
    if (data == nullptr) return Error{"usage", "the data is NULL"};
    return std::string_view(static_cast<const char*>(data), size);
}

Status check_flags(unsigned flags, unsigned known) {
    if ((flags & ~known) != 0) return Error{"usage", "this function has no flag " + std::to_string(flags & ~known)};
    return Ok{};
}

decant::TimeSource time_source_of(unsigned flags) {
    if ((flags & DECANT_TIME_APART) != 0) return decant::TimeSource::apart;
    return (flags & DECANT_PLAIN_TIME) != 0 ? decant::TimeSource::own_name : decant::TimeSource::as_declared;
}

}  // namespace

int decant_abi() {
    return DECANT_ABI;
}

const char* decant_version() {
    return DECANT_VERSION;
}

const char* decant_error_code() {
    return last_code.data();
}

const char* decant_error_message() {
    return last_message.data();
}

int decant_compile(const char* script, const char* folder, unsigned flags, decant_session** session) {
    return open_session(session, folder, [&](decant::EmbeddedSession& inner) -> Status {
        DECANT_TRY(check_flags(flags, DECANT_SORT));
        return inner.compile(or_empty(script), flags == DECANT_SORT);
    });
}

int decant_restore(const void* snapshot, size_t size, decant_session** session) {
    return open_session(session, nullptr, [&](decant::EmbeddedSession& inner) -> Status {
        DECANT_LET(bytes, view_of(snapshot, size));
        return inner.restore(bytes);
    });
}

void decant_close(decant_session* session) {
    delete session;
}

int decant_follow(decant_session* session, const char* output, const char* format) {
    return on_session(session, [&](auto& inner) { return inner.follow(or_empty(output), or_empty(format)); });
}

int decant_take(decant_session* session, const char* output, decant_bytes* rows) {
    return reply_with(session, rows, [&](auto& inner) { return inner.take(or_empty(output)); });
}

int decant_push(decant_session* session, const char* stream, const char* format, const void* data, size_t size,
                unsigned flags) {
    return on_session(session, [&](decant::EmbeddedSession& inner) -> Status {
        DECANT_TRY(check_flags(flags, DECANT_PLAIN_TIME | DECANT_TIME_APART | DECANT_CONTINUED));
        DECANT_LET(bytes, view_of(data, size));
        return inner.push(or_empty(stream), or_empty(format), bytes, time_source_of(flags),
                          (flags & DECANT_CONTINUED) != 0);
    });
}

int decant_advance(decant_session* session, int64_t time_ns) {
    return on_session(session, [&](auto& inner) { return inner.advance(time_ns); });
}

int decant_finish(decant_session* session) {
    return on_session(session, [](auto& inner) { return inner.finish(); });
}

int decant_describe(decant_session* session, const char* output, decant_bytes* json) {
    return reply_with(session, json, [&](decant::EmbeddedSession& inner) -> Result<std::string> {
        DECANT_LET(description, inner.describe(or_empty(output)));
        return decant::line_of(description);
    });
}

int decant_report(decant_session* session, decant_bytes* json) {
    return reply_with(session, json, [](auto& inner) { return decant::line_of(inner.report()); });
}

int decant_snapshot(decant_session* session, decant_bytes* snapshot) {
    return reply_with(session, snapshot, [](auto& inner) { return inner.snapshot(); });
}
