#include "config/config.h"

#include <fmt/format.h>
#include <sstream>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include "engine/base/text.h"
#include "engine/format/scalars.h"

namespace decant {
namespace {

namespace fs = std::filesystem;

Error bad_config(const YAML::Mark& mark, std::string message, std::string hint = {}) {
    return {"bad_config", std::move(message), std::move(hint), {mark.pos < 0 ? 0 : static_cast<size_t>(mark.pos), 1}};
}

struct Setting {
    YAML::Node key;
    YAML::Node value;

    // An empty value has no place of its own.
    [[nodiscard]] Error error(std::string message, std::string hint = {}) const {
        return bad_config((value.IsNull() ? key : value).Mark(), std::move(message), std::move(hint));
    }
};
using Settings = std::map<std::string, Setting>;

// With no `known`, any key will do.
Result<Settings> read_map(const Setting& map, const std::string& what, const std::vector<std::string>& known) {
    if (!map.value.IsMap() && !map.value.IsNull()) return map.error(what + " must be made of key: value");
    Settings settings;
    for (const auto& entry : map.value) {
        const std::string key = entry.first.Scalar();
        if (key.empty() || (!known.empty() && std::ranges::count(known, key) == 0))
            return bad_config(entry.first.Mark(), fmt::format("no key {} in {}", quote(key), what),
                              suggest(key, known));
        if (!settings.emplace(key, Setting{entry.first, entry.second}).second)
            return bad_config(entry.first.Mark(), fmt::format("the key {} is given twice", quote(key)), "remove one");
    }
    return settings;
}

Result<std::vector<Setting>> read_list(const Setting& list) {
    if (!list.value.IsSequence() && !list.value.IsNull())
        return list.error(list.key.Scalar() + " must be a list", "put it in [brackets], or start each item with '- '");
    std::vector<Setting> items;
    for (const auto& item : list.value) items.push_back({list.key, item});
    return items;
}

struct DocumentStarts final : YAML::EventHandler {
    using Mark = YAML::Mark;
    using Anchor = YAML::anchor_t;
    using Style = YAML::EmitterStyle::value;

    Mark last;

    void OnDocumentStart(const Mark& mark) override { last = mark; }
    void OnDocumentEnd() override {}
    void OnNull(const Mark& /*mark*/, Anchor /*anchor*/) override {}
    void OnAlias(const Mark& /*mark*/, Anchor /*anchor*/) override {}
    void OnScalar(const Mark& /*mark*/, const std::string& /*tag*/, Anchor /*anchor*/,
                  const std::string& /*value*/) override {}
    void OnSequenceStart(const Mark& /*mark*/, const std::string& /*tag*/, Anchor /*anchor*/,
                         Style /*style*/) override {}
    void OnSequenceEnd() override {}
    void OnMapStart(const Mark& /*mark*/, const std::string& /*tag*/, Anchor /*anchor*/, Style /*style*/) override {}
    void OnMapEnd() override {}
};

// Not with YAML::LoadAll, which never returns from a stray comma.
Status check_one_document(const std::string& yaml) {
    std::istringstream text(yaml);
    YAML::Parser parser(text);
    DocumentStarts starts;
    parser.HandleNextDocument(starts);
    if (!parser.HandleNextDocument(starts)) return Ok{};
    return bad_config(starts.last, "this is not part of the first YAML document", "remove it");
}

class Reader {
public:
    Reader(fs::path folder, const Variables& variables) : folder_(std::move(folder)), variables_(variables) {
        config_.data = folder_;
    }

    Result<Config> read(const YAML::Node& root) {
        DECANT_LET(settings, read_map({root, root}, "the config",
                                      {"control", "http", "state", "data", "sources", "sinks", "scripts", "tuning"}));
        for (const auto& [key, setting] : settings) DECANT_TRY(read_setting(key, setting));
        return config_;
    }

private:
    Status read_setting(const std::string& key, const Setting& setting) {
        if (key == "control") return read_control(setting);
        if (key == "tuning") return read_tuning(setting);
        if (key == "sinks") return read_sinks(setting);
        if (key == "sources" || key == "scripts") {
            DECANT_LET(items, read_list(setting));
            for (const Setting& item : items) DECANT_TRY(key == "sources" ? read_source(item) : read_script(item));
            return Ok{};
        }
        DECANT_LET(text, read_text(setting));
        if (key == "data")
            config_.data = resolve(text);
        else if (key == "state")
            config_.state = resolve(text);
        else
            config_.warnings.emplace_back("http has no effect: this version serves no HTTP");
        return Ok{};
    }

