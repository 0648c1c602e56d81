#include "daemon/connectors/mqtt/payload_template.h"

#include <nlohmann/json.hpp>

#include "engine/base/collect.h"
#include "engine/formats/encoder.h"

namespace decant {
namespace {

// Empty unless the text starts with a name in braces. Any other brace stands for itself.
std::string_view braced_name(std::string_view text) {
    const size_t end = text.find_first_of("{}\"", 1);
    if (!text.starts_with('{') || end == std::string_view::npos || text[end] != '}') return {};
    return trim(text.substr(1, end - 1)).empty() ? std::string_view() : text.substr(1, end - 1);
}

}  // namespace

Result<PayloadTemplate> PayloadTemplate::parse(std::string_view text) {
    PayloadTemplate parsed;
    std::string sample;  // With a value for each name, in a spelling that can be no part of a longer one.
    bool in_quotes = false;
    for (bool is_escaped = false; !text.empty();) {
        if (const std::string_view name = braced_name(text); !name.empty()) {
            parsed.pieces_.push_back({std::exchange(parsed.ending_, {}), std::string(trim(name)), in_quotes});
            sample += in_quotes ? "x" : "null";
            text.remove_prefix(name.size() + 2);
            is_escaped = false;
            continue;
        }
        if (text.front() == '"' && !is_escaped) in_quotes = !in_quotes;
        is_escaped = text.front() == '\\' && !is_escaped;
        sample += text.front();
        parsed.ending_ += text.front();
        text.remove_prefix(1);
    }
    const std::string_view start = trim(sample);
    const bool must_be_json = start.starts_with('{') || (start.starts_with('[') && start.ends_with(']'));
    parsed.is_json_ = (must_be_json || start.starts_with('"')) && nlohmann::json::accept(sample);
    if (parsed.is_json_ || !must_be_json) return parsed;
    return Error{"bad_payload", "the payload starts like JSON, but is not valid",
                 R"(write it like '{"t": {temp}, "text": "in {room}"}')"};
}

std::vector<std::string> PayloadTemplate::names() const {
    return collect(pieces_, &Piece::name);
}

std::string PayloadTemplate::fill(std::span<const RowMember> row, std::string_view query) const {
    using enum RowMember::Kind;
    std::string payload;
    for (const Piece& piece : pieces_) {
        payload += piece.before;
        RowMember member = piece.name == "query" ? RowMember{{}, query, text} : RowMember{};
        if (const RowMember* const found = find_member(row, piece.name)) member = *found;
        const std::string_view value = member.kind == null ? "" : member.value;
        if (!is_json_) {
            payload += value;
        } else if (piece.is_in_quotes) {
            std::string quoted;
            append_json_string(quoted, value);
            payload.append(quoted, 1, quoted.size() - 2);
        } else if (member.kind == text) {
            append_json_string(payload, value);
        } else {
            payload += member.kind == null ? "null" : value;
        }
    }
    return payload + ending_;
}

}  // namespace decant
