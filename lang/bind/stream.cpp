#include <fmt/format.h>

#include "engine/data/time_reader.h"
#include "lang/bind/binding.h"

namespace decant {
namespace {

Error bad_option(const Syntax& place, std::string message, std::string hint = {}) {
    return {"bad_option", std::move(message), std::move(hint), place.span};
}

Status check_options_fit(const Syntax& column) {
    static const std::map<std::string, std::vector<std::string>> types_by_option{
        {"FORMAT", {"TIME"}},       {"ZONE", {"TIME"}},
        {"UNIT", {"TIME", "REAL"}}, {"MARKS END", {"TIME"}},
        {"ACCURACY", {"REAL"}},     {"NOISE", {"REAL"}},
        {"CORRELATION", {"REAL"}},  {"MISSING", {"REAL", "INT", "BOOL", "TEXT"}},
        {"COUNTER", {"REAL"}},      {"ANGLE", {"REAL"}},
        {"PULSES", {"REAL"}},       {"STEPS", {"REAL"}},
    };
    for (const Syntax& option : std::span(column.children).subspan(2)) {
        const auto types = types_by_option.find(option.text);
        if (types == types_by_option.end() || std::ranges::count(types->second, column[1].text) > 0) continue;
        return bad_option(option, fmt::format("{} does not go with {}", option.text, column[1].text),
                          "it is for " + join(types->second));
    }
    return reject_repeat(column.first_repeat(2));
}

Result<InputColumn> bind_input(const Syntax& column, ColumnRef place) {
    InputColumn input{place, {column[0].text}};
    if (const Syntax* from = column.find("FROM")) {
        input.from_file = from->find("FILE") != nullptr;
        if (input.from_file && !column[1].is("KEY")) return bad_option(*from, "only a KEY can come FROM FILE");
        if (from->children.size() > 1 && !column[1].is("TIME"))
            return bad_option(*from, "only a TIME can come from several columns");
        input.sources.clear();
        for (const Syntax& source : from->children)
            if (!input.from_file) input.sources.push_back(source.text);
    }
    const Syntax* missing = column.find("MISSING");
    if (missing == nullptr) return input;
    for (const Syntax& marker : missing->children) {
        if (marker.kind == Syntax::Kind::string)
            input.missing_texts.push_back(marker.text);
        else
            DECANT_TRY(assign(input.missing_numbers.emplace_back(), bind_number(marker)));
    }
    return input;
}

Status bind_time(const Syntax& column, StreamSpec& stream) {
    if (!stream.timing.stamped_on_arrival)
        return Error{"duplicate_column", "a stream has one TIME column",
                     "for a date and a time in two columns, write ts TIME FROM ('date', 'time')", column.span};
    stream.timing.stamped_on_arrival = false;
    stream.schema.time = column[0].text;
    stream.marks_end = column.find("MARKS END") != nullptr;
    TimeSpelling& spelling = stream.time_spelling;
    if (const Syntax* format = column.find("FORMAT")) {
        spelling.format = (*format)[0].text;
        DECANT_TRY(TimeFormat::validate(spelling.format).at((*format)[0].span));
    }
    if (const Syntax* name = column.find("ZONE"))
        DECANT_TRY(assign(spelling.zone, Zone::load((*name)[0].text).at((*name)[0].span)));
    if (const Syntax* name = column.find("UNIT")) {
        spelling.unit = same_name((*name)[0].text, "days") ? day : parse_time_unit((*name)[0].text).value_or(0);
        if (spelling.unit == 0)
            return bad_option((*name)[0], "no unit " + quote((*name)[0].text), "choose from s, ms, us, ns, days");
        if (!spelling.format.empty()) return bad_option(*name, "UNIT is for numbers and FORMAT for text", "remove one");
    }
    return Ok{};
}

Result<double> bind_error_size(const Syntax& node) {
    DECANT_LET(size, bind_number(node));
    if (size < 0) return bad_option(node, "an error cannot be less than 0");
    return size;
}

Result<ErrorSpec> bind_errors(const Syntax& column) {
    ErrorSpec errors;
    if (const Syntax* accuracy = column.find("ACCURACY")) {
        const Syntax* percent = accuracy->find("percent");
        DECANT_LET(size, bind_error_size(percent != nullptr ? (*percent)[0] : (*accuracy)[0]));
        errors.accuracy = percent != nullptr ? 0 : size;
        errors.relative_accuracy = percent != nullptr ? size / 100 : 0;
    }
    if (const Syntax* noise = column.find("NOISE")) {
        DECANT_TRY(assign(errors.noise, bind_error_size((*noise)[0])));
        errors.learn_noise = false;
    }
    if (const Syntax* correlation = column.find("CORRELATION")) {
        DECANT_LET(value, bind_number((*correlation)[0]));
        if (errors.learn_noise)
            return bad_option(*correlation, "CORRELATION needs NOISE",
                              "declare both, or neither and Decant learns them");
        if (value < 0 || value >= 1) return bad_option(*correlation, "CORRELATION is at least 0 and less than 1");
        errors.correlation = value;
    }
    return errors;
}

Result<std::string> bind_unit(const Syntax& column) {
    const Syntax* option = column[1].is("REAL") ? column.find("UNIT") : nullptr;
    if (option == nullptr) return std::string();
    const Syntax& text = (*option)[0];
    std::string unit;
    append_as_utf8(unit, trim(text.text));
    if (text.kind != Syntax::Kind::string || !is_valid_unit(unit))
        return bad_option(text, fmt::format("a unit is one line of text in quotes, of 1 to {} bytes", longest_unit),
                          "write one like UNIT 'hPa'");
    return unit;
}

Status bind_signal_kind(const Syntax& column, Field& field) {
    static const std::map<std::string, SignalKind> kinds{{"COUNTER", SignalKind::counter},
                                                         {"ANGLE", SignalKind::angle},
                                                         {"PULSES", SignalKind::pulses},
                                                         {"STEPS", SignalKind::steps}};
    for (const Syntax& option : std::span(column.children).subspan(2)) {
        const auto kind = kinds.find(option.text);
        if (kind == kinds.end()) continue;
        if (field.kind != SignalKind::level)
            return bad_option(option, "a column is one kind of signal", "keep one of COUNTER, ANGLE, PULSES and STEPS");
        field.kind = kind->second;
        const Syntax* wraps = option.find("WRAPS AT");
        if (wraps == nullptr) continue;
        DECANT_TRY(assign(field.wraps_at, bind_number((*wraps)[0])));
        if (field.wraps_at <= 0)
            return bad_option((*wraps)[0], "WRAPS AT must be more than 0",
                              "give the first value that the counter cannot show, such as 65536 for 16 bits");
    }
    return Ok{};
}

Status add_column(const Syntax& column, StreamSpec& stream) {
    static const std::map<std::string, Type> types{
        {"REAL", Type::real}, {"INT", Type::integer}, {"BOOL", Type::boolean}, {"TEXT", Type::text}};
    DECANT_TRY(check_options_fit(column));
    Schema& schema = stream.schema;
    const std::string& name = column[0].text;
    ColumnRef place{ColumnRef::Kind::time};
    if (column[1].is("TIME")) {
        DECANT_TRY(bind_time(column, stream));
    } else if (column[1].is("KEY")) {
        place = {ColumnRef::Kind::key, schema.keys.size()};
        schema.keys.push_back(name);
    } else {
        place = {ColumnRef::Kind::field, schema.fields.size()};
        DECANT_LET(errors, bind_errors(column));
        DECANT_LET(unit, bind_unit(column));
        const bool measured = column[1].is("REAL");
        schema.fields.push_back({.name = name,
                                 .type = types.at(column[1].text),
                                 .measured = measured,
                                 .correlated = errors.correlation > 0,
                                 .ancestors = {stream.name + "." + name},
                                 .unit = unit});
        DECANT_TRY(bind_signal_kind(column, schema.fields.back()));
        stream.errors.push_back(errors);
    }
    DECANT_LET(input, bind_input(column, place));
    stream.inputs.push_back(input);
    return schema.validate().at(column[0].span);
}

Status bind_path(const Syntax& column, const Schema& schema, InputColumn& input) {
    if (input.sources.size() != 1) return Ok{};
    std::vector<PathLevel> path;
    for (const std::string_view level : split(input.sources.front(), '.')) {
        const bool is_any = level.size() > 2 && level.starts_with('{') && level.ends_with('}');
        const PathLevel& added =
            path.emplace_back(PathLevel{std::string(is_any ? level.substr(1, level.size() - 2) : level), is_any});
        if (is_any && (!schema.find(added.name) || same_name(added.name, column[0].text)))
            return bad_option(column, "the path has " + quote(level) + ", and no other column has that name",
                              fmt::format("add {} KEY to the stream", added.name));
    }
    if (path.size() > limits::nesting) return bad_option(column, "the path is too deep");
    if (std::ranges::any_of(path, &PathLevel::is_any)) input.path = path;
    return Ok{};
}

Status keep_others(StreamSpec& stream) {
    Schema& schema = stream.schema;
    for (const InputColumn& input : stream.inputs)
        for (const std::string& name : input.sources)
            if (same_name(name, other_tags) || same_name(name, other_fields))
                return Error{"duplicate_column", "KEEP OTHERS needs the name " + quote(name) + " for itself"};
    stream.keeps_others = true;
    stream.inputs.push_back({{ColumnRef::Kind::key, schema.keys.size()}, {std::string(other_tags)}});
    stream.inputs.push_back({{ColumnRef::Kind::field, schema.fields.size()}, {std::string(other_fields)}});
    schema.keys.emplace_back(other_tags);
    schema.fields.push_back({.name = std::string(other_fields), .type = Type::text});
    stream.errors.emplace_back();
    return schema.validate();
}

Status bind_timing(const ast::CreateStream& create, Timing& timing) {
    DECANT_TRY(reject_repeat(create.repeated));
    if (create.every) DECANT_TRY(assign(timing.every, bind_duration((*create.every)[0])));
    if (create.forget_after) DECANT_TRY(assign(timing.forget_after, bind_duration((*create.forget_after)[0])));
    if (create.lateness) DECANT_TRY(assign(timing.lateness, bind_duration_or_zero((*create.lateness)[0])));
    timing.max_ahead = std::max(hour, ten_times(timing.every));
    if (create.max_ahead) DECANT_TRY(assign(timing.max_ahead, bind_duration((*create.max_ahead)[0])));
    if (create.silent_after) DECANT_TRY(assign(timing.silent_after, bind_duration((*create.silent_after)[0])));
    if (create.silent_after && create.silent_after->find("OR MORE") != nullptr) {
        if (timing.every == 0)
            return bad_option(*create.silent_after, "OR MORE needs EVERY, from which loss is counted");
        timing.excuses_loss = true;
    }
    timing.replay = timing.replay || create.replay.has_value();
    timing.clock_per_sensor = create.clock_per_sensor.has_value();
    return Ok{};
}

Status bind_twins(const Syntax& twins, StreamSpec& stream) {
    const Schema& schema = stream.schema;
    std::set<size_t> shared;
    const Syntax* by = twins.find("BY");
    for (const Syntax& name : by != nullptr ? by->children : std::vector<Syntax>()) {
        const auto column = schema.find(name.text);
        if (!column || column->kind != ColumnRef::Kind::key)
            return bad_option(name, quote(name.text) + " is no KEY of the stream", suggest(name.text, schema.keys));
        shared.insert(column->index);
    }
    if (shared.size() == schema.keys.size())
        return bad_option(twins, "no KEY is left to tell twins apart",
                          by != nullptr ? "name only the keys that twins share" : "add a KEY that names each sensor");
    for (ErrorSpec& errors : stream.errors) errors.twins.emplace(shared.begin(), shared.end());
    return Ok{};
}

}  // namespace

Result<StreamSpec> bind_stream(const ast::CreateStream& create, bool replay) {
    StreamSpec stream;
    stream.name = create.name.text;
    stream.statement = create.text;
    stream.timing.replay = replay;
    stream.timing.stamped_on_arrival = true;
    // The time's name comes first, so that `ts` is free for another column if the time is called something else.
    for (const Syntax& column : create.columns)
        if (column[1].is("TIME")) stream.schema.time = column[0].text;
    for (const Syntax& column : create.columns) DECANT_TRY(add_column(column, stream));
    for (size_t i = 0; i < stream.inputs.size(); ++i)
        DECANT_TRY(bind_path(create.columns[i], stream.schema, stream.inputs[i]));
    stream.schema.find_verdicts();
    DECANT_TRY(bind_timing(create, stream.timing));
    DECANT_TRY(assign(stream.history, bind_history(create.history)));
    stream.keeps_repeats = create.keep_repeats.has_value();
    if (create.keep_others) DECANT_TRY(keep_others(stream).at(create.keep_others->span));
    if (create.twins) DECANT_TRY(bind_twins(*create.twins, stream));
    return stream;
}

}  // namespace decant