    [[nodiscard]] fs::path resolve(const std::string& path) const { return (folder_ / path).lexically_normal(); }

    [[nodiscard]] Result<std::string> read_text(const Setting& setting) const {
        if (!setting.value.IsScalar() || setting.value.Scalar().empty())
            return setting.error(setting.key.Scalar() + " needs a single value");
        std::string text = setting.value.Scalar();
        for (size_t start = text.find("${"); start != std::string::npos; start = text.find("${", start)) {
            const size_t end = text.find('}', start);
            if (end == std::string::npos) return setting.error("${ is never closed");
            const std::string name = text.substr(start + 2, end - start - 2);
            const auto value = variables_(name);
            if (!value) return setting.error(fmt::format("the environment variable {} is not set", name));
            text.replace(start, end + 1 - start, *value);
            start += value->size();
        }
        return text;
    }

    // Leaves `target` alone if the key is not there.
    template <class T, class Parse>
    Status read_choice(const Settings& settings, const std::string& key, const std::vector<std::string>& choices,
                       const Parse& parse, T& target) const {
        if (!settings.contains(key)) return Ok{};
        DECANT_LET(text, read_text(settings.at(key)));
        const std::optional<T> chosen = parse(text);
        if (!chosen || (!choices.empty() && std::ranges::count(choices, lower(text)) == 0))
            return settings.at(key).error(fmt::format("no {} {}", key, quote(text)), suggest(text, choices));
        target = *chosen;
        return Ok{};
    }

    Status read_optional(const Settings& settings, const std::string& key, std::string& target) const {
        return read_choice(settings, key, {}, [](const std::string& text) { return text; }, target);
    }

    [[nodiscard]] Result<Address> read_address(const Setting& setting) const {
        DECANT_LET(text, read_text(setting));
        auto address = Address::parse(text.starts_with("unix:") ? "unix:" + resolve(text.substr(5)).string() : text);
        if (!address) return setting.error(address.error().message, address.error().hint);
        const auto is_it = [&](const SourceConfig& source) { return source.listen.text() == address->text(); };
        const bool any_free_port = address->port == 0 && address->kind != Address::Kind::local;
        if (!any_free_port && std::ranges::any_of(config_.sources, is_it))
            return setting.error("another source already listens on " + address->text());
        return address;
    }

    Status read_control(const Setting& setting) {
        DECANT_LET(address, read_address(setting));
        if (address.kind == Address::Kind::udp) return setting.error("control needs TCP or a unix socket");
        if (!address.is_loopback())
            return setting.error("control has no passwords, so it listens on loopback only",
                                 "use 127.0.0.1 or a unix socket, and reach it through a tunnel");
        config_.control = address;
        return Ok{};
    }

    // A number from `least` to `most`, and then `unit`.
    [[nodiscard]] Result<double> read_amount(const Setting& setting, std::string_view unit, double least,
                                             double most) const {
        DECANT_LET(text, read_text(setting));
        const std::string_view digits = trim(std::string_view(text).substr(0, text.size() - unit.size()));
        const double amount = text.ends_with(unit) ? parse_real(digits, Comma::decimal).value_or(0) : 0;
        if (amount >= least && amount <= most) return amount;
        return setting.error(fmt::format("{0} is from {1}{3} to {2}{3}", setting.key.Scalar(), least, most, unit));
    }

    Status read_tuning(const Setting& setting) {
        constexpr double megabyte = 1 << 20;
        DECANT_LET(settings, read_map(setting, "tuning", {"cpu", "memory"}));
        if (settings.contains("cpu")) {
            DECANT_LET(percent, read_amount(settings.at("cpu"), "%", 1, 100));
            config_.tuning.cpu_share = percent / 100;
        }
        if (settings.contains("memory")) {
            DECANT_LET(megabytes, read_amount(settings.at("memory"), "MB", 1, 1e6));
            config_.tuning.memory_bytes = static_cast<size_t>(megabytes * megabyte);
        }
        return Ok{};
    }

    Status read_script(const Setting& item) {
        DECANT_LET(path, read_text(item));
        config_.scripts.push_back(resolve(path));
        return Ok{};
    }

