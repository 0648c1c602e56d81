#include "daemon/connectors/spool/query_shapes.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>
#include <simdjson.h>

#include "engine/base/collect.h"
#include "engine/formats/encoder.h"
#include "engine/ingest/others.h"

namespace decant {
namespace {

std::string in_utf8(std::string_view text) {
    std::string valid;
    append_as_utf8(valid, text);
    return valid;
}

nlohmann::json shape_in_json(const QuerySpec& query, const EncodeOptions& options) {
    const Schema& schema = query.plan->output.schema;
    nlohmann::json fields = nlohmann::json::array();
    for (const Field& field : schema.fields)
        fields.push_back(
            {in_utf8(field.name), field.whole ? Type::integer : field.type, field.measured, field.unit, field.kind});
    std::vector<std::string> quality;
    if (options.quality == QualityForm::inline_columns)
        for (const std::string& name : schema.names_with_quality())
            if (!schema.find(name)) quality.push_back(in_utf8(name));
    return {{"query", in_utf8(query.name)},
            {"time", in_utf8(schema.time)},
            {"keys", collect(schema.keys, in_utf8)},
            {"fields", fields},
            {"quality", quality},
            {"marked", options.revisions == Revisions::marked}};
}

// A topic has `_` in place of some characters.
bool is_shown_as(std::string_view name, std::string_view level) {
    return std::ranges::equal(name, level, [](char own, char shown) {
        return own == shown || (shown == '_' && !is_ascii_letter(own) && !is_digit(own));
    });
}

bool has_columns_of(const QueryShape& shape, std::span<const RowMember> row) {
    const auto has = [&](const std::string& name) {
        return name == other_tags || name == other_fields || find_member(row, name) != nullptr;
    };
    return has(shape.time) && std::ranges::all_of(shape.keys, has) &&
           std::ranges::all_of(shape.fields, has, &ShapeField::name);
}

bool has_query_column(const QueryShape& shape) {
    const auto is_it = [](const std::string& name) { return same_name(name, "query"); };
    return is_it(shape.time) || std::ranges::any_of(shape.keys, is_it) ||
           std::ranges::any_of(shape.fields, is_it, &ShapeField::name);
}

std::optional<size_t> find_by_columns(std::span<const QueryShape> shapes, std::span<const RowMember> row) {
    std::optional<size_t> best;
    size_t most_columns = 0;
    for (size_t i = 0; i < shapes.size(); ++i) {
        const size_t columns = 1 + shapes[i].keys.size() + shapes[i].fields.size();
        if (columns < most_columns || !has_query_column(shapes[i]) || !has_columns_of(shapes[i], row)) continue;
        best = std::exchange(most_columns, columns) < columns ? std::optional(i) : std::nullopt;
    }
    return best;
}

}  // namespace

const std::string& ShapeHeader::of(const Catalog& catalog, const std::string& sink, const EncodeOptions& options) {
    const auto all = std::views::values(catalog.queries);
    if (std::ranges::equal(all, queries_)) return header_;
    queries_.assign(all.begin(), all.end());
    nlohmann::json shapes = nlohmann::json::array();
    for (const auto& query : queries_)
        if (std::ranges::any_of(query->sinks, [&](const std::string& name) { return same_name(name, sink); }))
            shapes.push_back(shape_in_json(*query, options));
    return header_ = shapes.dump() + '\n';
}

std::vector<QueryShape> shapes_in(const std::string& header) {
    std::vector<QueryShape> shapes;
    try {
        for (const nlohmann::json& query : nlohmann::json::parse(header)) {
            QueryShape shape{query.at("query"), query.at("time")};
            query.at("keys").get_to(shape.keys);
            query.at("quality").get_to(shape.quality);
            query.at("marked").get_to(shape.is_marked);
            for (const nlohmann::json& field : query.at("fields"))
                shape.fields.push_back({field.at(0), field.at(1), field.at(2), field.at(3), field.at(4)});
            shapes.push_back(std::move(shape));
        }
    } catch (const nlohmann::json::exception&) {
        return {};
    }
    return shapes;
}

struct RowSplitter::Parser {
    simdjson::ondemand::parser json;
    std::string padded;
};

RowSplitter::RowSplitter() : parser_(std::make_unique<Parser>()) {}
RowSplitter::~RowSplitter() = default;

std::span<const RowMember> RowSplitter::members_of(std::string_view row) {
    using enum RowMember::Kind;
    members_.clear();
    std::string& padded = parser_->padded;
    padded.assign(row).append(simdjson::SIMDJSON_PADDING, ' ');
    try {
        simdjson::ondemand::document document = parser_->json.iterate(padded.data(), row.size(), padded.size());
        for (simdjson::ondemand::field field : document.get_object()) {
            const std::string_view name = field.unescaped_key();
            simdjson::ondemand::value value = field.value();
            if (value.type().value() == simdjson::ondemand::json_type::string) {
                members_.push_back({name, value.get_string().value(), text});
            } else {
                const std::string_view spelled = trim(simdjson::to_json_string(value).value());
                members_.push_back({name, spelled, spelled == "null" ? null : bare});
            }
        }
    } catch (const simdjson::simdjson_error&) {
        return {};
    }
    return members_;
}

const RowMember* find_member(std::span<const RowMember> row, std::string_view name) {
    const auto found = std::ranges::find_if(row, [&](const RowMember& one) { return same_name(one.name, name); });
    return found != row.end() ? &*found : nullptr;
}

std::vector<const RowMember*> other_tags_in(const QueryShape& shape, std::string_view label,
                                            std::span<const RowMember> row) {
    const size_t slash = label.find('/');
    if (slash == std::string_view::npos || row.empty()) return {};
    const std::vector<Other> tags = read_others(label.substr(slash + 1));
    std::vector<const RowMember*> found;
    auto next = tags.begin();
    // The tags follow the time, in their order and among the keys. One that is named like a mark has gained a `_`.
    for (const RowMember& member : row.subspan(1)) {
        if (std::ranges::count(shape.keys, member.name) > 0) continue;
        next = std::ranges::find_if(next, tags.end(), [&](const Other& tag) {
            return is_shown_as(member.name, tag.name) || (shape.is_marked && member.name == tag.name + '_');
        });
        if (next == tags.end() || std::ranges::count(shape.fields, member.name, &ShapeField::name) > 0) break;
        found.push_back(&member);
        ++next;
    }
    return found;
}

std::optional<size_t> find_shape(std::span<const QueryShape> shapes, std::string_view label,
                                 std::span<const RowMember> row) {
    if (row.empty()) return std::nullopt;
    if (find_member(row, "query") != nullptr)
        if (const std::optional<size_t> found = find_by_columns(shapes, row)) return found;
    label = label.substr(0, label.find('/'));
    auto named = std::ranges::find(shapes, label, &QueryShape::name);
    if (named == shapes.end())
        named = std::ranges::find_if(shapes, [&](const QueryShape& shape) { return is_shown_as(shape.name, label); });
    if (named == shapes.end() || row.front().name != named->time) return std::nullopt;
    return static_cast<size_t>(named - shapes.begin());
}

}  // namespace decant
