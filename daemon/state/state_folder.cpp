#include "daemon/state/state_folder.h"

#include <boost/crc.hpp>
#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>

#include "daemon/compat/v1.h"
#include "daemon/io/files.h"
#include "daemon/io/state_files.h"
#include "engine/base/limits.h"

namespace decant {
namespace {

namespace fs = std::filesystem;

constexpr const char* newest = "catalog";
constexpr const char* previous = "catalog.previous";
constexpr std::string_view copy_prefix = "copy-";

std::string name_of_copy(std::string_view content) {
    boost::crc_optimal<64, 0x42F0'E1EB'A9EA'3693> crc;
    crc.process_bytes(content.data(), content.size());
    return fmt::format("{}{:016x}", copy_prefix, crc.checksum());
}

// Earlier versions left the modes to the umask. A folder that holds other files too, such as /tmp, keeps its own mode.
void make_private(const fs::path& folder) {
    std::error_code ignored;
    bool is_shared = (fs::status(folder, ignored).permissions() & fs::perms::sticky_bit) != fs::perms::none;
    for (fs::directory_iterator entry(folder, ignored); entry != fs::directory_iterator(); entry.increment(ignored)) {
        if (is_state_file_name(entry->path().filename().string()) &&
            fs::is_regular_file(entry->symlink_status(ignored)))
            chmod(entry->path().c_str(), private_file);
        else
            is_shared = is_shared || entry->path().filename() != "lost+found";
    }
    if (!is_shared) fs::permissions(folder, fs::perms::owner_all, ignored);
}

Result<Descriptor> take_folder(const fs::path& path) {
    Descriptor lock(path / "lock", O_RDWR | O_CREAT, private_file);
    if (!lock.is_open()) return cannot_write((path / "lock").string());
    if (flock(lock.number(), LOCK_EX | LOCK_NB) != 0)
        return Error{"state_in_use", "another daemon has the state folder " + path.string(),
                     "set state in the config, to give each a folder of its own"};
    sync_folders_above(path / "lock");
    // What a crash left half written.
    std::error_code ignored;
    for (fs::directory_iterator entry(path, ignored); entry != fs::directory_iterator(); entry.increment(ignored))
        for (const std::string_view ours : {"catalog", "checkpoint-", "copy-"})
            if (entry->path().extension() == ".part" && entry->path().filename().string().starts_with(ours))
                unlink(entry->path().c_str());
    make_private(path);
    return lock;
}

}  // namespace

Result<KeptObjects> decode_catalog(std::string_view bytes) {
    KeptObjects objects;
    DECANT_TRY(restore_stored(bytes, {"catalog"}, 1, objects));
    return objects;
}

Result<StateFolder> StateFolder::open(const fs::path& path) {
    std::error_code ignored;
    if (fs::exists(path / unfinished_backup_name, ignored))
        return Error{"bad_state", path.string() + " is a backup that was not finished", "use another one"};
    std::error_code unmade;
    fs::create_directories(path, unmade);
    Result<Descriptor> lock =
        unmade ? Error{"cannot_write", fmt::format("cannot write {}: {}", path.string(), unmade.message())}
               : take_folder(path);
    if (lock) return StateFolder(path, std::move(*lock));
    Error error = lock.error();
    if (error.hint.empty()) error.hint = "set state in the config, to a folder that can be written or to none";
    return error;
}

Status StateFolder::check_lock() const {
    if (lock_.is_at(path_ / "lock")) return Ok{};
    return Error{"cannot_write", fmt::format("cannot write {}: its files are gone", path_.string())};
}

Status StateFolder::reclaim() {
    is_sound_ = is_sound_ && check_lock() && access((path_ / newest).c_str(), F_OK) == 0;
    if (check_lock()) return Ok{};
    DECANT_LET(lock, take_folder(path_));
    lock_ = std::move(lock);
    return Ok{};
}

Status StateFolder::probe() const {
    DECANT_TRY(check_lock());
    return stored_.empty() ? Ok{} : replace_file(path_ / previous, stored_, private_file);
}

Result<KeptObjects> StateFolder::load(const char* name) {
    DECANT_LET(bytes, read_raw_file(path_ / name));
    DECANT_LET(objects, decode_catalog(bytes));
    stored_ = bytes;
    return objects;
}

Result<KeptObjects> StateFolder::load() {
    std::error_code ignored;
    if (!fs::exists(path_ / newest, ignored) && !fs::exists(path_ / previous, ignored)) return KeptObjects();
    Result<KeptObjects> objects = load(newest);
    if (objects) return objects;
    const std::string fault = fmt::format("{} cannot be used: {}", (path_ / newest).string(), objects.error().message);
    // To go on without it would overwrite what a later version has stored.
    if (objects.error().code == "later_version") return Error{"bad_state", fault};
    objects = load(previous);
    if (!objects) return Error{"bad_state", fault, "nor can the one before it; move the folder away to start afresh"};
    spdlog::warn("{}; the one before it is used, so the last change is lost", fault);
    is_sound_ = false;
    return objects;
}

Status StateFolder::store(KeptObjects& objects) {
    DECANT_TRY(check_lock());
    std::string bytes = snapshot_of({"catalog"}, 1, objects);
    if (bytes == stored_ && is_sound_) return Ok{};
    DECANT_TRY(replace_file(path_ / previous, stored_.empty() ? bytes : stored_, private_file));
    DECANT_TRY(replace_file(path_ / newest, bytes, private_file));
    remove_leftovers(objects);
    stored_ = std::move(bytes);
    is_sound_ = true;
    return Ok{};
}

// Copies that neither catalog names.
void StateFolder::remove_leftovers(const KeptObjects& objects) const {
    std::error_code ignored;
    for (fs::directory_iterator entry(path_, ignored); entry != fs::directory_iterator(); entry.increment(ignored)) {
        const std::string name = entry->path().filename();
        const bool is_named =
            stored_.find(name) != std::string::npos ||
            std::ranges::any_of(objects, [&](const auto& object) { return object.second.file == name; });
        if (name.starts_with(copy_prefix) && !is_named) fs::remove(entry->path(), ignored);
    }
}

Result<std::string> StateFolder::keep_copy(std::string_view content) const {
    std::string name = name_of_copy(content);
    DECANT_TRY(replace_file(path_ / name, content, private_file));
    return name;
}

bool StateFolder::has_copy(const std::string& name) const {
    return access((path_ / name).c_str(), F_OK) == 0;
}

Result<std::string> StateFolder::read_copy(const std::string& name) const {
    DECANT_LET(content, read_raw_file(path_ / name));
    if (name_of_copy(content) != name) return Error{"bad_state", (path_ / name).string() + " is damaged"};
    return content;
}

}  // namespace decant
