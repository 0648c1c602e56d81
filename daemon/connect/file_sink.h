// Appends rows to a file, on a thread of its own, so that a slow or full disk holds up nothing else.
#pragma once

#include <condition_variable>
#include <deque>
#include <filesystem>
#include <mutex>
#include <thread>

#include "daemon/connect/descriptor.h"
#include "daemon/runtime/subscriber.h"

namespace decant {

class FileSink final : public Subscriber {
public:
    struct Counts {
        uint64_t written = 0;
        uint64_t queued = 0;
        uint64_t lost = 0;
        std::string fault;  // Empty while the file can be written.
    };

    explicit FileSink(std::filesystem::path path);
    FileSink(const FileSink&) = delete;
    FileSink& operator=(const FileSink&) = delete;
    // Writes what is queued. If the file takes nothing for a second, the rest is logged as lost.
    ~FileSink() override;

    [[nodiscard]] bool has_room() const override;
    void write(const std::string& header, std::string_view lines, size_t rows) override;
    void miss(size_t rows) override;

    [[nodiscard]] Counts counts() const;

private:
    struct Chunk {
        std::string header;
        std::string lines;
        size_t rows;
    };

    void work();
    // Each returns false after `fail`.
    bool store(const Chunk& chunk);
    bool open_file();
    bool write_out(std::string_view bytes, size_t& done);
    bool fail();

    const std::filesystem::path path_;

    mutable std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Chunk> queue_;
    size_t queued_bytes_ = 0;
    Counts counts_;
    bool stopping_ = false;

    // The writing thread's own.
    Descriptor file_;
    std::string header_in_file_;
    size_t header_done_ = 0;
    size_t lines_done_ = 0;

    std::thread thread_;
};

}  // namespace decant
