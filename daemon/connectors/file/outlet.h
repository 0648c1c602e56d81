// Appends rows to a file, each once.
#pragma once

#include "daemon/connectors/outlet.h"
#include "daemon/io/descriptor.h"

namespace decant {

class FileOutlet final : public Outlet {
public:
    explicit FileOutlet(std::filesystem::path path) : path_(std::move(path)) {}

    Result<Delivery> deliver(const Chunk& chunk) override;

private:
    Status open_file(const Chunk& chunk);
    Status write_out(std::string_view bytes, size_t& done);

    std::filesystem::path path_;
    Descriptor file_;
    std::string header_in_file_;
    size_t header_done_ = 0;
    size_t lines_done_ = 0;
};

}  // namespace decant
