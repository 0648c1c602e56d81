// An open file that closes itself.
#pragma once

#include <cerrno>
#include <cstdint>
#include <fcntl.h>
#include <filesystem>
#include <string>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>
#include <utility>

namespace decant {

// What `errno` says.
inline std::string errno_text() {
    return std::generic_category().message(errno);
}

// The modes of new files, before the umask.
constexpr mode_t ordinary_file = 0666;
constexpr mode_t private_file = 0600;

class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int number) : number_(number) {}
    Descriptor(const std::filesystem::path& path, int flags, mode_t mode = ordinary_file)
        : number_(open(path.c_str(), flags | O_CLOEXEC, mode)) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor() {
        if (is_open()) close(number_);
    }

    [[nodiscard]] bool is_open() const { return number_ >= 0; }
    // False once the file has been removed, moved or replaced.
    [[nodiscard]] bool is_at(const std::filesystem::path& path) const {
        struct stat opened{};
        struct stat named{};
        return fstat(number_, &opened) == 0 && stat(path.c_str(), &named) == 0 && opened.st_dev == named.st_dev &&
               opened.st_ino == named.st_ino;
    }
    // Waits until what was written is on the disk. False, with `errno`, if that fails.
    [[nodiscard]] bool sync() const { return is_open() && fsync(number_) == 0; }
    // Gives fewer bytes at the end of the file, or if it cannot be read.
    [[nodiscard]] std::string read_at(uint64_t offset, size_t bytes) const {
        std::string text(bytes, '\0');
        const ssize_t size = pread(number_, text.data(), bytes, static_cast<off_t>(offset));
        text.resize(size > 0 ? static_cast<size_t>(size) : 0);
        return text;
    }
    [[nodiscard]] int number() const { return number_; }

private:
    int number_ = -1;
};

}  // namespace decant
