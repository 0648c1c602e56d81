#include "daemon/io/unpacking.h"

#include <bit>
#include <iconv.h>
#include <memory>
#include <utility>
#define ZLIB_CONST
#include <zlib.h>

namespace decant {
namespace {

constexpr size_t piece_bytes = 262'144;

// The first bytes of a source, which can be looked at and then read.
class Peeked {
public:
    explicit Peeked(ByteSource source) : source_(std::move(source)) {}

    Result<std::string_view> start() {
        while (!ended_ && start_.size() < 2) {
            DECANT_LET(bytes, source_());
            start_ += bytes;
            ended_ = bytes.empty();
        }
        return std::string_view(start_);
    }

    Result<std::string_view> operator()() {
        if (!std::exchange(started_, true) && !start_.empty()) return std::string_view(start_);
        return ended_ ? std::string_view() : source_();
    }

private:
    ByteSource source_;
    std::string start_;
    bool started_ = false;
    bool ended_ = false;
};

constexpr int with_gzip_header = 16;

class Gunzip {
public:
    explicit Gunzip(ByteSource source) : source_(std::move(source)) {
        check(inflateInit2(&stream_, MAX_WBITS + with_gzip_header) == Z_OK, "zlib starts");
    }
    Gunzip(const Gunzip&) = delete;
    Gunzip& operator=(const Gunzip&) = delete;
    ~Gunzip() { inflateEnd(&stream_); }

    Result<std::string_view> operator()() {
        while (true) {
            if (stream_.avail_in == 0 && !may_have_more_) {
                DECANT_LET(bytes, source_());
                if (bytes.empty())
                    return is_inside_ ? Error{"cannot_read", "its gzip data is cut short"} : Result(bytes);
                stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
                stream_.avail_in = static_cast<uInt>(bytes.size());
            }
            stream_.next_out = reinterpret_cast<Bytef*>(text_.data());
            stream_.avail_out = piece_bytes;
            const int outcome = inflate(&stream_, Z_NO_FLUSH);
            if (outcome != Z_OK && outcome != Z_STREAM_END && outcome != Z_BUF_ERROR)
                return Error{"cannot_read", "its gzip data is damaged"};
            is_inside_ = outcome != Z_STREAM_END;
            may_have_more_ = is_inside_ && stream_.avail_out == 0;
            // Several files may stand one after another.
            if (!is_inside_) inflateReset(&stream_);
            if (stream_.avail_out < piece_bytes)
                return std::string_view(text_).substr(0, piece_bytes - stream_.avail_out);
        }
    }

private:
    ByteSource source_;
    z_stream stream_{};
    std::string text_ = std::string(piece_bytes, '\0');
    bool is_inside_ = false;
    bool may_have_more_ = false;
};

class Recode {
public:
    Recode(ByteSource source, const char* from) : source_(std::move(source)), converter_(iconv_open("UTF-8", from)) {}
    Recode(const Recode&) = delete;
    Recode& operator=(const Recode&) = delete;
    ~Recode() { iconv_close(converter_); }

    Result<std::string_view> operator()() {
        for (text_.clear(); text_.empty();) {
            DECANT_LET(bytes, source_());
            if (bytes.empty()) break;
            unread_ += bytes;
            text_.resize(2 * unread_.size());
            char* from = unread_.data();
            char* to = text_.data();
            size_t left = unread_.size();
            size_t room = text_.size();
            if (iconv(converter_, &from, &left, &to, &room) == SIZE_MAX && errno != EINVAL)
                return Error{"cannot_read", "it starts like UTF-16, and is not; save it as UTF-8"};
            unread_.erase(0, unread_.size() - left);
            text_.resize(text_.size() - room);
        }
        return std::string_view(text_);
    }

private:
    ByteSource source_;
    iconv_t converter_;
    std::string unread_;  // A character that was cut in two.
    std::string text_;
};

template <class Layer, class... Arguments>
ByteSource layer(Arguments... arguments) {
    return [shared = std::make_shared<Layer>(std::move(arguments)...)] { return (*shared)(); };
}

// `choose` wraps the source once its first bytes are known.
ByteSource by_start(ByteSource source, ByteSource (*choose)(std::string_view start, ByteSource)) {
    return [peeked = std::make_shared<Peeked>(std::move(source)), chosen = std::make_shared<ByteSource>(),
            choose]() -> Result<std::string_view> {
        if (!*chosen) {
            DECANT_LET(start, peeked->start());
            *chosen = choose(start, [peeked] { return (*peeked)(); });
        }
        return (*chosen)();
    };
}

}  // namespace

ByteSource unpacked(ByteSource source) {
    const auto gunzip = [](std::string_view start, ByteSource bytes) {
        return start.starts_with("\x1F\x8B") ? layer<Gunzip>(std::move(bytes)) : std::move(bytes);
    };
    // With no mark, a first letter of ASCII beside a zero shows it.
    const auto recode = [](std::string_view start, ByteSource bytes) {
        if (start.size() < 2) return bytes;
        if (start.starts_with("\xFF\xFE") || (start[0] != 0 && start[1] == 0))
            return layer<Recode>(std::move(bytes), "UTF-16LE");
        if (start.starts_with("\xFE\xFF") || (start[0] == 0 && start[1] != 0))
            return layer<Recode>(std::move(bytes), "UTF-16BE");
        return bytes;
    };
    return by_start(by_start(std::move(source), gunzip), recode);
}

std::string gzipped(std::string_view bytes) {
    constexpr int memory_level = 8;
    z_stream stream{};
    check(deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + with_gzip_header, memory_level,
                       Z_DEFAULT_STRATEGY) == Z_OK,
          "zlib starts");
    std::string packed(deflateBound(&stream, bytes.size()), '\0');
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream.avail_in = static_cast<uInt>(bytes.size());
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = static_cast<uInt>(packed.size());
    check(deflate(&stream, Z_FINISH) == Z_STREAM_END, "zlib's bound holds");
    packed.resize(stream.total_out);
    deflateEnd(&stream);
    return packed;
}

}  // namespace decant
