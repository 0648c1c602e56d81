#include <fmt/format.h>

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

Status bind_time(const Syntax& column, StreamSpec& stream) {
    if (!stream.timing.stamped_on_arrival)
        return Error{"duplicate_column", "a stream has one TIME column",
                     "for a date and a time in two columns, write ts TIME FROM ('date', 'time')", column.span};
    stream.timing.stamped_on_arrival = false;
    stream.schema.time = column[0].text;
    stream.marks_end = column.find("MARKS END") != nullptr;
    return assign(stream.time_spelling, bind_time_spelling(column));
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
        DECANT_TRY(bind_paths(create.columns[i], stream.schema, stream.inputs[i]));
    stream.schema.find_verdicts();
    DECANT_TRY(bind_timing(create, stream.timing));
    DECANT_TRY(assign(stream.history, bind_history(create.history)));
    stream.is_ragged = create.ragged.has_value();
    if (create.array) stream.array = (*create.array)[0].text;
    stream.keeps_repeats = create.keep_repeats.has_value();
    if (create.keep_others) DECANT_TRY(keep_others(stream).at(create.keep_others->span));
    if (create.twins) DECANT_TRY(bind_twins(*create.twins, stream));
    return stream;
}

}  // namespace decant
