// Statements as the parser hands them to the binder: a struct for each kind. Nothing in them is checked yet.
// Stages, expressions, columns and the insides of clauses stay trees, whose spans give errors their place.
#pragma once

#include <optional>
#include <variant>

#include "lang/syntax.h"

namespace decant::ast {

// Its span starts at its keywords, and its children are what follows them. Empty if it was left out.
using Clause = std::optional<Syntax>;

struct Goal {
    Clause require, minimize, tune;
};

// What every CREATE has.
struct Create {
    std::string kind;  // STREAM, TABLE, MODEL or QUERY.
    Syntax name;
    std::string text;       // The whole statement in normal form, with its semicolon.
    std::string from_name;  // The end of `text`, from the name on.
    Clause repeated;        // The first clause that repeats an earlier one. The binder rejects it in its turn.
};
struct CreateStream : Create {
    std::vector<Syntax> columns;
    Clause every, lateness, forget_after, max_ahead, silent_after, clock_per_sensor, replay, keep_others, twins;
    Clause keep_repeats, history, ragged, array, period, shift;
    std::vector<Syntax> joins;
};
struct CreateTable : Create {
    std::vector<Syntax> columns;
    std::optional<Syntax> file;
    Clause valid;
};
struct Insert {
    Syntax table;
    std::vector<Syntax> columns, rows;
};
struct Delete {
    Syntax table;
    Clause where;
};
struct ShowTable {
    Syntax table;
    Clause where;
};
struct CreateModelFromFile : Create {
    Syntax file;
};
struct CreateModel : Create {
    Syntax source, targets, predictors;
    Clause method, train_over, validate_where, per_sensor;
};
struct CreateQuery : Create {
    bool or_replace;
    Syntax pipeline;
    Goal goal;
    Clause quality, into, history;
};
struct AlterQuery {
    Syntax name;
    Goal goal;
    Clause set, reset, pick, pause, resume, repeated;
};
struct Drop {
    std::string kind;  // As in Create.
    Syntax name;
};
struct Show {
    std::string subject;  // The keyword after SHOW.
    std::optional<Syntax> name;
};
struct Explain {
    Syntax name;
};
struct SaveModel {
    Syntax name, file;
};
struct Tail {
    Syntax name;
    Clause format, quality, zone, since, with_revisions, repeated;
};
struct Export {
    Syntax name;
    Clause format, quality, zone, from, to, where, repeated;
};
struct Reprocess {
    Syntax query;
    Clause from, to, repeated;
};
struct Backup {};
struct Flush {
    Syntax stream;
};
struct Checkpoint {};
struct Feed {
    Syntax stream;
};
struct Script {
    std::string text;
};
struct Tuner {
    std::string message;
};

struct Statement {
    std::string keywords;  // As messages name it: CREATE, ALTER QUERY and so on.
    Span span;
    std::variant<CreateStream, CreateTable, CreateModelFromFile, CreateModel, CreateQuery, AlterQuery, Drop, Show,
                 Explain, SaveModel, Tail, Export, Reprocess, Backup, Flush, Checkpoint, Feed, Script, Tuner, Insert,
                 Delete, ShowTable>
        body;

    // Null if it is of another kind. `Kind` may be Create, for any CREATE.
    template <class Kind>
    [[nodiscard]] const Kind* as() const {
        const auto cast = []<class Body>(const Body& held) -> const Kind* {
            if constexpr (std::is_base_of_v<Kind, Body>) return &held;
            return nullptr;
        };
        return std::visit(cast, body);
    }
    template <class... Kinds>
    [[nodiscard]] bool is() const {
        return (std::holds_alternative<Kinds>(body) || ...);
    }
};

// The last statement needs no semicolon.
Result<std::vector<Statement>> parse_script(std::string_view script);

}  // namespace decant::ast
