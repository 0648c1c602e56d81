#include "daemon/io/output_name.h"

#include <algorithm>
#include <array>
#include <fmt/format.h>

#include "engine/base/text.h"

namespace decant {
namespace {

struct NamedFormat {
    std::string_view extension;
    Format format;
};

constexpr std::array<NamedFormat, 6> named_formats{{{".csv", Format::csv},
                                                    {".json", Format::json},
                                                    {".jsonl", Format::json},
                                                    {".ndjson", Format::json},
                                                    {".lp", Format::line},
                                                    {".line", Format::line}}};

constexpr std::string_view foreign_packings =
    ".7z .br .bz2 .lz .lz4 .lzma .rar .snappy .tar .tgz .xz .z .zip .zst .zstd";
constexpr std::string_view foreign_formats =
    ".arrow .avro .bson .cbor .db .dta .duckdb .feather .geojson .h5 .hdf .hdf5 .htm .html .ipc .mat .msgpack .npy "
    ".npz .ods .orc .pb .pdf .pickle .pkl .png .psv .rdata .rds .sav .senml .sql .sqlite .sqlite3 "
    ".svg .tab .tdms .toml .tsv .xls .xlsb .xlsm .xlsx .xml .yaml .yml";

bool lists_extension(std::string_view extensions, std::string_view extension) {
    return std::ranges::count(split(extensions, ' '), extension) > 0;
}

}  // namespace

Result<OutputKind> output_kind_of(const std::filesystem::path& file, std::optional<Format> chosen) {
    const std::filesystem::path name = lower(file.filename().string());
    const bool is_gzip = name.extension() == ".gz" || name.extension() == ".gzip";
    const std::string extension = (is_gzip ? name.stem() : name).extension();
    const auto refuse = [&](const std::string& why, const std::string& cure) {
        return Error{"usage", fmt::format("cannot write {}: {}", file.filename().string(), why), cure};
    };
    if (lists_extension(foreign_packings, extension))
        return refuse("Decant compresses only with gzip", "end the name in .csv.gz, .json.gz or .lp.gz");
    if (lists_extension(".nc .parq .parquet .pq", extension))
        return refuse(fmt::format("Decant writes no {} files", extension),
                      "its Python package does: use python -m decant run, or end the name in .csv, .json or .lp");
    if (lists_extension(foreign_formats, extension))
        return refuse(fmt::format("Decant writes no {} files", extension),
                      "end the name in .csv, .json or .lp, and convert that file");
    const auto* const named = std::ranges::find(named_formats, extension, &NamedFormat::extension);
    if (named == named_formats.end()) return OutputKind{chosen.value_or(Format::json), is_gzip};
    if (chosen && *chosen != named->format)
        return refuse(
            fmt::format("its name says {}, and the format is {}", format_name(named->format), format_name(*chosen)),
            "leave out the format, or rename the file");
    return OutputKind{named->format, is_gzip};
}

}  // namespace decant
