// What a decant_session is: a runtime that a program feeds, and takes rows from.
#pragma once

#include <filesystem>

#include "daemon/embed/push_input.h"
#include "daemon/reports/report.h"
#include "daemon/runtime/runtime.h"

namespace decant {

class EmbeddedSession {
public:
    // With no folder, a script may use no file.
    explicit EmbeddedSession(const std::optional<std::filesystem::path>& folder);

    // Call either `compile` or `restore`, once, before anything else.
    Status compile(std::string_view script, bool sorts);
    Status restore(std::string_view snapshot);

    // An empty `output` is the script's last query.
    Status follow(const std::string& output, std::string_view format);
    Result<std::string> take(const std::string& output);

    Status push(const std::string& stream, std::string_view format, std::string_view bytes, TimeSource time_source,
                bool is_continued);
    Status advance(Time time);
    Status finish();

    [[nodiscard]] Result<Json> describe(const std::string& output) const;
    Json report();
    Result<std::string> snapshot();

private:
    class OutputBuffer;

    void open_inputs();
    [[nodiscard]] Result<std::string> find_output(const std::string& output) const;
    [[nodiscard]] Status check_is_open() const;
    [[nodiscard]] Status check_nothing_missed();
    [[nodiscard]] Time upcoming(size_t ahead = 0) const;
    void play_through(Time end);

    Runtime runtime_;
    Dataflow& dataflow_ = runtime_.dataflow;
    bool sorts_ = false;
    bool has_ended_ = false;
    std::string last_query_;
    std::vector<command::SaveModel> saves_;
    Names altered_;
    ByName<PushInput> inputs_;
    ByName<std::shared_ptr<OutputBuffer>> outputs_;
};

}  // namespace decant
