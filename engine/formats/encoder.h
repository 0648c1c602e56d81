// Rows to bytes. Intervals and ages are derived here, at the edge.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/data/batch.h"
#include "engine/data/zone.h"
#include "engine/formats/format.h"
#include "engine/quality/level.h"

namespace decant {

// Stored: add to the end only.
enum class QualityForm : uint8_t { inline_columns, windows, none };

const std::vector<std::string>& quality_form_names();
inline const std::string& quality_form_name(QualityForm form) {
    return quality_form_names().at(static_cast<size_t>(form));
}
std::optional<QualityForm> parse_quality_form(std::string_view name);

// What a subscriber gets of the rows that change or withdraw earlier ones. Stored: add to the end only.
enum class Revisions : uint8_t {
    none,
    overwrite,  // Changed rows as plain ones, since its store keeps one row for each time and keys.
    marked,     // All of them, with `revision` and `withdrawn`.
};

struct EncodeOptions {
    Format format = Format::json;
    QualityForm quality = QualityForm::inline_columns;
    std::string measurement{};  // For line protocol.
    bool omit_absent = false;   // For JSON that is read again: omits fields and quality that the input lacked.
    std::string topic{};        // If set, each row is a message: see topics.h.
    Revisions revisions = Revisions::none;
    Zone zone{};  // For times that are written as text.

    bool operator==(const EncodeOptions&) const = default;
};

class Encoder {
public:
    static std::unique_ptr<Encoder> make(const Schema& schema, const Level& level, EncodeOptions options);
    Encoder(Schema schema, const Level& level, EncodeOptions options)
        : schema_(std::move(schema)), level_(level), options_(std::move(options)) {}
    virtual ~Encoder() = default;

    // What goes before the first row; often nothing.
    [[nodiscard]] virtual std::string header() const { return {}; }

    // Appends a line for each row that is kept, and returns how many. `now` is the wall time on a live stream, and
    // `min_time` in a replay.
    size_t encode(const Batch& batch, Time now, std::string& out);
    // Appends one row, even if it is not kept.
    virtual void encode_row(const Batch& batch, size_t row, Time now, std::string& out) = 0;

    // Notes a row that was dropped on purpose, which shows that its sensor is not silent.
    virtual void skip_row(const Batch& /*batch*/, size_t /*row*/, std::string& /*out*/) {}

    // Appends the quality records that are due at this watermark, or with `flush` all that are open.
    virtual void advance(Time /*watermark*/, bool /*flush*/, std::string& /*out*/) {}

    virtual void persist(Archive& /*archive*/) {}
    // Takes the quality windows of a schema that has the same columns.
    void resize_windows(const Schema& schema) {
        for (size_t i = 0; i < schema.fields.size(); ++i)
            schema_.fields[i].quality_window = schema.fields[i].quality_window;
    }

protected:
    // The row's own quality columns, with the confidence level if that is not the default.
    [[nodiscard]] std::vector<RowPart> row_parts() const;
    [[nodiscard]] const Schema& schema() const { return schema_; }
    [[nodiscard]] const Level& level() const { return level_; }
    [[nodiscard]] const EncodeOptions& options() const { return options_; }
    [[nodiscard]] bool with_quality() const { return options_.quality == QualityForm::inline_columns; }

private:
    Schema schema_;
    Level level_;
    EncodeOptions options_;
};

// For `QualityForm::windows`: bare rows, and a quality record after each run of them.
std::unique_ptr<Encoder> make_quality_window_encoder(const Schema& schema, const Level& level, EncodeOptions options);

void append_json_string(std::string& out, std::string_view text);

}  // namespace decant
