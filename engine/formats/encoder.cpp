#include "engine/formats/encoder.h"

#include <fmt/format.h>

#include "engine/base/text.h"
#include "engine/formats/topics.h"

namespace decant {

const std::vector<std::string>& quality_form_names() {
    static const std::vector<std::string> names{"inline", "windows", "none"};
    return names;
}

std::optional<QualityForm> parse_quality_form(std::string_view name) {
    for (const QualityForm form : {QualityForm::inline_columns, QualityForm::windows, QualityForm::none})
        if (same_name(name, quality_form_name(form))) return form;
    return std::nullopt;
}

std::unique_ptr<Encoder> Encoder::make(const Schema& schema, const Level& level, EncodeOptions options) {
    if (!options.topic.empty()) return make_message_encoder(schema, level, std::move(options));
    if (options.quality == QualityForm::windows) return make_quality_window_encoder(schema, level, std::move(options));
    return format_spec(options.format).make_encoder(schema, level, options);
}

std::vector<RowPart> Encoder::row_parts() const {
    std::vector<RowPart> parts = schema_.row_parts();
    if (level_.probability() != Level().probability()) parts.push_back(RowPart::level);
    return parts;
}

size_t Encoder::encode(const Batch& batch, Time now, std::string& out) {
    size_t rows = 0;
    for (size_t row = 0; row < batch.size(); ++row) {
        if (batch.states[row] == RowState::unwanted) skip_row(batch, row, out);
        if (!batch.kept(row)) continue;
        encode_row(batch, row, now, out);
        ++rows;
    }
    return rows;
}

void append_json_string(std::string& out, std::string_view text) {
    const auto needs_escape = [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; };
    out += '"';
    while (true) {
        const std::string_view plain(text.begin(), std::ranges::find_if(text, needs_escape));
        append_as_utf8(out, plain);
        if (plain.size() == text.size()) break;
        const char special = text[plain.size()];
        if (special == '"' || special == '\\')
            out += {'\\', special};
        else
            out += special == '\n' ? "\\n" : fmt::format("\\u{:04x}", int{special});
        text.remove_prefix(plain.size() + 1);
    }
    out += '"';
}

}  // namespace decant
