// decant backup
#include <fmt/format.h>
#include <set>

#include "daemon/cli/commands.h"
#include "daemon/cli/console.h"
#include "daemon/io/files.h"
#include "daemon/io/state_files.h"

namespace decant {
namespace {

struct ListedFile {
    std::string name;
    uint64_t bytes = 0;
};

// What answers may not be a daemon, and must not choose where anything is written.
Result<std::vector<ListedFile>> files_listed_in(const Json& reply) {
    const Error misfit{"bad_backup", "the answer does not list the files of a state folder"};
    if (!reply.contains("files") || !reply["files"].is_array()) return misfit;
    std::vector<ListedFile> files;
    std::set<std::string> names;
    for (const Json& file : reply["files"]) {
        if (!file.is_object() || !file.value("name", Json()).is_string() ||
            !file.value("bytes", Json()).is_number_unsigned())
            return misfit;
        const std::string name = file["name"];
        if (!is_state_file_name(name) || !names.insert(name).second)
            return Error{"bad_backup", "the daemon lists a file that no backup has: " + quote(name),
                         "use the same version of Decant on both sides"};
        files.push_back({name, file["bytes"].get<uint64_t>()});
    }
    if (!names.contains("catalog")) return misfit;
    return files;
}

// Takes back all that it has made, unless it is finished. If the process is killed, its mark stays, which no daemon
// opens.
class BackupFolder {
public:
    explicit BackupFolder(std::filesystem::path path) : path_(std::move(path)) {}
    BackupFolder(const BackupFolder&) = delete;
    BackupFolder& operator=(const BackupFolder&) = delete;
    ~BackupFolder() {
        // The mark goes last.
        for (; !made_.empty(); made_.pop_back())
            if (std::error_code error; !std::filesystem::remove(made_.back(), error) && error) return;
    }

    Status open() {
        std::error_code error;
        std::filesystem::create_directories(path_.parent_path(), error);
        if (mkdir(path_.c_str(), S_IRWXU) == 0)
            made_.push_back(path_);
        else if (errno != EEXIST)
            return cannot_write(path_.string());
        for (std::filesystem::directory_iterator entry(path_, error), end; !error && entry != end;
             entry.increment(error))
            if (entry->path().filename() != "lost+found")
                return Error{"not_empty", path_.string() + " is not empty", "name a new folder"};
        if (error) return Error{"cannot_write", fmt::format("cannot write {}: {}", path_.string(), error.message())};
        // Some file systems, such as FAT, have no modes.
        chmod(path_.c_str(), S_IRWXU);
        DECANT_TRY(create(unfinished_backup_name));
        return sync();
    }

    Result<Descriptor> create(std::string_view name) {
        Descriptor file(path_ / name, O_WRONLY | O_CREAT | O_EXCL, private_file);
        if (!file.is_open()) return cannot_write(path_of(name));
        made_.push_back(path_ / name);
        return file;
    }

    Status finish() {
        DECANT_TRY(sync());
        if (unlink(path_of(unfinished_backup_name).c_str()) != 0) return cannot_write(path_.string());
        DECANT_TRY(sync());
        sync_folders_above(path_);
        made_.clear();
        return Ok{};
    }

    [[nodiscard]] std::string path_of(std::string_view name) const { return path_ / name; }

private:
    [[nodiscard]] Status sync() const {
        return Descriptor(path_, O_RDONLY | O_DIRECTORY).sync() ? Status(Ok{}) : cannot_write(path_.string());
    }

    std::filesystem::path path_;
    std::vector<std::filesystem::path> made_;
};

Error backup_cut_short() {
    return {"connection_lost", "the connection ended before the backup was whole", "the daemon's log may say why"};
}

Status receive_file(Client& client, const ListedFile& listed, BackupFolder& folder) {
    DECANT_LET(file, folder.create(listed.name));
    for (uint64_t left = listed.bytes; left > 0;) {
        DECANT_LET(bytes, client.read_bytes(left));
        if (bytes.empty()) return backup_cut_short();
        if (!write_all(file.number(), bytes)) return cannot_write(folder.path_of(listed.name));
        left -= bytes.size();
    }
    return Ok{};
}

}  // namespace

Status backup(const Server& server, const std::string& path) {
    if (path.empty()) return Error{"usage", "backup takes a FOLDER"};
    DECANT_LET(client, Client::connect(server));
    std::error_code ignored;
    const std::filesystem::path whole = std::filesystem::absolute(path, ignored);
    BackupFolder folder(whole.has_filename() ? whole : whole.parent_path());
    DECANT_TRY(folder.open());
    DECANT_LET(reply, client.ask("BACKUP;"));
    DECANT_LET(files, files_listed_in(reply));
    uint64_t bytes = 0;
    for (const ListedFile& file : files) {
        DECANT_TRY(receive_file(client, file, folder));
        bytes += file.bytes;
    }
    DECANT_LET(end, client.read_lines());
    if (end != line_of({{"_end", files.size()}})) return backup_cut_short();
    // Only now, since the daemon does not wait long for a slow disk.
    for (const ListedFile& file : files)
        if (!Descriptor(folder.path_of(file.name), O_RDONLY).sync()) return cannot_write(folder.path_of(file.name));
    DECANT_TRY(folder.finish());
    print(fmt::format("{}: {} files, {} bytes\n", printable(path), files.size(), bytes));
    return Ok{};
}

}  // namespace decant
