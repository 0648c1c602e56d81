#include "engine/state/frame.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace decant {
namespace {

// Far above what Decant writes. It keeps crafted bytes from overflowing the stack.
constexpr size_t deepest_nesting = 256;

void require(bool holds) {
    if (!holds) throw protozero::exception();
}

uint64_t take_varint(std::string_view& bytes) {
    const char* next = bytes.data();
    const uint64_t number = protozero::decode_varint(&next, bytes.data() + bytes.size());
    bytes.remove_prefix(static_cast<size_t>(next - bytes.data()));
    return number;
}

std::string_view take_bytes(std::string_view& bytes, size_t count) {
    require(count <= bytes.size());
    return std::exchange(bytes, bytes.substr(count)).substr(0, count);
}

std::string_view take_sized(std::string_view& bytes) {
    return take_bytes(bytes, take_varint(bytes));
}

template <class T>
T take_real(std::string_view& bytes) {
    return boost::endian::endian_load<T, sizeof(T), boost::endian::order::little>(
        reinterpret_cast<const unsigned char*>(take_bytes(bytes, sizeof(T)).data()));
}

void emit_varint(const auto& emit, uint64_t number) {
    std::array<char, protozero::max_varint_length> bytes{};
    emit({bytes.data(), static_cast<size_t>(protozero::write_varint(bytes.data(), number))});
}

void emit_sized(const auto& emit, std::string_view bytes) {
    emit_varint(emit, bytes.size());
    emit(bytes);
}

size_t encoded_size(const StoredFrame& frame);

void encode_frame(const StoredFrame& frame, const auto& emit) {
    emit_varint(emit, frame.version);
    emit_varint(emit, frame.fingerprint);
    frame.fields.encode(emit);
    for (const StoredFrame& part : frame.frames) {
        emit_sized(emit, part.name);
        emit_varint(emit, encoded_size(part));
        encode_frame(part, emit);
    }
}

size_t encoded_size(const StoredFrame& frame) {
    size_t size = 0;
    encode_frame(frame, [&](std::string_view piece) { size += piece.size(); });
    return size;
}

}  // namespace

StoredField& StoredField::add(Tag tag, Type type) {
    if (tag >= fields_.size()) fields_.resize(size_t{tag} + 1);
    return *(fields_[tag] = std::make_unique<StoredField>(type));
}

void StoredField::grow(size_t bytes) {
    // Pages that are never written cost nothing, so a steep growth only spares copies.
    constexpr size_t growth = 8;
    capacity_ = std::max(bytes, growth * size_);
    auto larger = std::make_unique_for_overwrite<char[]>(capacity_);  // NOLINT(modernize-avoid-c-arrays)
    std::copy_n(written_.get(), size_, larger.get());
    written_ = std::move(larger);
}

void StoredField::put(std::string_view text) {
    char* end = make_room(protozero::max_varint_length + text.size());
    end += protozero::write_varint(end, text.size());
    size_ = static_cast<size_t>(std::ranges::copy(text, end).out - written_.get());
}

uint64_t StoredField::next_integer() {
    require(type_ == Type::integer);
    was_read_ = true;
    return last_ += static_cast<uint64_t>(protozero::decode_zigzag64(take_varint(unread_)));
}

double StoredField::next_real() {
    require(type_ == Type::float32 || type_ == Type::float64);
    was_read_ = true;
    return type_ == Type::float32 ? take_real<float>(unread_) : take_real<double>(unread_);
}

std::string_view StoredField::next_text() {
    require(type_ == Type::text);
    was_read_ = true;
    return take_sized(unread_);
}

bool StoredField::is_read_whole() const {
    return (!was_read_ || unread_.empty()) &&
           std::ranges::all_of(fields_, [](const auto& field) { return !field || field->is_read_whole(); });
}

void StoredField::encode(const auto& emit) const {
    if (type_ != Type::record) return emit_sized(emit, {written_.get(), size_});
    for (size_t tag = 1; tag < fields_.size(); ++tag) {
        const StoredField* field = fields_[tag].get();
        if (field == nullptr || field->is_empty()) continue;
        emit_varint(emit, tag);
        emit_varint(emit, static_cast<uint64_t>(field->type_));
        field->encode(emit);
    }
    emit_varint(emit, 0);
}

bool StoredField::is_empty() const {
    return size_ == 0 && std::ranges::all_of(fields_, [](const auto& field) { return !field || field->is_empty(); });
}

void StoredField::clear() {
    last_ = size_ = 0;
    for (const auto& field : fields_)
        if (field) field->clear();
}

void StoredField::decode(std::string_view& bytes, size_t depth) {
    while (const uint64_t tag = take_varint(bytes)) {
        const uint64_t type = take_varint(bytes);
        require(tag <= highest_tag && type <= UINT8_MAX && depth < deepest_nesting);
        // NOLINTNEXTLINE(*EnumCastOutOfRange): a column of a later type has a length too, and can be skipped.
        StoredField& field = add(static_cast<Tag>(tag), static_cast<Type>(type));
        if (field.type_ == Type::record)
            field.decode(bytes, depth + 1);
        else
            field.unread_ = take_sized(bytes);
    }
}

void StoredFrame::encode(std::string& out) const {
    out.reserve(out.size() + encoded_size(*this));
    encode_frame(*this, [&](std::string_view piece) { out += piece; });
}

void StoredFrame::decode(std::string_view bytes, size_t depth) {
    require(depth < deepest_nesting);
    version = static_cast<uint32_t>(take_varint(bytes));
    fingerprint = static_cast<uint32_t>(take_varint(bytes));
    fields.decode(bytes);
    while (!bytes.empty()) {
        StoredFrame& part = frames.emplace_back(StoredFrame{std::string(take_sized(bytes))});
        part.decode(take_sized(bytes), depth + 1);
    }
}

}  // namespace decant
