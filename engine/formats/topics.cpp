#include "engine/formats/topics.h"

#include <charconv>

#include "engine/base/text.h"
#include "engine/formats/rows.h"

namespace decant {
namespace {

bool is_braced(std::string_view level) {
    return level.size() > 2 && level.starts_with('{') && level.find_first_of("{}", 1) == level.size() - 1 &&
           level.ends_with('}');
}

// Plain text and names take turns, and plain text comes first and last.
std::vector<std::string> pieces_of(std::string_view pattern) {
    std::vector<std::string> pieces(1);
    for (const char c : pattern) {
        if (c == (pieces.size() % 2 == 1 ? '{' : '}'))
            pieces.emplace_back();
        else
            pieces.back() += c;
    }
    return pieces;
}

// No value may add a level or a wildcard, nor make the topic one of the broker's own.
std::string as_level(std::string text) {
    std::ranges::replace_if(
        text, [](unsigned char c) { return c < ' ' || c == '/' || c == '+' || c == '#' || c == '$'; }, '_');
    std::string valid;
    append_as_utf8(valid, text.empty() ? "_" : text);
    return valid;
}

// Sinks add two forms to their topics. {/name} is one more level, if there is such a column and it has a value.
// {?name} gives no text, and only demands that column or quality column.
constexpr char optional_level = '/';
constexpr char demand = '?';

bool is_added_form(std::string_view name) {
    return name.starts_with(optional_level) || name.starts_with(demand);
}

bool names_quality(const Schema& schema, std::string_view name) {
    const auto is_it = [&](std::string_view part) { return same_name(name, part); };
    return std::ranges::any_of(row_part_names, is_it) || std::ranges::any_of(schema.fields, [&](const Field& field) {
               return field.measured && std::ranges::any_of(value_part_suffixes, [&](std::string_view suffix) {
                          return is_it(field.name + std::string(suffix));
                      });
           });
}

Status check_name(const Schema& schema, std::string_view name) {
    if (schema.find(name) || name.starts_with(optional_level)) return Ok{};
    const bool is_demand = name.starts_with(demand);
    name.remove_prefix(is_demand ? 1 : 0);
    if (name == "query" || (is_demand && (schema.find(name) || names_quality(schema, name)))) return Ok{};
    return Error{"unknown_column",
                 std::string(is_demand ? "the sink's payload" : "the sink's topic") + " needs a column " + quote(name),
                 suggest(name, is_demand ? schema.names_with_quality() : schema.names())};
}

class MessageEncoder final : public Encoder {
public:
    MessageEncoder(const Schema& schema, const Level& level, EncodeOptions options)
        : Encoder(schema, level, options),
          pieces_(pieces_of(std::exchange(options.topic, {}))),
          payload_(Encoder::make(schema, level, options)) {}

    void encode_row(const Batch& batch, size_t row, Time now, std::string& out) override {
        out += '\0';
        for (size_t i = 0; i < pieces_.size(); ++i) out += i % 2 == 0 ? pieces_[i] : level_for(pieces_[i], batch, row);
        if (pieces_.back().ends_with(topic_time_mark)) append_number(out, batch.times[row]);
        const size_t start = (out += '\0').size();
        payload_->encode_row(batch, row, now, out);
        out.pop_back();
        std::ranges::replace(std::span(out).subspan(start), '\0', ' ');
    }

private:
    [[nodiscard]] std::string level_for(const std::string& name, const Batch& batch, size_t row) const {
        if (const std::optional<ColumnRef> column = schema().find(name)) return as_level(text_of(*column, batch, row));
        if (!is_added_form(name)) return as_level(options().measurement);
        const std::optional<ColumnRef> column =
            name.starts_with(optional_level) ? schema().find(std::string_view(name).substr(1)) : std::nullopt;
        const std::string text = column ? text_of(*column, batch, row) : "";
        return text.empty() ? text : '/' + as_level(text);
    }

    static std::string text_of(ColumnRef column, const Batch& batch, size_t row) {
        std::string text;
        if (column.kind == ColumnRef::Kind::time) text = time_text(batch.times[row]);
        if (column.kind == ColumnRef::Kind::key) text = batch.keys->part(batch.sensors[row], column.index);
        if (column.kind == ColumnRef::Kind::field) batch.columns[column.index].append_text(text, row);
        return text;
    }

