#include "daemon/connectors/postgres/connection.h"

#include <charconv>
#include <chrono>
#include <libpq-fe.h>
#include <poll.h>

#include "daemon/connectors/outlet.h"
#include "engine/base/collect.h"

namespace decant {
namespace {

using PgResult = std::unique_ptr<PGresult, void (*)(PGresult*)>;

// The server gives up before the client does, or each try would leave one more session waiting for a lock.
constexpr const char* begin_statements =
    "BEGIN; SET LOCAL statement_timeout = '8s'; SET LOCAL lock_timeout = '2s'; "
    "SET LOCAL idle_in_transaction_session_timeout = '30s'; SET CONSTRAINTS ALL IMMEDIATE";

std::string first_line_of(std::string_view message) {
    constexpr size_t most_bytes = 300;
    std::string line;
    append_as_utf8(line, trim(message.substr(0, std::min(message.find('\n'), most_bytes))));
    return line;
}

std::string field_of(const PGresult* result, int code) {
    const char* const text = PQresultErrorField(result, code);
    return text != nullptr ? text : "";
}

Error error_in(const PGresult* result) {
    const std::string state = field_of(result, PG_DIAG_SQLSTATE);
    // A partition that is missing has this state too, and someone may yet create it.
    const bool lacks_partition = state == "23514" && field_of(result, PG_DIAG_CONSTRAINT_NAME).empty();
    // The classes are cardinality, data, integrity, program limits, and what a trigger raises.
    const bool blames_row = !lacks_partition && is_named_among(state.substr(0, 2), {"21", "22", "23", "54", "P0"});
    return {blames_row ? std::string(pg_row_error) : "postgres", first_line_of(PQresultErrorMessage(result))};
}

PgReply reply_in(PGresult* result) {
    PgReply reply;
    const std::string_view affected = PQcmdTuples(result);
    std::from_chars(affected.begin(), affected.end(), reply.affected);
    for (int row = 0; row < PQntuples(result); ++row) {
        std::vector<std::string>& cells = reply.rows.emplace_back();
        for (int column = 0; column < PQnfields(result); ++column) cells.emplace_back(PQgetvalue(result, row, column));
    }
    return reply;
}

}  // namespace

Result<PgKeywords> parse_pg_url(const std::string& url) {
    const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(PQconninfoParse(url.c_str(), nullptr),
                                                                                 PQconninfoFree);
    const Error bad{"bad_address", "this is no address of PostgreSQL",
                    "write HOST:PORT/DATABASE, and after a ? only parameters that libpq has; "
                    "in a password, write @ as %40, / as %2F and % as %25"};
    if (!options) return bad;
    PgKeywords keywords{{"host", ""}, {"port", ""}, {"dbname", ""}};
    for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option)
        if (option->val != nullptr) keywords[option->keyword] = option->val;
    // These are shown, and a slip puts a part of the password in them.
    if ((keywords["host"] + keywords["dbname"]).find('@') != std::string::npos ||
        keywords["port"].find_first_not_of("0123456789,") != std::string::npos)
        return bad;
    return keywords;
}

Status PgConnection::connect() {
    // A connection that the server has closed in the meantime is no fault.
    for (int reads = 0; handle_ && reads < 2; ++reads)
        if (PQconsumeInput(handle_.get()) == 0) handle_.reset();
    if (handle_) return Ok{};
    std::vector<const char*> names;
    std::vector<const char*> values;
    for (const auto& [name, value] : keywords_) {
        names.push_back(name.c_str());
        values.push_back(value.c_str());
    }
    names.push_back(nullptr);
    values.push_back(nullptr);
    handle_.reset(PQconnectdbParams(names.data(), values.data(), 0), PQfinish);
    if (PQstatus(handle_.get()) != CONNECTION_OK || PQsetnonblocking(handle_.get(), 1) != 0)
        return hang_up(PQerrorMessage(handle_.get()));
    PQsetNoticeProcessor(handle_.get(), [](void* /*owner*/, const char* /*notice*/) {}, nullptr);
    return Ok{};
}

Error PgConnection::hang_up(const std::string& why) {
    handle_.reset();
    return {"postgres", first_line_of(why)};
}

Status PgConnection::await_result() {
    using Clock = std::chrono::steady_clock;
    PGconn* const handle = handle_.get();
    for (const auto deadline = Clock::now() + std::chrono::nanoseconds(outlet_patience); Clock::now() < deadline;) {
        const int unsent = PQflush(handle);
        if (unsent < 0) return hang_up(PQerrorMessage(handle));
        if (unsent == 0 && PQisBusy(handle) == 0) return Ok{};
        pollfd socket{PQsocket(handle), static_cast<int16_t>(unsent > 0 ? POLLIN | POLLOUT : POLLIN), 0};
        poll(&socket, 1, 100);
        if (PQconsumeInput(handle) == 0) return hang_up(PQerrorMessage(handle));
    }
    return hang_up("it does not answer");
}

Result<PgReply> PgConnection::exchange(const std::string& text, std::span<const std::string> parameters) {
    const std::vector<const char*> values = collect(parameters, &std::string::c_str);
    const int sent = values.empty() ? PQsendQuery(handle_.get(), text.c_str())
                                    : PQsendQueryParams(handle_.get(), text.c_str(), static_cast<int>(values.size()),
                                                        nullptr, values.data(), nullptr, nullptr, 0);
    if (sent == 0) return hang_up(PQerrorMessage(handle_.get()));
    Result<PgReply> reply = PgReply{};
    while (true) {
        // A server that has said why it hangs up has given the better reason.
        if (const Status awaited = await_result(); !awaited) return reply ? awaited.error() : reply.error();
        const PgResult result(PQgetResult(handle_.get()), PQclear);
        if (!result) return reply;
        if (!reply) continue;
        const ExecStatusType status = PQresultStatus(result.get());
        reply = status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK ? Result<PgReply>(reply_in(result.get()))
                                                                        : error_in(result.get());
    }
}

Status PgConnection::begin() {
    DECANT_TRY(connect());
    DECANT_TRY(run(begin_statements));
    return Ok{};
}

Result<PgReply> PgConnection::run(const std::string& statement, std::span<const std::string> parameters) {
    Result<PgReply> reply = exchange(statement, parameters);
    if (reply) return reply;
    // After a fault that is not a row's, a new connection may find another server, such as a new primary.
    if (reply.error().code != pg_row_error) handle_.reset();
    roll_back();
    return reply;
}

Status PgConnection::commit() {
    DECANT_TRY(run("COMMIT"));
    return Ok{};
}

void PgConnection::roll_back() {
    if (handle_ && PQtransactionStatus(handle_.get()) != PQTRANS_IDLE && !exchange("ROLLBACK", {})) handle_.reset();
}

std::string pg_identifier(std::string_view name) {
    std::string doubled(name);
    replace_all(doubled, "\"", "\"\"");
    return '"' + doubled + '"';
}

}  // namespace decant