    Status read_source(const Setting& item) {
        DECANT_LET(settings,
                   read_map(item, "a source", {"listen", "format", "stream", "columns", "precision", "quality"}));
        if (!settings.contains("listen"))
            return item.error("a source needs listen", "write listen: tcp://127.0.0.1:7401");
        DECANT_LET(address, read_address(settings.at("listen")));
        DecodeOptions decode;
        DECANT_TRY(
            read_choice(settings, "format", {"line", "json", "csv", "senml"}, parse_input_format, decode.format));
        DECANT_TRY(read_choice(settings, "precision", {"s", "ms", "us", "ns"}, parse_time_unit, decode.precision));
        DECANT_TRY(read_optional(settings, "stream", decode.stream));
        QualityForm quality = QualityForm::inline_columns;
        DECANT_TRY(read_choice(settings, "quality", {"inline", "windows"}, parse_quality_form, quality));
        decode.expects_records = quality == QualityForm::windows;
        if (decode.format != Format::line && decode.stream.empty())
            return item.error("a source of JSON or CSV needs stream", "only line protocol names its own");
        if (settings.contains("precision") && decode.format != Format::line)
            return settings.at("precision").error("precision is for line protocol", "give the TIME column a UNIT");
        if (settings.contains("columns")) DECANT_TRY(read_columns(settings.at("columns"), decode));
        config_.sources.push_back({address, decode});
        return Ok{};
    }

    Status read_columns(const Setting& setting, DecodeOptions& decode) const {
        if (decode.format != Format::csv) return setting.error("columns is for CSV");
        DECANT_LET(items, read_list(setting));
        for (const Setting& item : items) {
            DECANT_LET(name, read_text(item));
            decode.columns.push_back(name);
        }
        return Ok{};
    }

    Status read_sinks(const Setting& setting) {
        DECANT_LET(sinks, read_map(setting, "sinks", {}));
        for (const auto& [name, sink] : sinks) DECANT_TRY(read_sink(name, sink));
        return Ok{};
    }

    Status read_sink(const std::string& name, const Setting& setting) {
        DECANT_LET(settings, read_map(setting, "a sink", {"to", "format", "quality", "measurement"}));
        if (!settings.contains("to")) return setting.error("a sink needs to", "write to: \"file:clean.csv\"");
        const Setting& to = settings.at("to");
        DECANT_LET(target, read_text(to));
        const std::string_view scheme = target.starts_with("file:///") ? "file://" : "file:";
        if (!target.starts_with(scheme) || target == scheme)
            return to.error("a sink is a file", "write \"file:clean.csv\"");

        SinkConfig sink{name, resolve(target.substr(scheme.size()))};
        if (sink.file.extension() == ".csv") sink.encode.format = Format::csv;
        DECANT_TRY(read_choice(settings, "format", {"json", "csv", "line"}, parse_format, sink.encode.format));
        DECANT_TRY(read_choice(settings, "quality", quality_form_names(), parse_quality_form, sink.encode.quality));
        DECANT_TRY(read_optional(settings, "measurement", sink.encode.measurement));
        for (const SinkConfig& other : config_.sinks)
            if (other.file == sink.file || same_name(other.name, name))
                return to.error(fmt::format("the sinks {} and {} have the same file or name", other.name, name));
        config_.sinks.push_back(sink);
        return Ok{};
    }

    fs::path folder_;
    const Variables& variables_;
    Config config_;
};

}  // namespace

Config default_config(const fs::path& folder) {
    Config config;
    config.data = folder;
    for (const Address::Kind kind : {Address::Kind::tcp, Address::Kind::udp})
        config.sources.push_back({{.kind = kind, .port = default_line_port}});
    return config;
}

bool looks_like_config(std::string_view text) {
    for (std::string_view line : split(without_byte_order_mark(text), '\n')) {
        line = trim(line);
        if (line.empty() || line.starts_with('#') || line.starts_with("--")) continue;
        return line.starts_with('{') || line.find(':') < line.find(' ');
    }
    return false;
}

Result<Config> parse_config(const std::string& yaml, const fs::path& folder, const Variables& variables) {
    try {
        DECANT_TRY(check_one_document(yaml));
        return Reader(folder, variables).read(YAML::Load(yaml));
    } catch (const YAML::Exception& exception) {
        return bad_config(exception.mark, "this is not valid YAML: " + exception.msg);
    }
}

}  // namespace decant