    std::vector<std::string> pieces_;
    std::unique_ptr<Encoder> payload_;
};

}  // namespace

Status check_subscription(std::string_view pattern) {
    const std::vector<std::string_view> levels = split(pattern, '/');
    for (const std::string_view& level : levels) {
        const bool is_wildcard = level == "+" || is_braced(level) || (level == "#" && &level == &levels.back());
        if (!is_wildcard && level.find_first_of("+#{}") != std::string_view::npos)
            return Error{"bad_topic", quote(level) + " is no level of a topic",
                         "{name} and + stand for a whole level, and # for the rest"};
    }
    return Ok{};
}

std::string subscription_of(std::string_view pattern) {
    std::vector<std::string> levels;
    for (const std::string_view level : split(pattern, '/')) levels.emplace_back(is_braced(level) ? "+" : level);
    return join(levels, "/");
}

std::optional<Labels> labels_of(std::string_view pattern, std::string_view topic) {
    std::vector<std::string_view> wanted = split(pattern, '/');
    // A shared subscription starts with two levels that its topics do not have.
    if (wanted.size() > 2 && wanted.front() == "$share") wanted.erase(wanted.begin(), wanted.begin() + 2);
    const std::vector<std::string_view> found = split(topic, '/');
    Labels labels{{"topic", std::string(topic)}};
    for (size_t i = 0; i < wanted.size(); ++i) {
        if (wanted[i] == "#") return labels;
        if (i == found.size()) return std::nullopt;
        if (is_braced(wanted[i]))
            labels.emplace_back(wanted[i].substr(1, wanted[i].size() - 2), found[i]);
        else if (wanted[i] != "+" && wanted[i] != found[i])
            return std::nullopt;
    }
    return wanted.size() == found.size() ? std::optional(labels) : std::nullopt;
}

Status check_publication(std::string_view pattern, const Schema* schema) {
    const std::vector<std::string> pieces = pieces_of(pattern);
    if (pieces.size() % 2 == 0) return Error{"bad_topic", "a { in the topic is never closed"};
    for (size_t i = 0; i < pieces.size(); i += 2)
        if (pieces[i].find_first_of("+#") != std::string::npos)
            return Error{"bad_topic", "nothing can be sent to a topic with + or #"};
    for (size_t i = 1; schema != nullptr && i < pieces.size(); i += 2) DECANT_TRY(check_name(*schema, pieces[i]));
    return Ok{};
}

std::string as_messages(std::string_view pattern, const Unmatched& unmatched) {
    std::vector<std::string> pieces = pieces_of(pattern);
    for (size_t i = 1; i < pieces.size(); i += 2) {
        const auto label = std::ranges::find(unmatched.labels, pieces[i], &Labels::value_type::first);
        const std::string text = label != unmatched.labels.end() ? label->second : "unmatched";
        std::vector<std::string> levels;
        for (const std::string_view level : split(text, '/')) levels.push_back(as_level(std::string(level)));
        const std::string_view separator = pieces[i] == "topic" ? "/" : "_";
        pieces[i] = is_added_form(pieces[i]) ? "" : join(levels, separator);
    }
    const std::string start = '\0' + join(pieces, "") + '\0';
    std::string lines = unmatched.lines;
    std::ranges::replace(lines, '\0', ' ');
    std::string messages;
    for (const std::string_view row : split_rows(lines, !unmatched.header.empty()))
        messages.append(start).append(row.substr(0, row.size() - 1));
    return messages;
}

std::vector<TopicMessage> messages_in(std::string_view lines) {
    const std::vector<std::string_view> pieces = split(lines, '\0');
    std::vector<TopicMessage> messages;
    for (size_t i = 1; i + 1 < pieces.size(); i += 2) {
        const size_t mark = pieces[i].rfind(topic_time_mark);
        messages.push_back({pieces[i].substr(0, mark), pieces[i + 1]});
        Time time = 0;
        if (mark != std::string_view::npos &&
            std::from_chars(pieces[i].begin() + mark + 1, pieces[i].end(), time).ec == std::errc{})
            messages.back().time = time;
    }
    return messages;
}

std::unique_ptr<Encoder> make_message_encoder(const Schema& schema, const Level& level, EncodeOptions options) {
    return std::make_unique<MessageEncoder>(schema, level, std::move(options));
}

}  // namespace decant
