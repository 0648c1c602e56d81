#include "daemon/compat/v1.h"

#include "daemon/compat/v1_engine.h"
#include "daemon/runtime/runtime.h"

namespace decant::v1 {
namespace {

constexpr size_t header_bytes = 16;

// Was it sealed by release 0.1.0, and is it undamaged? The header is "DCNT", 1, and the CRCs of a name and of the rest.
bool is_whole(std::string_view snapshot, std::optional<std::string_view> name = {}) {
    std::array<uint32_t, 4> header{};
    if (snapshot.size() < header_bytes || !snapshot.starts_with("DCNT")) return false;
    std::memcpy(header.data(), snapshot.data(), header_bytes);
    return header[1] == 1 && (!name || header[2] == crc_of(*name)) &&
           header[3] == crc_of(snapshot.substr(header_bytes));
}

// `outline` gives the name and the fingerprint of the result, and the frames inside it.
std::optional<std::string> transcribe(std::string_view snapshot, const StoredFrame& outline,
                                      const Layouts& members) try {
    Archive out({outline.name, 1, outline.fingerprint});
    Cursor in{snapshot.substr(header_bytes), out, &outline};
    copy_members(in, members);
    if (in.at != in.bytes.size()) return std::nullopt;
    std::string converted;
    out.seal_into(converted);
    return converted;
} catch (const std::out_of_range&) {
    return std::nullopt;
}

// What cannot be converted stays as it is, and its reader reports it as damaged. The rest of the file is not lost.
std::string transcribe_inner(const std::string& snapshot, const StoredFrame& outline, const Layouts& members) {
    return is_whole(snapshot) ? transcribe(snapshot, outline, members).value_or(snapshot) : snapshot;
}

Layout inner(const std::string& name, const Layouts& members) {
    return text([=](const std::string& snapshot) { return transcribe_inner(snapshot, {name}, members); });
}

// A file began with a version of its own, which was always 1.
Layouts versioned(Layouts members) {
    members.front().copy = [first = members.front().copy](Cursor& in, int tag) {
        if (in.number<uint32_t>() != 1) throw std::out_of_range("version");
        first(in, tag);
    };
    return members;
}

class FileLayouts : EngineLayouts {
public:
    FileLayouts();

    [[nodiscard]] const Layouts& of(std::string_view name) const {
        const auto found = files_.find(name);
        return found != files_.end() ? found->second : log_record_;
    }

private:
    [[nodiscard]] Layout saved_runtime(const Layout& offsets) const;
    void copy_object(Cursor& in, Runtime& scratch) const;

    Layout reject_counts_ = record({map(string, record({i64, string}))});
    Layout fanout_ = record({progress});
    // Only the encoder of quality windows had any state.
    Layout encoder_ = text([this](const std::string& snapshot) {
        return transcribe_inner(snapshot, {"encoder"}, snapshot.size() > header_bytes ? run_encoder : Layouts());
    });
    Layout publisher_ = record({i64, i64, map(record({u8, u8, string}), encoder_)});
    std::map<std::string, Layouts, std::less<>> files_;
    Layouts log_record_;
};

FileLayouts::FileLayouts() {
    const Layouts bookmark{string, i64, i64, u32, i64, u32, i64, u8, string};
    const Layout offsets =
        map(string, text([bookmark](const std::string& offset) {
                return is_whole(offset, "bookmark") ? transcribe_inner(offset, {"bookmark"}, bookmark) : offset;
            }));
    const Layout runtime = saved_runtime(offsets);
    const Layout chunk = record({i64, i64, i64, u8, string, string, i64, i64});
    const Layout sink = record({i64, i64, i64, i64, list(chunk), record({i64, i64, u32}), u8});
    const Layout object = record({string, string, u8, string, map(string, string), list(f64), list(u8), u8, string});
    files_["catalog"] = versioned({map(string, object)});
    files_["checkpoint"] = versioned({string, runtime, map(string, sink)});
    files_["spool"] = {string};
    files_["partition"] = versioned({i64, record({list(string), runtime})});
    files_["libdecant"] = versioned(
        {runtime, u8, string, map(string, inner("waiting", {keys, batch})), map(string, record({string, string}))});

    // By the kind of event: the tag of its first part, and its parts.
    const std::vector<std::pair<int, Layouts>> events{
        {5, {string, batch}},                      // Readings.
        {7, {string, string, string}},             // A bad line.
        {10, {record({string, string, string})}},  // CREATE.
        {},                                        // DROP.
        {},                                        // FLUSH.
        {11, {list(f64)}},                         // A swap of parameters.
        {12, {offsets}},                           // The offsets of sources.
        {13, {string}},                            // A transaction, whose records convert later.
        {14, {record({string, string, i64, list(record({string, string}))})}}};  // Messages that were passed on.
    const Layout event{[this, events](Cursor& in, int /*tag*/) {
        auto kind = in.number<uint8_t>();
        in.out(2, kind);
        string.copy(in, 3);
        i64.copy(in, 4);
        for (int tag = events.at(kind).first; const Layout& part : events.at(kind).second) part.copy(in, tag++);
    }};
    log_record_ = {list(record({i64, u8})), event};
}

Layout FileLayouts::saved_runtime(const Layout& offsets) const {
    const Layout objects{[this](Cursor& in, int tag) {
        Runtime scratch({.read_file = nullptr, .replay = true});
        list({[&](Cursor& /*in*/, int own) { in.nest(own, [&] { copy_object(in, scratch); }); }}).copy(in, tag);
    }};
    const Layout subject = record({string, string, string});
    const Layout alerts = record({map(subject, record({list(string), list(u8), i64})), map(subject, i64), i64, i64});
    return record({objects, inner("runtime", {alerts, reject_counts_, offsets, i64, i64})});
}

// The old bytes do not say which operators wrote them. So the object is defined in `scratch`, and the snapshot of its
// empty state lists the frames, in the same order.
void FileLayouts::copy_object(Cursor& in, Runtime& scratch) const {
    Cursor ahead = in;
    const Definition definition{ahead.text(), ahead.text(), ahead.text()};
    if (!is_built_in(definition.name)) std::ignore = scratch.define_on(narrow_streams(), definition);
    const Dataflow& dataflow = scratch.dataflow;
    const bool is_stream = dataflow.streams().contains(definition.name);
    std::string empty = is_stream ? dataflow.streams().at(definition.name)->gate.snapshot() : "";
    for (const auto* queries : {&dataflow.queries(), &dataflow.trainings()})
        if (queries->contains(definition.name)) empty = queries->at(definition.name)->pipeline->snapshot();
    StoredFrame outline{is_stream ? "gate" : "pipeline"};
    if (!empty.empty()) outline.decode(std::string_view(empty).substr(header_bytes));

    const Layout state =
        text([&](const std::string& old) { return transcribe_inner(old, outline, frames.at(outline.name)); });
    const Layout surroundings =
        inner(is_stream ? "stream" : "query", {reject_counts_, fanout_, is_stream ? health : publisher_});
    copy_members(in, {record({string, string, string}), list(f64), state, surroundings, u8,
                      list(record({string, i64, string})), i64});
}

}  // namespace

std::optional<std::string> convert(std::string_view snapshot, std::string_view name) {
    if (!is_whole(snapshot, name)) return std::nullopt;
    static const FileLayouts layouts;
    return transcribe(snapshot, {std::string(name)}, layouts.of(name));
}

}  // namespace decant::v1
