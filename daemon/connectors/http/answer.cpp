#include "daemon/connectors/http/answer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <nlohmann/json.hpp>

namespace decant {
namespace {

std::string text_member(const nlohmann::json& object, const char* name) {
    const auto member = object.find(name);
    return member != object.end() && member->is_string() ? member->get<std::string>() : "";
}

// InfluxDB 1 and 2 end such a message with the count. A line that they quote may hold `dropped=` as well. The count is
// 0 if lines could not be parsed, and then says nothing.
std::optional<uint64_t> dropped_in(std::string_view message) {
    constexpr std::string_view label = " dropped=";
    if (!message.starts_with("partial write: ") &&
        !message.starts_with("failure writing points to database: partial write: "))
        return std::nullopt;
    const size_t place = message.rfind(label);
    if (place == std::string_view::npos) return std::nullopt;
    uint64_t count = 0;
    const std::string_view rest(std::from_chars(message.begin() + place + label.size(), message.end(), count).ptr,
                                message.end());
    return count > 0 && (rest.empty() || rest.starts_with(" for ")) ? std::optional(count) : std::nullopt;
}

std::string_view title_of_page(std::string_view page) {
    constexpr std::string_view tag = "<title>";
    const size_t start = page.find(tag);
    if (start == std::string_view::npos) return {};
    page.remove_prefix(start + tag.size());
    return page.substr(0, page.find('<'));
}

}  // namespace

ServerAnswer::ServerAnswer(const HttpReply& reply)
    : status(reply.status), may_blame_rows(status == 400 || status == 413 || status == 422) {
    if (status / 100 == 2) return;
    const std::string_view body = trim(reply.body);
    const auto json = nlohmann::json::parse(body, nullptr, false);
    message = text_member(json, "message");
    if (message.empty()) message = text_member(json, "error");
    dropped = dropped_in(message);
    constexpr std::array faults_of_shards{"field type conflict", "limit exceeded", "invalid tag key", "invalid field"};
    const auto is_named = [&](const char* fault) { return message.find(fault) != std::string::npos; };
    counts_one_shard = std::ranges::any_of(faults_of_shards, is_named);
    if (message.empty()) message = body.starts_with('<') ? title_of_page(body) : body;

    // InfluxDB 3 lists the lines that it has refused, or gives the first alone if it has kept nothing.
    const auto lines = json.find("data");
    if (lines == json.end() || lines->empty()) return;
    if (lines->is_array() && message == "partial write of line protocol occurred") {
        // A Decant hub lists only some, and gives the count.
        const auto count = json.find("dropped");
        dropped = count != json.end() && count->is_number_unsigned() ? count->get<uint64_t>() : lines->size();
        counts_one_shard = false;
    }
    const std::string cause = text_member(lines->is_array() ? lines->front() : *lines, "error_message");
    if (!cause.empty()) message += ": " + cause;
}

}  // namespace decant
