#include "daemon/history/database.h"

#include <fmt/format.h>
#include <sqlite3.h>
#include <utility>

#include "daemon/io/files.h"

namespace decant::history {
namespace {

constexpr int page_bytes = 4'096;
constexpr int64_t format_version = 1;

std::string_view name_of(Database::Table table) {
    constexpr std::array<std::string_view, 3> names{"facts", "infos", "blocks"};
    return names.at(static_cast<size_t>(table));
}

std::string_view blob_of(sqlite3_stmt* row) {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(row, 0));
    return {bytes, static_cast<size_t>(sqlite3_column_bytes(row, 0))};
}

// SQLite would resolve the links in a path. One into another namespace, as under /proc, would then lead elsewhere.
const char* vfs_with_paths_as_given() {
    static sqlite3_vfs vfs = [] {
        sqlite3_vfs own = *sqlite3_vfs_find(nullptr);
        own.zName = "decant";
        own.xFullPathname = [](sqlite3_vfs* /*vfs*/, const char* path, int room, char* out) {
            const std::string_view given(path);
            if (std::cmp_greater_equal(given.size(), room)) return SQLITE_CANTOPEN;
            out[given.copy(out, given.size())] = '\0';
            return SQLITE_OK;
        };
        return own;
    }();
    sqlite3_vfs_register(&vfs, 0);
    return vfs.zName;
}

}  // namespace

Result<std::unique_ptr<Database>> Database::open(const std::filesystem::path& path, size_t log_bytes) {
    // SQLite would let others read the file. Its log takes the same rights.
    if (!Descriptor(path, O_RDWR | O_CREAT, private_file).is_open()) return cannot_write(path);
    std::unique_ptr<Database> database(new Database(log_bytes));
    if (sqlite3_open_v2(std::filesystem::absolute(path).c_str(), &database->connection_,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, vfs_with_paths_as_given()) != SQLITE_OK)
        return database->failure();
    // Exclusive locking needs no shared memory. The daemon's own log has what a power cut takes of the last commits.
    for (const char* setting : {"locking_mode = EXCLUSIVE", "synchronous = NORMAL", "cache_size = -512",
                                "secure_delete = OFF", "trusted_schema = OFF", "cell_size_check = ON"})
        DECANT_TRY(database->run(fmt::format("PRAGMA {}", setting)));
    DECANT_LET(version, database->number("PRAGMA user_version"));
    if (version > format_version) return Error{"later_version", "a later version of Decant wrote it"};
    if (version == 0) {
        DECANT_TRY(database->run(fmt::format("PRAGMA page_size = {}", page_bytes)));
        DECANT_TRY(database->run("PRAGMA auto_vacuum = FULL"));
        DECANT_TRY(database->run("PRAGMA journal_mode = WAL"));
        DECANT_TRY(database->transact([&]() -> Status {
            for (const Table table : {Table::facts, Table::infos, Table::blocks})
                DECANT_TRY(
                    database->run(fmt::format("CREATE TABLE {} (id INTEGER PRIMARY KEY, bytes BLOB)", name_of(table))));
            return database->run(fmt::format("PRAGMA user_version = {}", format_version));
        }));
    }
    DECANT_TRY(database->run(fmt::format("PRAGMA journal_size_limit = {}", log_bytes)));
    database->release();
    return database;
}

Database::~Database() {
    sqlite3_close(connection_);
}

Error Database::failure() const {
    const int code = sqlite3_errcode(connection_);
    const bool is_damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR ||
                            code == SQLITE_READONLY || code == SQLITE_CONSTRAINT;
    return {is_damaged ? "damaged" : "cannot_write", sqlite3_errmsg(connection_)};
}

Status Database::run(const std::string& sql, int64_t id, std::string_view blob,
                     const std::function<Status(sqlite3_stmt*)>& take) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(connection_, sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK) return failure();
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement(prepared, sqlite3_finalize);
    const int parameters = sqlite3_bind_parameter_count(prepared);
    if (parameters > 0) sqlite3_bind_int64(prepared, 1, id);
    if (parameters > 1) sqlite3_bind_blob64(prepared, 2, blob.data(), blob.size(), SQLITE_STATIC);
    int outcome = SQLITE_OK;
    while ((outcome = sqlite3_step(prepared)) == SQLITE_ROW)
        if (take) DECANT_TRY(take(prepared));
    return outcome == SQLITE_DONE ? Status(Ok{}) : failure();
}

Result<int64_t> Database::number(const std::string& sql) {
    int64_t found = 0;
    DECANT_TRY(run(sql, 0, {}, [&](sqlite3_stmt* row) {
        found = sqlite3_column_int64(row, 0);
        return Ok{};
    }));
    return found;
}

Status Database::transact(const std::function<Status()>& changes) {
    DECANT_TRY(run("BEGIN"));
    Status done = changes();
    if (done) done = run("COMMIT");
    if (sqlite3_get_autocommit(connection_) == 0) std::ignore = run("ROLLBACK");
    return done;
}

Status Database::put(Table table, int64_t id, std::string_view blob) {
    return run(fmt::format("INSERT OR REPLACE INTO {} VALUES (?, ?)", name_of(table)), id, blob);
}

Status Database::erase(Table table, int64_t id) {
    return run(fmt::format("DELETE FROM {} WHERE id = ?", name_of(table)), id);
}

Result<std::string> Database::get(Table table, int64_t id) {
    std::string blob;
    DECANT_TRY(run(fmt::format("SELECT bytes FROM {} WHERE id = ?", name_of(table)), id, {}, [&](sqlite3_stmt* row) {
        blob = blob_of(row);
        return Ok{};
    }));
    return blob;
}

Status Database::for_each(Table table, const std::function<Status(std::string_view)>& take) {
    return run(fmt::format("SELECT bytes FROM {} ORDER BY id", name_of(table)), 0, {},
               [&](sqlite3_stmt* row) { return take(blob_of(row)); });
}

Result<uint64_t> Database::used_bytes() {
    DECANT_LET(pages, number("PRAGMA page_count"));
    DECANT_LET(free, number("PRAGMA freelist_count"));
    return static_cast<uint64_t>(pages - free) * page_bytes;
}

bool Database::has_moved() const {
    int moved = 0;
    sqlite3_file_control(connection_, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved != 0;
}

Status Database::hold() {
    if (sqlite3_wal_checkpoint_v2(connection_, nullptr, SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr) != SQLITE_OK)
        return failure();
    sqlite3_wal_autocheckpoint(connection_, 0);
    return Ok{};
}

void Database::release() {
    sqlite3_wal_autocheckpoint(connection_, static_cast<int>(log_bytes_ / page_bytes));
}

}  // namespace decant::history
