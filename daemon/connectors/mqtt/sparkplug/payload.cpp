#include "daemon/connectors/mqtt/sparkplug/payload.h"

#include <array>
#include <cmath>
#include <concepts>
#include <fmt/format.h>
#include <libdeflate.h>
#include <memory>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <tuple>
#include <utility>

#include "engine/base/text.h"

namespace decant::sparkplug {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

constexpr size_t most_payload_bytes = 16'777'216;
constexpr size_t most_message_metrics = 250'000;

enum class DataType : uint8_t {
    unknown = 0,
    int8 = 1,
    int16 = 2,
    int32 = 3,
    int64 = 4,
    uint8 = 5,
    uint16 = 6,
    uint32 = 7,
    uint64 = 8,
    boolean = 11,
    date = 13
};

// A field of another wire type than the schema's is skipped, as Protocol Buffers do.
constexpr uint32_t varint(uint32_t field) {
    return protozero::tag_and_type(field, pbf_wire_type::varint);
}
constexpr uint32_t delimited(uint32_t field) {
    return protozero::tag_and_type(field, pbf_wire_type::length_delimited);
}

std::optional<int32_t> integer_in_property(pbf_reader property) {
    while (property.next()) {
        if (property.tag_and_type() == varint(3) || property.tag_and_type() == varint(4))
            return static_cast<int32_t>(property.get_uint64());
        property.skip();
    }
    return std::nullopt;
}

// A property set is a list of keys and a list of values.
std::optional<int32_t> quality_in(pbf_reader properties) {
    size_t place = SIZE_MAX;
    pbf_reader keys = properties;
    for (size_t i = 0; keys.next(1, pbf_wire_type::length_delimited); ++i)
        if (same_name(keys.get_string(), "Quality")) place = i;
    for (size_t i = 0; properties.next(2, pbf_wire_type::length_delimited); ++i)
        if (const pbf_reader value = properties.get_message(); i == place) return integer_in_property(value);
    return std::nullopt;
}

Metric read_metric(pbf_reader fields) {
    Metric metric;
    bool is_null = false;
    while (fields.next()) {
        switch (fields.tag_and_type()) {
            case delimited(1): metric.name = fields.get_string(); break;
            case varint(2): metric.alias = fields.get_uint64(); break;
            case varint(3): metric.time_ms = fields.get_uint64(); break;
            case varint(4): metric.datatype = fields.get_uint32(); break;
            case varint(5): metric.is_historical = fields.get_uint64() != 0; break;
            case varint(7): is_null = fields.get_uint64() != 0; break;
            case delimited(9): metric.quality = quality_in(fields.get_message()); break;
            case varint(10): metric.value = fields.get_uint32(); break;
            case varint(11): metric.value = fields.get_uint64(); break;
            case protozero::tag_and_type(12, pbf_wire_type::fixed32): metric.value = fields.get_float(); break;
            case protozero::tag_and_type(13, pbf_wire_type::fixed64): metric.value = fields.get_double(); break;
            case varint(14): metric.value = fields.get_uint64() != 0; break;
            case delimited(15): metric.value = fields.get_string(); break;
            default:
                if (fields.tag() >= 10 && fields.tag() <= 19) metric.value = Structure{};
                fields.skip();
        }
    }
    if (is_null) metric.value = std::monostate{};
    return metric;
}

// `packed` gets the body of a payload that only wraps a compressed one.
Result<Payload> read_fields(std::string_view bytes, std::string& packed) {
    Payload payload;
    bool is_compressed = false;
    try {
        for (pbf_reader fields(bytes.data(), bytes.size()); fields.next();) {
            switch (fields.tag_and_type()) {
                case varint(1): payload.time_ms = fields.get_uint64(); break;
                case delimited(2): payload.metrics.push_back(read_metric(fields.get_message())); break;
                case varint(3): payload.seq = fields.get_uint64(); break;
                case delimited(4): is_compressed = fields.get_string() == "SPBV1.0_COMPRESSED"; break;
                case delimited(5): packed = fields.get_string(); break;
                default: fields.skip();
            }
            if (payload.metrics.size() > most_message_metrics)
                return Error{"too_long", fmt::format("it has over {} metrics", most_message_metrics)};
        }
    } catch (const protozero::exception&) {
        return Error{"malformed", "it is no payload of Sparkplug B"};
    }
    for (Metric& metric : payload.metrics)
        if (metric.time_ms == 0) metric.time_ms = payload.time_ms;
    if (is_compressed) return payload;
    if (payload.metrics.empty() && !packed.empty()) return Error{"malformed", "it has a body in place of metrics"};
    packed.clear();
    return payload;
}

Result<std::string> inflated(std::string_view packed) {
    const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> tool(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    const auto inflate = packed.starts_with("\x1F\x8B") ? libdeflate_gzip_decompress : libdeflate_zlib_decompress;
    for (size_t room = 65'536; room <= most_payload_bytes; room *= 4) {
        std::string bytes(room, '\0');
        size_t size = 0;
        const libdeflate_result result = inflate(tool.get(), packed.data(), packed.size(), bytes.data(), room, &size);
        if (result == LIBDEFLATE_SUCCESS) return bytes.substr(0, size);
        if (result != LIBDEFLATE_INSUFFICIENT_SPACE) return Error{"malformed", "its compressed body is damaged"};
    }
    return Error{"too_long", fmt::format("it unpacks to over {} bytes", most_payload_bytes)};
}

// Senders differ in whether they extend the sign of a short integer, so only its own bits count.
std::string integer_text(uint64_t bits, DataType type, bool has_32_bits) {
    switch (type) {
        case DataType::int8: return std::to_string(static_cast<int8_t>(bits));
        case DataType::int16: return std::to_string(static_cast<int16_t>(bits));
        case DataType::int32: return std::to_string(static_cast<int32_t>(bits));
        case DataType::int64:
            return std::to_string(has_32_bits ? static_cast<int32_t>(bits) : static_cast<int64_t>(bits));
        case DataType::uint8: return std::to_string(static_cast<uint8_t>(bits));
        case DataType::uint16: return std::to_string(static_cast<uint16_t>(bits));
        case DataType::uint32: return std::to_string(static_cast<uint32_t>(bits));
        default: return std::to_string(bits);
    }
}

struct Speller {
    using Spelled = std::pair<Reading::Kind, std::string>;
    using enum Reading::Kind;

    uint32_t datatype;

    [[nodiscard]] Spelled integer(uint64_t bits, bool has_32_bits) const {
        if (datatype == 0) return {unsupported, "is an integer, and no birth has said whether it has a sign"};
        if (!is_scalar(datatype)) return (*this)(Structure{});
        const auto type = static_cast<DataType>(datatype);
        return {type == DataType::date ? date : number, integer_text(bits, type, has_32_bits)};
    }
    Spelled operator()(std::monostate /*null*/) const { return {missing, ""}; }
    Spelled operator()(uint32_t bits) const { return integer(bits, true); }
    Spelled operator()(uint64_t bits) const { return integer(bits, false); }
    // A float is spelled as a float, so that 21.3 stays 21.3.
    Spelled operator()(std::floating_point auto real) const {
        return std::isfinite(real) ? Spelled{Reading::Kind::number, fmt::format("{}", real)}
                                   : (*this)(std::monostate());
    }
    Spelled operator()(bool truth) const { return {boolean, truth ? "true" : "false"}; }
    Spelled operator()(const std::string& content) const { return {text, content}; }
    Spelled operator()(Structure /*value*/) const {
        constexpr std::array<std::string_view, 4> names{"a data set", "bytes", "a file", "a template"};
        const bool is_named = datatype >= 16 && datatype < 16 + names.size();
        return {unsupported, fmt::format("is {}, which Decant does not read",
                                         is_named ? names.at(datatype - 16) : fmt::format("of datatype {}", datatype))};
    }
};

}  // namespace

Result<Payload> read_payload(std::string_view bytes) {
    if (bytes.size() > most_payload_bytes)
        return Error{"too_long", fmt::format("it has over {} bytes", most_payload_bytes)};
    std::string packed;
    Result<Payload> outer = read_fields(bytes, packed);
    if (!outer || packed.empty()) return outer;
    DECANT_LET(unpacked, inflated(std::exchange(packed, {})));
    Result<Payload> inner = read_fields(unpacked, packed);
    if (!packed.empty() && inner) return Error{"malformed", "it is compressed twice"};
    if (inner && !inner->seq) inner->seq = outer->seq;
    return inner;
}

std::string rebirth_request(uint64_t time_ms) {
    std::string metric;
    protozero::pbf_writer fields(metric);
    fields.add_string(1, "Node Control/Rebirth");
    fields.add_uint64(3, time_ms);
    fields.add_uint32(4, static_cast<uint32_t>(DataType::boolean));
    fields.add_bool(14, true);
    std::string payload;
    protozero::pbf_writer writer(payload);
    writer.add_uint64(1, time_ms);
    writer.add_message(2, metric);
    return payload;
}

bool is_scalar(uint32_t datatype) {
    return datatype < 16;
}

Reading reading_of(const Metric& metric) {
    // Sparkplug has 192 for good, 0 for bad and 500 for stale. Gateways also pass on OPC's other good codes.
    constexpr int32_t good = 192;
    constexpr int32_t stale = 500;
    Reading reading{.metric = metric.name, .time_ms = metric.time_ms, .is_historical = metric.is_historical};
    std::tie(reading.kind, reading.text) = std::visit(Speller{metric.datatype}, metric.value);
    const int32_t quality = metric.quality.value_or(good);
    if (quality >= good && quality <= UINT8_MAX) return reading;
    reading.kind = Reading::Kind::bad_quality;
    reading.text = fmt::format("has {} quality ({})", quality == stale ? "stale" : "bad", quality);
    return reading;
}

}  // namespace decant::sparkplug
