// The file history.db: an SQLite database with a few tables of numbered blobs.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "engine/base/result.h"

struct sqlite3;
struct sqlite3_stmt;

namespace decant::history {

// An error has the code `damaged` if the file must be given up.
class Database {
public:
    enum class Table : uint8_t { facts, infos, blocks };

    // Makes the file if there is none. Its write-ahead log is folded in whenever that has `log_bytes`.
    static Result<std::unique_ptr<Database>> open(const std::filesystem::path& path, size_t log_bytes);
    Database(const Database&) = delete;
    Database& operator=(const Database&) = delete;
    ~Database();

    // All of `changes` happen, or none.
    Status transact(const std::function<Status()>& changes);
    Status put(Table table, int64_t id, std::string_view blob);
    Status erase(Table table, int64_t id);
    // Empty if there is none.
    Result<std::string> get(Table table, int64_t id);
    // In the order of their numbers.
    Status for_each(Table table, const std::function<Status(std::string_view blob)>& take);

    // The size of the file, once the present transaction has ended.
    Result<uint64_t> used_bytes();
    // The file has been deleted or replaced.
    [[nodiscard]] bool has_moved() const;
    // While it is held, the file is whole without its log, and does not change.
    Status hold();
    void release();

private:
    explicit Database(size_t log_bytes) : log_bytes_(log_bytes) {}

    // Runs one statement, with `id` and `blob` for its parameters, and visits its rows.
    Status run(const std::string& sql, int64_t id = 0, std::string_view blob = {},
               const std::function<Status(sqlite3_stmt*)>& take = {});
    Result<int64_t> number(const std::string& sql);
    [[nodiscard]] Error failure() const;

    sqlite3* connection_ = nullptr;
    size_t log_bytes_;
};

}  // namespace decant::history
