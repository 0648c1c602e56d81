// Turns the grammar's trees into typed statements. Only this file knows where the grammar puts a statement's parts.
#include "lang/statement.h"

#include <functional>

#include "engine/base/collect.h"

namespace decant::ast {
namespace {

using Body = decltype(Statement::body);

Clause clause_of(const Syntax& node, std::string_view keywords) {
    const Syntax* found = node.find(keywords);
    return found != nullptr ? *found : Clause();
}

Goal goal_of(const Syntax& node) {
    return {clause_of(node, "REQUIRE"), clause_of(node, "MINIMIZE"), clause_of(node, "TUNE")};
}

std::vector<Syntax> children_of(const Syntax& node, std::string_view label) {
    const Syntax* found = node.find(label);
    return found != nullptr ? found->children : std::vector<Syntax>();
}

CreateStream stream_of(Create create, const Syntax& node) {
    // Only a JOIN may come twice.
    Syntax options = node;
    const auto joins =
        std::ranges::stable_partition(options.children, [](const Syntax& one) { return !one.is("JOIN"); });
    const std::vector<Syntax> tables(joins.begin(), joins.end());
    options.children.erase(joins.begin(), joins.end());
    create.repeated = options.first_repeat(1);
    const auto clause = std::bind_front(clause_of, std::cref(node));
    return {std::move(create),      node[1].children,
            clause("EVERY"),        clause("LATENESS"),
            clause("FORGET AFTER"), clause("MAX AHEAD"),
            clause("SILENT AFTER"), clause("CLOCK PER SENSOR"),
            clause("REPLAY"),       clause("KEEP OTHERS"),
            clause("TWINS"),        clause("KEEP REPEATS"),
            clause("HISTORY"),      clause("RAGGED"),
            clause("ARRAY"),        clause("PERIOD"),
            clause("SHIFT"),        tables};
}

Body create_body(const Syntax& node, const ScriptText& script) {
    const auto clause = std::bind_front(clause_of, std::cref(node));
    const bool or_replace = node.is("OR REPLACE QUERY");
    const Create create{or_replace ? "QUERY" : node.text, node[0], "CREATE " + script.text_of(node) + ";",
                        script.text_from(node[0], node) + ";", node.first_repeat(1)};
    if (create.kind == "STREAM") return stream_of(create, node);
    if (create.kind == "TABLE") {
        const Syntax* from = node.find("FROM");
        return CreateTable{create, children_of(node, "columns"), from != nullptr ? (*from)[0] : Clause(),
                           clause("VALID FROM")};
    }
    if (create.kind == "QUERY")
        return CreateQuery{create,         or_replace,       node[1], goal_of(node), clause("QUALITY"),
                           clause("INTO"), clause("HISTORY")};
    check(create.kind == "MODEL", "each CREATE of the grammar has a type");
    const Syntax* predict = node.find("PREDICT");
    if (predict == nullptr) return CreateModelFromFile{create, node[1][0]};
    return CreateModel{create,
                       node[1][0],
                       (*predict)[0],
                       (*predict)[1],
                       clause("USING"),
                       clause("TRAIN OVER"),
                       clause("VALIDATE WHERE"),
                       clause("PER SENSOR")};
}

Body body_of(const Syntax& node, const ScriptText& script) {
    const auto clause = std::bind_front(clause_of, std::cref(node));
    if (node.is("CREATE")) return create_body(node[0], script);
    if (node.is("ALTER QUERY"))
        return AlterQuery{node[0],        goal_of(node),   clause("SET"),    clause("RESET"),
                          clause("PICK"), clause("PAUSE"), clause("RESUME"), node.first_repeat(1)};
    if (node.is("DROP")) return Drop{node[0].text, node[1]};
    if (node.is("INSERT")) return Insert{node[0], children_of(node, "columns"), children_of(node, "VALUES")};
    if (node.is("DELETE")) return Delete{node[0], clause("WHERE")};
    if (node.is("SHOW") && node[0].is("TABLE")) return ShowTable{node[0][0], clause_of(node[0], "WHERE")};
    if (node.is("SHOW")) return Show{node[0].text, node[0].children.empty() ? Clause() : node[0][0]};
    if (node.is("EXPLAIN")) return Explain{node[0]};
    if (node.is("SAVE MODEL")) return SaveModel{node[0], node[1]};
    if (node.is("TAIL"))
        return Tail{node[0],         clause("FORMAT"),         clause("QUALITY"),   clause("ZONE"),
                    clause("SINCE"), clause("WITH REVISIONS"), node.first_repeat(1)};
    if (node.is("EXPORT"))
        return Export{node[0],        clause("FORMAT"), clause("QUALITY"), clause("ZONE"),
                      clause("FROM"), clause("TO"),     clause("WHERE"),   node.first_repeat(1)};
    if (node.is("REPROCESS")) return Reprocess{node[0], clause("FROM"), clause("TO"), node.first_repeat(1)};
    if (node.is("BACKUP")) return Backup{};
    if (node.is("FLUSH")) return Flush{node[0]};
    if (node.is("FEED")) return Feed{node[0]};
    if (node.is("SCRIPT")) return Script{node[0].text};
    if (node.is("TUNER")) return Tuner{node[0].text};
    check(node.is("CHECKPOINT"), "each statement of the grammar has a type");
    return Checkpoint{};
}

}  // namespace

Result<std::vector<Statement>> parse_script(std::string_view script) {
    DECANT_LET(trees, parse_statement_trees(script));
    return collect(trees, [&](const Syntax& tree) { return Statement{tree.text, tree.span, body_of(tree, {script})}; });
}

}  // namespace decant::ast
