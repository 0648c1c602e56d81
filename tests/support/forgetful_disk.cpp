// Preloaded into a daemon, it notes in $FORGETFUL_DISK what a disk is sure to have: a file's bytes as of its last
// fsync, and a folder's names as of its own. test_crashes.py builds the files anew from that.
// While the file $SLOW_DISK exists, a sync hangs. While the file $FAILING_DISK exists, it fails.
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <string>
#include <sys/stat.h>
#include <unistd.h>

namespace {

namespace fs = std::filesystem;

// A link keeps the inode from being used again.
std::string pin(const fs::path& notes, const fs::path& path) {
    struct stat facts{};
    stat(path.c_str(), &facts);
    const std::string inode = std::to_string(facts.st_ino);
    std::error_code ignored;
    fs::create_hard_link(path, notes / ("pin-" + inode), ignored);
    return inode;
}

int note(int descriptor) {
    while (access(secure_getenv("SLOW_DISK"), F_OK) == 0) usleep(1'000);
    if (const char* failing = secure_getenv("FAILING_DISK"); failing != nullptr && access(failing, F_OK) == 0) {
        errno = EIO;
        return -1;
    }
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    const fs::path notes = secure_getenv("FORGETFUL_DISK");
    std::error_code error;
    const fs::path path = fs::read_symlink("/proc/self/fd/" + std::to_string(descriptor), error);
    if (error || !path.string().starts_with(notes.parent_path().string())) return 0;
    {
        std::ofstream draft(notes / "draft", std::ios::binary);
        if (fs::is_directory(path, error))
            for (const auto& entry : fs::directory_iterator(path, error))
                draft << pin(notes, entry) << ' ' << entry.path().filename().string() << '\n';
        else
            draft << std::ifstream(path, std::ios::binary).rdbuf();
    }
    fs::rename(notes / "draft", notes / ("synced-" + pin(notes, path)), error);
    return 0;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" int fsync(int descriptor) {
    return note(descriptor);
}

extern "C" int fdatasync(int descriptor) {
    return note(descriptor);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
