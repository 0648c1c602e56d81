#include "daemon/cli/draft.h"

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <deque>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "daemon/io/files.h"

namespace decant {
namespace {

// A list that a signal handler may walk.
struct Leftover {
    std::string path;
    const Leftover* next;
};

std::atomic<const Leftover*>& newest_leftover() {
    static std::atomic<const Leftover*> newest = nullptr;
    return newest;
}

void remove_leftovers(int signal) {
    for (const Leftover* one = newest_leftover(); one != nullptr; one = one->next) unlink(one->path.c_str());
    std::ignore = std::raise(signal);
}

void remove_at_signal(const std::string& path) {
    static std::deque<Leftover> leftovers;
    newest_leftover() = &leftovers.emplace_back(Leftover{path, newest_leftover()});
    for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
        struct sigaction action{};
        sigaction(signal, nullptr, &action);
        if (action.sa_handler == SIG_IGN) continue;  // As under nohup.
        action.sa_handler = remove_leftovers;
        action.sa_flags = static_cast<int>(SA_RESETHAND);
        sigaction(signal, &action, nullptr);
    }
}

}  // namespace

Result<std::unique_ptr<Draft>> Draft::make(const std::filesystem::path& target, bool outlives_signals) {
    constexpr std::string_view ending = ".part";
    constexpr size_t longest_stem = 200;
    if (access(target.c_str(), W_OK) != 0) return cannot_write(target.string());
    auto draft = std::make_unique<Draft>();
    draft->target_ = target;
    std::error_code ignored;
    const std::filesystem::path folder = access(target.parent_path().c_str(), W_OK) == 0
                                             ? target.parent_path()
                                             : std::filesystem::temp_directory_path(ignored);
    std::string path = folder / target.filename().string().substr(0, longest_stem).append(".XXXXXX").append(ending);
    draft->file_ = Descriptor(mkostemps(path.data(), static_cast<int>(ending.size()), O_CLOEXEC));
    if (!draft->file_.is_open()) return cannot_write(target.string());
    draft->path_ = path;
    if (!outlives_signals) remove_at_signal(path);
    return draft;
}

Draft::~Draft() {
    if (!path_.empty()) unlink(path_.c_str());
}

// A rename cannot replace a file that has other names, is another user's, or is mounted by itself into a container.
Status Draft::publish() {
    struct stat old{};
    const bool is_renamed =
        stat(target_.c_str(), &old) == 0 && old.st_nlink == 1 && fchown(file_.number(), old.st_uid, old.st_gid) == 0 &&
        fchmod(file_.number(), old.st_mode & ALLPERMS) == 0 && rename(path_.c_str(), target_.c_str()) == 0;
    if (!is_renamed) return copy_over_target();
    path_.clear();
    return Ok{};
}

Status Draft::copy_over_target() {
    const Descriptor target(target_, O_WRONLY | O_CREAT);
    const off_t size = lseek(file_.number(), 0, SEEK_END);
    // A full disk must show before any of the old content is overwritten.
    if (!target.is_open() || (fallocate(target.number(), FALLOC_FL_KEEP_SIZE, 0, size) != 0 && errno == ENOSPC))
        return cannot_write(target_.string());
    for (off_t place = 0; place < size;)
        if (sendfile(target.number(), file_.number(), &place, static_cast<size_t>(size - place)) <= 0)
            return cannot_write(target_.string());
    return ftruncate(target.number(), size) == 0 ? Status(Ok{}) : cannot_write(target_.string());
}

}  // namespace decant
