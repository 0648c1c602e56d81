// The next content of a file, kept apart until it is whole.
#pragma once

#include <memory>

#include "daemon/io/descriptor.h"
#include "engine/base/result.h"

namespace decant {

class Draft {
public:
    // `target` is a plain file, and no link. A draft that `outlives_signals` stays when the process is told to end.
    static Result<std::unique_ptr<Draft>> make(const std::filesystem::path& target, bool outlives_signals);

    Draft() = default;
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;
    ~Draft();

    [[nodiscard]] const Descriptor& file() const { return file_; }
    // Gives the target this content. It keeps its owner, its permissions and its other names.
    Status publish();

private:
    Status copy_over_target();

    std::filesystem::path target_;
    std::string path_;
    Descriptor file_;
};

}  // namespace decant
