#include "config/settings.h"

#include <sstream>
#include <yaml-cpp/eventhandler.h>

#include "engine/ingest/scalars.h"

namespace decant {
namespace {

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

}  // namespace

Error bad_config(const YAML::Mark& mark, std::string message, std::string hint) {
    return {"bad_config", std::move(message), std::move(hint), {mark.pos < 0 ? 0 : static_cast<size_t>(mark.pos), 1}};
}

Result<Settings> read_map(const ConfigItem& map, const std::string& what, const std::vector<std::string>& known) {
    if (!map.value.IsMap() && !map.value.IsNull()) return map.error(what + " must be made of key: value");
    Settings settings;
    for (const auto& entry : map.value) {
        const std::string key = entry.first.Scalar();
        if (key.empty() || (!known.empty() && std::ranges::count(known, key) == 0))
            return bad_config(entry.first.Mark(), fmt::format("no key {} in {}", quote(key), what),
                              suggest(key, known));
        if (!settings.emplace(key, ConfigItem{entry.first, entry.second}).second)
            return bad_config(entry.first.Mark(), fmt::format("the key {} is given twice", quote(key)), "remove one");
    }
    return settings;
}

Result<std::vector<ConfigItem>> read_list(const ConfigItem& list) {
    if (!list.value.IsSequence() && !list.value.IsNull())
        return list.error(list.key.Scalar() + " must be a list", "put it in [brackets], or start each item with '- '");
    std::vector<ConfigItem> items;
    for (const auto& item : list.value) items.push_back({list.key, item});
    return items;
}

// Not with YAML::LoadAll, which never returns from a stray comma.
Status check_one_document(const std::string& yaml) {
    std::istringstream text(yaml);
    YAML::Parser parser(text);
    DocumentStarts starts;
    parser.HandleNextDocument(starts);
    if (!parser.HandleNextDocument(starts)) return Ok{};
    return bad_config(starts.last, "this is not part of the first YAML document", "remove it");
}

Result<std::string> ValueReader::text(const ConfigItem& setting) const {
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

Result<std::vector<std::string>> ValueReader::texts(const ConfigItem& list) const {
    DECANT_LET(items, read_list(list));
    std::vector<std::string> all;
    for (const ConfigItem& item : items) {
        DECANT_LET(one, text(item));
        all.push_back(one);
    }
    return all;
}

Status ValueReader::selection(const Settings& settings, Selection& target) const {
    target.filtered_out = std::make_shared<uint64_t>(0);
    if (settings.contains("where")) {
        DECANT_LET(written, text(settings.at("where")));
        const auto filter = bind_filter_(written);
        if (!filter) return settings.at("where").error("in where: " + filter.error().message, filter.error().hint);
        target.where = *filter;
    }
    DECANT_LET(constants, settings.contains("set") ? read_map(settings.at("set"), "set", {}) : Settings());
    for (const auto& [name, constant] : constants) {
        DECANT_LET(value, text(constant));
        target.constants.emplace_back(name, value);
    }
    DECANT_TRY(optional(settings, "unmatched", target.unmatched));
    const std::vector<std::string>& sinks = config_.sink_names;
    const auto is_it = [&](const std::string& sink) { return same_name(sink, target.unmatched); };
    if (!settings.contains("unmatched") || std::ranges::any_of(sinks, is_it)) return Ok{};
    return settings.at("unmatched")
        .error("no sink " + quote(target.unmatched),
               sinks.empty() ? "declare it under sinks" : suggest(target.unmatched, sinks));
}

Result<Address> ValueReader::address(const ConfigItem& setting) const {
    DECANT_LET(written, text(setting));
    auto parsed =
        Address::parse(written.starts_with("unix:") ? "unix:" + resolve(written.substr(5)).string() : written);
    return parsed ? parsed : setting.error(parsed.error().message, parsed.error().hint);
}

Status check_absent(const Settings& settings, const std::vector<std::string>& keys, const std::string& belongs_to) {
    for (const std::string& key : keys)
        if (settings.contains(key))
            return bad_config(settings.at(key).key.Mark(), fmt::format("{} is for {}", key, belongs_to));
    return Ok{};
}

Result<Remote> ValueReader::remote(const Settings& settings, const std::string& key, const Scheme& scheme) const {
    DECANT_LET(url, text(settings.at(key)));
    Result<Remote> found = Remote::parse(url, scheme);
    if (!found) return settings.at(key).error(found.error().message, found.error().hint);
    DECANT_TRY(credentials(settings, *found));
    return found;
}

Status ValueReader::credentials(const Settings& settings, Remote& target) const {
    DECANT_TRY(optional(settings, "username", target.username));
    DECANT_TRY(optional(settings, "password", target.password));
    if (!settings.contains("tls")) return Ok{};
    if (!settings.at("tls").value.IsMap()) {
        bool is_wanted = false;
        DECANT_TRY(optional(settings, "tls", is_wanted));
        target.tls.is_on = target.tls.is_on || is_wanted;
        return Ok{};
    }
    DECANT_LET(files, read_map(settings.at("tls"), "tls", {"ca", "cert", "key"}));
    if (files.contains("cert") != files.contains("key")) return settings.at("tls").error("cert and key go together");
    return read_tls_files(files, target.tls);
}

Status ValueReader::read_tls_files(const Settings& files, TlsConfig& target) const {
    target.is_on = true;
    DECANT_TRY(optional(files, "ca", target.ca));
    DECANT_TRY(optional(files, "cert", target.cert));
    DECANT_TRY(optional(files, "key", target.key));
    config_.tls_files.insert(config_.tls_files.end(), {target.ca, target.cert, target.key});
    return Ok{};
}

Result<double> ValueReader::amount(const ConfigItem& setting, std::string_view unit, double least, double most) const {
    DECANT_LET(written, text(setting));
    const std::string_view digits = trim(std::string_view(written).substr(0, written.size() - unit.size()));
    const double number = written.ends_with(unit) ? parse_real(digits, Comma::decimal).value_or(0) : 0;
    if (number >= least && number <= most) return number;
    return setting.error(fmt::format("{0} is from {1}{3} to {2}{3}", setting.key.Scalar(), least, most, unit));
}

Status ValueReader::optional(const Settings& settings, const std::string& key, std::string& target) const {
    return choice(settings, key, {}, [](const std::string& written) { return written; }, target);
}

Status ValueReader::optional(const Settings& settings, const std::string& key, std::filesystem::path& target) const {
    return choice(settings, key, {}, [&](const std::string& written) { return resolve(written); }, target);
}

Status ValueReader::optional(const Settings& settings, const std::string& key, bool& target) const {
    return choice(
        settings, key, {"true", "false"}, [](const std::string& word) { return same_name(word, "true"); }, target);
}

Status ValueReader::optional(const Settings& settings, const std::string& key, size_t& target) const {
    if (!settings.contains(key)) return Ok{};
    DECANT_LET(written, text(settings.at(key)));
    const Result<size_t> size = parse_size(written);
    if (!size) return settings.at(key).error(size.error().message, size.error().hint);
    target = *size;
    return Ok{};
}

Status ValueReader::optional(const Settings& settings, const std::string& key, TlsConfig& target) const {
    if (!settings.contains(key)) return Ok{};
    DECANT_LET(files, read_map(settings.at(key), key, {"cert", "key"}));
    if (files.size() < 2) return settings.at(key).error("tls needs cert and key", "write {cert: a.pem, key: a.key}");
    return read_tls_files(files, target);
}

}  // namespace decant
