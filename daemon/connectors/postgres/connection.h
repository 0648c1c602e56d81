// One connection to PostgreSQL. It keeps nothing in the session, so a pooler may give each transaction another server.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/base/result.h"

struct pg_conn;

namespace decant {

using PgKeywords = std::map<std::string, std::string>;  // libpq's connection parameters.

// No error quotes the URL, since it may hold a password.
Result<PgKeywords> parse_pg_url(const std::string& url);

struct PgReply {
    std::vector<std::vector<std::string>> rows{};
    uint64_t affected = 0;
};

// The code of an error that the values of a row may have caused.
constexpr std::string_view pg_row_error = "pg_row";

class PgConnection {
public:
    explicit PgConnection(PgKeywords keywords) : keywords_(std::move(keywords)) {}

    // Connects, if it must.
    Status begin();
    // A failure ends the transaction.
    Result<PgReply> run(const std::string& statement, std::span<const std::string> parameters = {});
    Status commit();
    void roll_back();

private:
    Status connect();
    // Without parameters, the text may be several statements.
    Result<PgReply> exchange(const std::string& text, std::span<const std::string> parameters);
    Status await_result();
    Error hang_up(const std::string& why);

    PgKeywords keywords_;
    std::shared_ptr<pg_conn> handle_;
};

// The name in double quotes.
std::string pg_identifier(std::string_view name);

}  // namespace decant
