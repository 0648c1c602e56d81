#include "engine/state/archive.h"

#include <boost/endian/buffers.hpp>
#include <cstring>
#include <fmt/format.h>
#include <libdeflate.h>

namespace decant {
namespace {

struct SnapshotHeader {
    static constexpr std::array<char, 4> our_magic{'D', 'C', 'N', 'T'};

    std::array<char, 4> magic;
    boost::endian::little_uint32_buf_t encoding;
    boost::endian::little_uint32_buf_t name_crc;
    boost::endian::little_uint32_buf_t body_crc;
};

// Leaves the nested `persist` functions at once. Only `Archive::open` catches it.
struct Refusal : std::exception {
    explicit Refusal(Error why) : error(std::move(why)) {}
    Error error;
};

Error bad_snapshot(const std::string& why) {
    return {"bad_snapshot", "the snapshot " + why};
}

Error later_version(std::string_view what, uint32_t found, uint32_t known) {
    return {"later_version",
            fmt::format("{} has version {}, and this Decant reads up to version {}", what, found, known)};
}

}  // namespace

uint32_t crc_of(std::string_view bytes) {
    return libdeflate_crc32(0, bytes.data(), bytes.size());
}

Archive::Archive(const FrameId& id)
    : root_(std::make_unique<StoredFrame>(StoredFrame{std::string(id.name), id.version, id.fingerprint})),
      frame_(root_.get()),
      record_(&frame_->fields) {}

void Archive::seal_into(std::string& out) {
    const size_t start = out.size();
    root_->encode(out.append(sizeof(SnapshotHeader), '\0'));
    SnapshotHeader header{SnapshotHeader::our_magic, {}, {}, {}};
    header.encoding = encoding;
    header.name_crc = crc_of(root_->name);
    header.body_crc = crc_of(std::string_view(out).substr(start + sizeof header));
    std::memcpy(&out[start], &header, sizeof header);
    root_->fields.clear();
    root_->frames.clear();
}

Status Archive::open(std::string_view snapshot, const FrameId& id, const std::function<void(Archive&)>& read) {
    SnapshotHeader header{};
    if (snapshot.size() >= sizeof header) std::memcpy(&header, snapshot.data(), sizeof header);
    if (header.magic != SnapshotHeader::our_magic) return bad_snapshot("is not one of Decant's");
    const std::string_view body = snapshot.substr(sizeof header);
    if (header.body_crc.value() != crc_of(body) || header.encoding.value() < encoding)
        return bad_snapshot("is damaged");
    if (header.name_crc.value() != crc_of(id.name)) return bad_snapshot("is of another kind");
    if (header.encoding.value() > encoding) return later_version("the snapshot", header.encoding.value(), encoding);

    Archive archive(id);
    archive.mode_ = Mode::read;
    archive.items_left_ = body.size();
    try {
        archive.root_->decode(body);
        if (archive.root_->version == id.version && archive.root_->fingerprint != id.fingerprint)
            return bad_snapshot("belongs to another plan");
        archive.read_frame(*archive.root_, id, [&] { read(archive); });
    } catch (const protozero::exception&) {
        return bad_snapshot("does not fit the plan");
    } catch (const Refusal& refusal) {
        return refusal.error;
    }
    return Ok{};
}

void Archive::require(bool fits) {
    if (!fits) throw protozero::exception();
}

void Archive::framed(const FrameId& id, const std::function<void()>& persist) {
    if (mode_ == Mode::measure) return persist();
    StoredFrame* outer_frame = frame_;
    StoredField* outer_record = record_;
    const auto is_its = [&](const StoredFrame& frame) {
        // A fingerprint means nothing to another version, whose arguments may differ.
        return !frame.is_claimed && frame.name == id.name &&
               (frame.version != id.version || frame.fingerprint == id.fingerprint);
    };
    if (!reading()) {
        frame_ = &frame_->frames.emplace_back(StoredFrame{std::string(id.name), id.version, id.fingerprint});
        record_ = &frame_->fields;
        persist();
    } else if (const auto found = std::ranges::find_if(frame_->frames, is_its); found != frame_->frames.end()) {
        read_frame(*found, id, persist);
    } else {
        unfound_.push_back(id.name);
    }
    frame_ = outer_frame;
    record_ = outer_record;
}

void Archive::read_frame(StoredFrame& frame, const FrameId& id, const std::function<void()>& persist) {
    if (frame.version > id.version) throw Refusal(later_version(id.name, frame.version, id.version));
    frame.is_claimed = true;
    frame_ = &frame;
    record_ = &frame.fields;
    std::vector<std::string_view> outer_unfound = std::exchange(unfound_, {});
    persist();
    require(frame.fields.is_read_whole());
    // The part is there, with other arguments. To start it afresh would leave it at odds with the parts around it.
    for (const StoredFrame& left : frame.frames)
        if (!left.is_claimed && std::ranges::count(unfound_, left.name) > 0)
            throw Refusal(bad_snapshot("belongs to another plan: its " + left.name + " has other arguments"));
    unfound_ = std::move(outer_unfound);
}

StoredField* Archive::missing_field(Tag tag, Type type) {
    StoredField* other = record_->find(tag);
    if (!reading()) {
        check(other == nullptr && tag > 0 && tag <= highest_tag, "a tag is in range, and stands for one type");
        return &record_->add(tag, type);
    }
    // A column checks its own type as it is read, and may give a float for a double.
    require(other == nullptr || type != Type::record);
    return other;
}

size_t Archive::count(int tag, size_t items) {
    (*this)(tag, items);
    if (!reading()) return items;
    require(items <= items_left_);
    items_left_ -= items;
    return items;
}

void Archive::transfer(Tag tag, std::string& text) {
    if (mode_ == Mode::measure) {
        measured_ += sizeof(size_t) + text.size();
    } else if (StoredField* column = field_at(tag, Type::text); !reading()) {
        column->put(text);
    } else if (column != nullptr) {
        text = column->next_text();
    }
}

}  // namespace decant
