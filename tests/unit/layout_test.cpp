// A layout is a short cut, and must never read a line other than its decoder would.
#include <fmt/format.h>
#include <random>

#include "engine/formats/format.h"
#include "engine/ingest/decoder.h"
#include "tests/unit/catch.h"
#include "tests/unit/harness.h"

namespace decant::testing {
namespace {

// All that a decoder gives, as text.
class Decoded final : public DecodeTarget {
public:
    explicit Decoded(const std::shared_ptr<const StreamSpec>& stream)
        : builder_(stream), encoder_(Encoder::make(stream->schema, Level(), {.omit_absent = true})) {}

    RowBuilder* builder(std::string_view stream) override { return stream == "s" ? &builder_ : nullptr; }
    void take(const RowBuilder& /*inlet*/, const Batch& batch) override { encoder_->encode(batch, min_time, rows); }
    void reject_line(std::string_view /*stream*/, const Problem& problem, std::string_view raw) override {
        rejects += fmt::format("{}: {}\n", problem.detail, raw);
    }
    [[nodiscard]] Time arrival() const override { return second; }

    std::string rows;
    std::string rejects;

private:
    RowBuilder builder_;
    std::unique_ptr<Encoder> encoder_;
};

// Mostly one line over and over, with other values and with damage.
std::string lines_like(const std::vector<std::string>& lines, std::mt19937& random) {
    const std::vector<std::string> pieces{"",
                                          " ",
                                          ",",
                                          ";",
                                          "=",
                                          "\"",
                                          "\\",
                                          "{",
                                          "}",
                                          ":",
                                          "[",
                                          "\r",
                                          "\n",
                                          "\t",
                                          "#",
                                          "null",
                                          "NaN",
                                          "-",
                                          ".",
                                          "e5",
                                          "i",
                                          "0",
                                          "7",
                                          "-9",
                                          "1e999",
                                          "12345678901234567890",
                                          "0.1234567890123456789",
                                          "é",
                                          std::string(1, '\0'),
                                          "ts",
                                          "v"};
    std::string text;
    for (int count = 0; count < 400; ++count) {
        std::string line = lines[random() % 8 == 0 ? random() % lines.size() : 0];
        for (char& c : line)
            if (is_digit(c) && random() % 8 == 0) c = static_cast<char>('0' + (random() % 10));
        while (count > 1 && random() % 3 == 0)
            line.replace(random() % (line.size() + 1), random() % 4, pieces[random() % pieces.size()]);
        text += line + (random() % 9 == 0 ? "\r\n" : "\n");
    }
    return text;
}

void check_same_with_layouts(const std::shared_ptr<const StreamSpec>& stream, Format format, const std::string& text,
                             size_t piece) {
    Decoded expected(stream);
    Decoded actual(stream);
    // A decoder that has labels learns no layouts. This one fills no column.
    for (const bool is_plain : {true, false}) {
        const auto decoder =
            make_decoder({.format = format, .stream = format == Format::line ? "" : "s"}, is_plain ? actual : expected);
        decoder->label("here", is_plain ? Labels() : Labels{{"topic", "t"}});
        for (size_t start = 0; start < text.size(); start += piece) decoder->feed(std::string(text, start, piece));
        decoder->finish(Decoder::Ending::whole);
    }
    CHECK(std::ranges::count(expected.rows, '\n') > 20);
    for (const auto part : {&Decoded::rows, &Decoded::rejects}) {
        const std::vector<std::string_view> left = split(actual.*part, '\n');
        const std::vector<std::string_view> right = split(expected.*part, '\n');
        const auto [one, other] = std::ranges::mismatch(left, right);
        CHECK((one == left.end() ? "" : *one) == (other == right.end() ? "" : *other));
    }
}

TEST_CASE("lines give the same rows and rejects with layouts and without", "[layout]") {
    const Compiled compiled = compile(
        "CREATE STREAM s (ts TIME, id KEY, v REAL MISSING (-9, 'x'), w REAL FROM 'in.w', n INT, ok BOOL, note TEXT);"
        "CREATE QUERY q AS FROM s;");
    const std::vector<std::pair<Format, std::vector<std::string>>> kinds{
        {Format::line,
         {"s,id=a1,x=y v=-1.25,n=5i,ok=t,note=\"a b\",z=3 1700000000000000000", "s,id=b v=2,in.w=3i", "t v=1 1"}},
        {Format::line, {"s,id=a1 v=1.5,v_accuracy=0.5,ts=1700000000 17", "s in.w=1"}},
        {Format::json,
         {R"({"ts":1700000000123,"id":"a1","v":-1.25,"in":{"w":3},"n":5,"ok":true,"note":"a b","z":3})",
          R"({"ts": "2024-03-01 12:00:00", "id": 7, "v": "2.5"})"}},
        {Format::json, {R"({"id": 7, "ts": "2024-03-01T12:00:00Z", "V": 2.5, "other": {"a": 1}})", "{", "]"}},
        {Format::csv, {"1700000000,a1,-1.25,3,5,t,a b", "ts,id,v,in.w,n,ok,note", "id,ts,v,in.w,n,ok,note,z"}},
        {Format::csv, {R"("2024-03-01 12:00:00"; "a;1"; 1,25;3;5;t;"a")", "1700000000,a1,-1.25,3,5,t,a b"}},
        {Format::csv, {"2024-03-01 12:00:00\ta1\t1.25\t3\t5\tt\ta\t"}},
        {Format::csv,
         {"1700000000;a1;1,250;3.125;5;t;a", "1700000000;'=a;1.250;<3;1.000;-1;'-x", "1700000000;a;1.250,5;3 V;5;t;a"}},
        {Format::csv, {"1700000000\ta\t1\t30\t5\tt\ta", "1700000000\ta\t1,250\t(3.5)\t5\tt\ta"}}};
    for (unsigned seed = 0; seed < 20 * kinds.size(); ++seed) {
        const auto& [format, lines] = kinds[seed % kinds.size()];
        std::mt19937 random(seed);
        const std::string text = lines_like(lines, random);
        INFO("seed " << seed);
        check_same_with_layouts(compiled.stream, format, text, 999);
    }
}

// Long runs of equal length, in which one line in fifty has one character changed.
std::string run_like(const std::string& pattern, std::mt19937& random) {
    constexpr std::string_view others = " ,;=\"\\-.:/@[`{0eAlnu\n\r\xC3";
    std::string text;
    for (int count = 0; count < 3'000; ++count) {
        std::string line = pattern;
        for (char& c : line) {
            if (c == '#') c = static_cast<char>('0' + (random() % 10));
            if (c == '?') c = std::string_view("nul")[random() % 3];
        }
        if (count > 1 && random() % 50 == 0) line[random() % line.size()] = others[random() % others.size()];
        text += line;
    }
    return text;
}

TEST_CASE("runs of lines of equal length give the rows and rejects of single lines", "[layout]") {
    const Compiled compiled =
        compile("CREATE STREAM s (ts TIME, room KEY, id KEY, v REAL MISSING (-99), w REAL); CREATE QUERY q AS FROM s;");
    const std::vector<std::pair<Format, std::string>> kinds{
        {Format::line, "s,id=a-rather-long-name-##,x=y,room=R? w=#.##,v=-## 17########000000000\n"},
        {Format::line, "s,id=#,room=r v=#e###,w=#,z=# #7#################\r\n"},
        {Format::json, R"({"id":"?#","ts":17########,"room":"????","v":-##,"w":1#.#})"
                       "\n"},
        {Format::json, R"({"id":1#,"ts":17########,"room":"r","v":#,"w":#.#})"
                       "\n"},
        {Format::csv, "17########,????,a#,-##,#.#\n"},
        {Format::csv, "17########;r?;#;#,#;#,##\n"}};
    for (unsigned seed = 0; seed < 3 * kinds.size(); ++seed) {
        const auto& [format, pattern] = kinds[seed % kinds.size()];
        std::mt19937 random(seed);
        INFO("seed " << seed);
        check_same_with_layouts(compiled.stream, format, run_like(pattern, random), seed % 5 == 0 ? 999 : 99'999);
    }
}

}  // namespace
}  // namespace decant::testing
