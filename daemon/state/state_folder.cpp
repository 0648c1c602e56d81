#include "daemon/state/state_folder.h"

#include <boost/crc.hpp>
#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>

#include "daemon/compat/v1.h"
#include "daemon/io/files.h"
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

}  // namespace

Result<KeptObjects> decode_catalog(std::string_view bytes) {
    KeptObjects objects;
    DECANT_TRY(restore_stored(bytes, {"catalog"}, 1, objects));
    return objects;
}

Result<StateFolder> StateFolder::open(const fs::path& path) {
    std::error_code ignored;
    fs::create_directories(path, ignored);
    Descriptor lock(path / "lock", O_RDWR | O_CREAT);
    if (!lock.is_open()) return cannot_write((path / "lock").string());
    if (flock(lock.number(), LOCK_EX | LOCK_NB) != 0)
        return Error{"state_in_use", "another daemon has the state folder " + path.string(),
                     "give each a folder of its own"};
    sync_folders_above(path / "lock");
    // What a crash left half written.
    for (fs::directory_iterator entry(path, ignored); entry != fs::directory_iterator(); entry.increment(ignored))
        for (const std::string_view ours : {"catalog", "checkpoint-", "copy-"})
            if (entry->path().extension() == ".part" && entry->path().filename().string().starts_with(ours))
                unlink(entry->path().c_str());
    return StateFolder(path, std::move(lock));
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
    std::string bytes = snapshot_of({"catalog"}, 1, objects);
    if (bytes == stored_ && is_sound_) return Ok{};
    DECANT_TRY(replace_file(path_ / previous, stored_.empty() ? bytes : stored_));
    DECANT_TRY(replace_file(path_ / newest, bytes));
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
    DECANT_TRY(replace_file(path_ / name, content));
    return name;
}

Result<std::string> StateFolder::read_copy(const std::string& name) const {
    DECANT_LET(content, read_raw_file(path_ / name));
    if (name_of_copy(content) != name) return Error{"bad_state", (path_ / name).string() + " is damaged"};
    return content;
}

}  // namespace decant
