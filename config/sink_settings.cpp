#include "config/settings.h"

namespace decant {

Status read_sink(const std::string& name, const Setting& setting, const Values& values, Config& config) {
    DECANT_LET(settings, read_map(setting, "a sink", {"to", "format", "quality", "measurement", "spool"}));
    if (!settings.contains("to")) return setting.error("a sink needs to", "write to: \"file:clean.csv\"");
    const Setting& to = settings.at("to");
    DECANT_LET(target, values.text(to));
    const std::string_view scheme = target.starts_with("file:///") ? "file://" : "file:";
    if (!target.starts_with(scheme) || target == scheme)
        return to.error("a sink is a file", "write \"file:clean.csv\"");
    SinkConfig sink{name, values.resolve(target.substr(scheme.size()))};
    if (sink.file.extension() == ".csv") sink.encode.format = Format::csv;
    DECANT_TRY(values.choice(settings, "format", {"json", "csv", "line"}, parse_format, sink.encode.format));
    DECANT_TRY(values.choice(settings, "quality", quality_form_names(), parse_quality_form, sink.encode.quality));
    DECANT_TRY(values.optional(settings, "measurement", sink.encode.measurement));
    sink.spool_bytes = config.state.empty() ? limits::sink_bytes : limits::spool_bytes;
    DECANT_TRY(values.optional(settings, "spool", sink.spool_bytes));
    if (sink.spool_bytes < limits::key_bytes) return settings.at("spool").error("a spool has 1KB at least");
    for (const SinkConfig& other : config.sinks)
        if (other.file == sink.file || same_name(other.name, name))
            return to.error(fmt::format("the sinks {} and {} have the same file or name", other.name, name));
    config.sinks.push_back(sink);
    return Ok{};
}

}  // namespace decant
