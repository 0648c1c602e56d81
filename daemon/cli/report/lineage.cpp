#include "daemon/cli/report/lineage.h"

namespace decant {
namespace {

void match_keys(RawColumn& raw, const Schema& schema) {
    const std::vector<std::string>& keys = raw.stream->schema.keys;
    for (size_t i = 0; i < keys.size(); ++i) {
        const std::optional<ColumnRef> own = schema.find(keys[i]);
        if (!own || own->kind != ColumnRef::Kind::key) continue;
        raw.raw_keys.push_back(i);
        raw.own_keys.push_back(own->index);
    }
    raw.is_one_sensor = raw.raw_keys.size() == keys.size();
    raw.is_traceable = raw.is_one_sensor || raw.own_keys.size() == schema.keys.size();
}

}  // namespace

std::optional<RawColumn> raw_column_of(const Catalog& catalog, const Schema& schema, const Field& field) {
    for (const auto& [name, stream] : catalog.streams) {
        for (uint32_t i = 0; i < stream->schema.fields.size(); ++i) {
            const Field& source = stream->schema.fields[i];
            const bool is_number = source.type == Type::real || source.type == Type::integer;
            if (!is_number || source.ancestors.empty() || !std::ranges::includes(field.ancestors, source.ancestors) ||
                (field.ancestors.size() > 1 && !same_name(source.name, field.name)))
                continue;
            RawColumn raw{stream, i};
            match_keys(raw, schema);
            return raw;
        }
    }
    return std::nullopt;
}

std::string key_of_parts(std::string_view key, const std::vector<size_t>& parts) {
    std::string made;
    for (const size_t part : parts) append_key_part(made, key_part(key, part));
    return made;
}

}  // namespace decant
