#include "daemon/connectors/file/followed_file.h"

#include "daemon/connectors/file/pattern.h"
#include "daemon/io/files.h"
#include "engine/base/text.h"
#include "engine/formats/format.h"

namespace decant {
namespace {

constexpr size_t piece_of_file = 16'384;
constexpr size_t piece_of_closed_file = 2'048;

// Is this last line whole JSON? Programs that write JSON often end the file with no line break.
bool closes_json(std::string_view line) {
    int depth = 0;
    bool in_string = false;
    for (size_t i = 0; i < line.size(); i += line[i] == '\\' ? 2U : 1U) {
        in_string = in_string != (line[i] == '"');
        if (!in_string && (line[i] == '{' || line[i] == '[')) ++depth;
        if (!in_string && (line[i] == '}' || line[i] == ']')) --depth;
    }
    return !in_string && depth <= 0 && (trim(line).ends_with('}') || trim(line).ends_with(']'));
}

}  // namespace

FollowedFile::FollowedFile(Descriptor file, Bookmark bookmark, const WatchSpec& config, Dataflow& dataflow)
    : DataflowProxy(dataflow), file_(std::move(file)), bookmark_(std::move(bookmark)), config_(config) {
    const size_t before = std::min(bookmark_.end.offset, ContentMark::span);
    window_ = file_.read_at(bookmark_.end.offset - before, before);
    marked_ = decoded_ = window_.size();
}

void FollowedFile::let_go(const std::string& path) {
    file_ = {};
    path_to_open_ = path;
}

std::string FollowedFile::read_at(uint64_t offset, size_t bytes) {
    if (file_.is_open()) return file_.read_at(offset, bytes);
    const Descriptor file(path_to_open_, O_RDONLY | O_NONBLOCK);
    struct stat status{};
    if (!file.is_open() || fstat(file.number(), &status) != 0 || status.st_ino != bookmark_.inode) lose();
    return is_lost_ ? "" : file.read_at(offset, bytes);
}

bool FollowedFile::start_decoder() {
    const std::string start = read_at(0, piece_of_file);
    // A bracket alone does not say what is in it.
    const bool has_line = start.find_first_of("\r\n", start.find_first_not_of("[{ \r\n")) != std::string::npos;
    const bool is_document = start.find('{') != std::string::npos && closes_json(start);
    if (!has_line && !is_document && start.size() < piece_of_file) return false;
    const bool is_packed =
        start.starts_with("\x1F\x8B") || start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF");
    if (is_packed || !check_is_text(start, bookmark_.path)) {
        fault_ = bookmark_.path + " is not plain text, so it cannot be followed";
        return false;
    }
    DecodeOptions options = config_.decode;
    if (config_.detects_format) options.format = detect_format(start);
    is_json_ = format_spec(options.format).is_json;
    options.file = std::filesystem::path(bookmark_.path).filename();
    options.delivery = bookmark_.delivery;
    decoder_ = make_decoder(options, *this);
    const Labels labels = labels_in_path(config_.pattern, bookmark_.path);
    decoder_->label(bookmark_.path, labels);

    // The start of the file is read again, so that the decoder learns its header.
    is_reading_again_ = true;
    const uint64_t filtered_out = *options.selection.filtered_out;
    for (uint64_t offset = 0; offset < bookmark_.first_row.offset; offset += piece_of_file)
        decoder_->feed(read_at(offset, std::min(piece_of_file, bookmark_.first_row.offset - offset)));
    if (is_json_) decoder_->feed("\n");
    // A file that has been cut back may go on without a header.
    if (bookmark_.first_row.offset > 0 || !has_header(options, start)) decoder_->feed(bookmark_.header);
    *options.selection.filtered_out = filtered_out;
    is_reading_again_ = false;
    decoder_->label(bookmark_.path, labels, bookmark_.lines);
    return true;
}

bool FollowedFile::has_header(const DecodeOptions& options, std::string_view start) {
    if (bookmark_.header.empty()) return false;
    const std::unique_ptr<Decoder> trial = make_decoder(options, *this);
    trial->feed(start);
    return !trial->header().empty();
}

// Each read starts with bytes that are known, which shows whether the file is still the same.
bool FollowedFile::read_more() {
    const size_t spent = marked_ - std::min(marked_, ContentMark::span);
    window_.erase(0, spent);
    marked_ -= spent;
    decoded_ -= spent;
    const size_t known = std::min(window_.size(), ContentMark::span);
    const std::string bytes = read_at(bookmark_.end.offset + window_.size() - marked_ - known,
                                      known + (file_.is_open() ? piece_of_file : piece_of_closed_file));
    has_changed_ = is_lost_ || !bytes.starts_with(std::string_view(window_).substr(window_.size() - known));
    if (has_changed_) return false;
    window_.append(bytes, known);
    return bytes.size() > known;
}

std::string_view FollowedFile::next_line() {
    size_t searched = 0;
    do {
        const std::string_view unread = std::string_view(window_).substr(decoded_);
        const size_t end = unread.find_first_of("\r\n", searched);
        if (end != std::string_view::npos) return unread.substr(0, end + (unread.substr(end, 2) == "\r\n" ? 2 : 1));
        // The decoder refuses it, and skips the rest.
        if (unread.size() > limits::line_bytes) return unread;
        searched = unread.size();
    } while (read_more());
    const std::string_view last = std::string_view(window_).substr(decoded_);
    return is_json_ && closes_json(last) ? last : std::string_view();
}

bool FollowedFile::look_ahead(int64_t& budget) {
    if (!decoder_ && (!fault_.empty() || !start_decoder())) return false;
    while (ahead_.empty() && budget > 0) {
        const std::string_view line = next_line();
        if (line.empty()) break;
        decoded_ += line.size();
        budget -= std::ssize(line);
        const uint64_t filtered_out = *config_.decode.selection.filtered_out;
        decoder_->feed(line, std::string_view(window_).substr(decoded_));
        const bool lacks_break = line.size() <= limits::line_bytes && !line.ends_with('\n') && !line.ends_with('\r');
        if (lacks_break) decoder_->feed("\n");
        if (!ahead_.empty()) break;
        // A restart must find the start of an object that is spread over lines.
        if (decoder_->is_inside_row() && decoded_ - marked_ <= limits::line_bytes) continue;
        move_bookmark();
        if (bookmark_.first_row.offset == 0 && *config_.decode.selection.filtered_out > filtered_out)
            bookmark_.first_row = bookmark_.end;
    }
    return !ahead_.empty();
}

void FollowedFile::move_bookmark() {
    const size_t length = std::min(decoded_, ContentMark::span);
    bookmark_.end = {bookmark_.end.offset + decoded_ - marked_,
                     crc_of(std::string_view(window_).substr(decoded_ - length, length))};
    bookmark_.lines = decoder_->line_number();
    if (ahead_.empty()) bookmark_.header = decoder_->header();
    marked_ = decoded_;
}

std::vector<FollowedFile::Rows> FollowedFile::take_rows() {
    if (decoder_) move_bookmark();
    if (bookmark_.first_row.offset == 0 && !ahead_.empty()) bookmark_.first_row = bookmark_.end;
    return std::exchange(ahead_, {});
}

void FollowedFile::finish() {
    if (!decoder_ || is_lost_) return;
    decoder_->feed(std::string_view(window_).substr(decoded_));
    decoder_->finish(Decoder::Ending::may_be_cut);
    // A line that was cut may yet turn up whole, in a copy of the file.
    if (!ahead_.empty()) decoded_ = window_.size();
}

void FollowedFile::take(const RowBuilder& builder, const Batch& rows) {
    if (!is_reading_again_) ahead_.push_back({builder.spec(), rows});
}

void FollowedFile::reject_line(std::string_view stream, const Problem& problem, std::string_view raw) {
    if (!is_reading_again_) dataflow().reject_line(stream, problem, raw);
}

void FollowedFile::pass_on(const std::string& sink, const Unmatched& messages) {
    if (!is_reading_again_) dataflow().pass_on(sink, messages);
}

}  // namespace decant
