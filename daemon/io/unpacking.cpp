#include "daemon/io/unpacking.h"

#include <boost/iostreams/device/back_inserter.hpp>
#include <boost/iostreams/filter/zlib.hpp>
#include <boost/iostreams/filtering_stream.hpp>
#include <iconv.h>
#include <memory>
#include <utility>

namespace decant {
namespace {

namespace iostreams = boost::iostreams;

// Adding 16 has zlib read or write gzip's header and checksum.
constexpr int gzip_window_bits = iostreams::zlib::default_window_bits + 16;

// Drives the filter itself, since a stream would hold back text from a pipe until its buffer is full.
class Gunzip {
public:
    explicit Gunzip(ByteSource source) : source_(std::move(source)) {}

    Result<std::string_view> operator()() {
        char* end = text_.data();
        while (end == text_.data()) {
            if (packed_.empty() && !may_hold_text_) {
                DECANT_LET(bytes, source_());
                if (bytes.empty())
                    return in_member_ ? Error{"cannot_read", "its gzip data is cut short"} : Result(bytes);
                packed_ = bytes;
            }
            const char* next = packed_.data();
            try {
                in_member_ = zlib_.filter().filter(next, packed_.end(), end, text_.data() + text_.size(), false);
            } catch (const iostreams::zlib_error& failure) {
                // That code only asks for more input.
                if (failure.error() != iostreams::zlib::buf_error)
                    return Error{"cannot_read", "its gzip data is damaged"};
            }
            packed_ = {next, packed_.end()};
            may_hold_text_ = in_member_ && end == text_.data() + text_.size();
            if (!in_member_) zlib_.filter().close();  // Another member may follow.
        }
        return std::string_view(text_.data(), end);
    }

private:
    ByteSource source_;
    iostreams::zlib_decompressor zlib_{gzip_window_bits};
    std::string_view packed_;
    std::string text_ = std::string(read_buffer_bytes, '\0');
    bool in_member_ = false;
    bool may_hold_text_ = false;
};

ByteSource as_utf8(ByteSource source, const char* encoding) {
    const std::shared_ptr<void> converter(iconv_open("UTF-8", encoding), iconv_close);
    // Between calls `unread` holds a character that was cut in two.
    return [source = std::move(source), converter, unread = std::string(),
            text = std::string()]() mutable -> Result<std::string_view> {
        for (text.clear(); text.empty();) {
            DECANT_LET(bytes, source());
            if (bytes.empty()) break;
            unread += bytes;
            text.resize(2 * unread.size());
            char* from = unread.data();
            char* to = text.data();
            size_t left = unread.size();
            size_t room = text.size();
            if (iconv(converter.get(), &from, &left, &to, &room) == SIZE_MAX && errno != EINVAL)
                return Error{"cannot_read", "it starts like UTF-16, and is not; save it as UTF-8"};
            unread.erase(0, unread.size() - left);
            text.resize(text.size() - room);
        }
        return std::string_view(text);
    };
}

ByteSource gunzip_if_marked(std::string_view start, ByteSource source) {
    return start.starts_with("\x1F\x8B") ? Gunzip(std::move(source)) : std::move(source);
}

// With no byte order mark, a first letter of ASCII beside a zero shows it.
ByteSource recode_if_utf16(std::string_view start, ByteSource source) {
    if (start.size() < 2) return source;
    if (start.starts_with("\xFF\xFE") || (start[0] != 0 && start[1] == 0))
        return as_utf8(std::move(source), "UTF-16LE");
    if (start.starts_with("\xFE\xFF") || (start[0] == 0 && start[1] != 0))
        return as_utf8(std::move(source), "UTF-16BE");
    return source;
}

// On the first read, lets `wrap` choose a layer by the first two bytes or more. The layer reads those again.
ByteSource by_start(ByteSource source, ByteSource (*wrap)(std::string_view start, ByteSource)) {
    return [source = std::move(source), wrap, is_wrapped = false]() mutable -> Result<std::string_view> {
        if (std::exchange(is_wrapped, true)) return source();
        DECANT_LET(start, read_at_least(source, 2));
        source = wrap(start, [rest = std::move(source), start, is_first = true]() mutable {
            if (std::exchange(is_first, false)) return Result<std::string_view>(start);
            return start.size() < 2 ? std::string_view() : rest();
        });
        return source();
    };
}

}  // namespace

Result<std::string> read_at_least(const ByteSource& source, size_t least_bytes) {
    std::string text;
    while (text.size() < least_bytes) {
        DECANT_LET(bytes, source());
        if (bytes.empty()) break;
        text += bytes;
    }
    return text;
}

ByteSource unpacked(ByteSource source) {
    return by_start(by_start(std::move(source), gunzip_if_marked), recode_if_utf16);
}

std::string gzipped(std::string_view bytes) {
    iostreams::zlib_params params;
    params.window_bits = gzip_window_bits;
    std::string packed;
    iostreams::filtering_ostream(iostreams::zlib_compressor(params) | iostreams::back_inserter(packed)) << bytes;
    return packed;
}

}  // namespace decant
