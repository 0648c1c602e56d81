// Where `decant run` writes the rows of one query. A file that has content keeps it until the run has succeeded.
#pragma once

#include "daemon/cli/draft.h"
#include "daemon/runtime/subscriber.h"

namespace decant {

class Output final : public Subscriber {
public:
    struct Options {
        bool is_gzip = false;
        bool is_live = false;  // Its input cannot be read again, so an interrupted run leaves the draft.
    };

    // An empty path is standard output.
    static Result<std::shared_ptr<Output>> open(const std::string& path, Options options);

    Output() = default;
    Output(const Output&) = delete;
    Output& operator=(const Output&) = delete;
    ~Output() override;

    void write(const std::string& header, std::string_view lines, size_t rows) override;
    Status flush();
    // After the last row. Whatever can fail for want of room fails here, before any output is published.
    Status finish();
    Status publish();

    [[nodiscard]] const std::string& name() const { return name_; }
    // It would replace what the file holds, and has not done so.
    [[nodiscard]] bool is_withheld() const { return draft_ != nullptr; }

private:
    Status open_file(const std::string& path);
    void put(std::string_view bytes);

    std::string name_ = "standard output";
    Options options_;
    Descriptor file_;  // Unless there is a draft.
    std::unique_ptr<Draft> draft_;
    std::filesystem::path made_;  // A file that this run has made, until it is published.
    std::string pending_;
    bool started_ = false;
    bool has_rows_ = false;
    Status status_ = Ok{};
};

// The path that the links of `path` lead to, whether a file is there or not. It stops at a link that stands for an open
// descriptor, as /dev/stdout does.
std::filesystem::path follow_links(const std::filesystem::path& path);

}  // namespace decant
