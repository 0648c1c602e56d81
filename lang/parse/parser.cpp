// The grammar. No word is reserved, so a new keyword cannot break a column of that name.
#include <fmt/format.h>

#include "engine/base/limits.h"
#include "lang/parse/tokens.h"

namespace decant {
namespace grammar {

using namespace tokens;  // NOLINT(google-build-using-namespace): they are the grammar's vocabulary.

constexpr auto name = leaf(Syntax::Kind::name, "a name");
constexpr auto number = leaf(Syntax::Kind::number, "a number");
constexpr auto duration = leaf(Syntax::Kind::duration, "a duration such as 5m");
constexpr auto string = leaf(Syntax::Kind::string, "text in 'quotes'");
constexpr auto signed_number =
    number | branch("negative", unlisted(lit("-")) >> number) | (unlisted(lit("+")) >> number);
constexpr auto percentage = branch("percent", number >> lit("%"));

// Expressions

constexpr x3::rule<class Expression> expression = "expression";
constexpr x3::rule<class Negation> negation = "negation";
constexpr x3::rule<class Sum> sum = "sum";
constexpr x3::rule<class Unary> unary = "unary";

constexpr auto call =
    branch("call", name >> unlisted(lit("(")) >> -(unlisted(word("*")) | list(expression)) >> lit(")"));
constexpr auto choice =
    clause("CASE", -(!lit("WHEN") >> expression) >> +clause("WHEN", expression >> lit("THEN") >> expression) >>
                       -clause("ELSE", expression) >> lit("END"));
constexpr auto cast =
    clause("CAST", bracketed(expression >> lit("AS") >> (word("REAL") | word("INT") | word("TEXT") | word("TIME"))));
constexpr auto primary = number | duration | string | word("NULL") | word("TRUE") | word("FALSE") | choice | cast |
                         call | name | branch("brackets", bracketed(expression));
constexpr auto unary_def =
    described("a value", branch("negative", lit("-") >> nested(unary)) | (lit("+") >> nested(unary)) | primary);
constexpr auto product = chain("arithmetic", unary >> *(unlisted(word("*") | word("/") | word("%")) >> unary));
constexpr auto sum_def =
    chain("||", chain("arithmetic", product >> *(unlisted(word("+") | word("-")) >> product)) % unlisted(lit("||")));

constexpr auto comparator =
    word("<=") | word(">=") | word("<>") | word("!=") | word("==") | word("=") | word("<") | word(">");
constexpr auto test = (comparator >> sum) | word("IS NULL") | word("IS NOT NULL") |
                      (-word("NOT") >> (clause("BETWEEN", sum >> lit("AND") >> sum) |
                                        clause("IN", bracketed(list(expression))) | clause("LIKE", sum)));
constexpr auto negation_def =
    branch("not", unlisted(lit("NOT")) >> nested(negation)) | chain("test", sum >> -unlisted(test));
constexpr auto conjunction = chain("and", negation % unlisted(lit("AND")));
constexpr auto expression_def = nested(chain("or", conjunction % unlisted(lit("OR"))));

// Queries

constexpr x3::rule<class Pipeline> pipeline = "pipeline";
constexpr x3::rule<class Window> window = "window";
constexpr x3::rule<class Items> items = "items";
constexpr x3::rule<class Spacing> spacing = "spacing";
constexpr x3::rule<class Cleaning> cleaning = "cleaning";
constexpr x3::rule<class Arguments> arguments = "arguments";
constexpr x3::rule<class CheckRule> check = "check";

constexpr auto amount = duration | number;
constexpr auto size = amount | clause("AUTO", bracketed(amount >> lit("TO") >> amount >> -(lit("START") >> amount)));
constexpr auto argument_value =
    duration | signed_number | string | name | branch("pair", bracketed(signed_number >> lit(",") >> signed_number));
constexpr auto arguments_def = bracketed(-list(branch("argument", name >> -(lit("=>") >> argument_value))));
constexpr auto check_argument = branch(
    "argument", name >> -(lit("=>") >> (branch("pair", bracketed(expression >> lit(",") >> expression)) | expression)));
constexpr auto check_def = branch("check", name >> -bracketed(-list(check_argument)));
constexpr auto method = clause("USING", name >> -arguments);
constexpr auto quality_window = clause("WINDOW", size);
constexpr auto window_def =
    clause("OVER", size >> -word("ROWS") >> -clause("EVERY", amount >> -word("ROWS")) >> -clause("ZONE", string));
constexpr auto items_def = branch("items", list(branch("item", expression >> -(lit("AS") >> name))));
constexpr auto names = list(name);
constexpr auto source = name | branch("brackets", bracketed(pipeline >> -clause("QUALITY", quality_window)));
constexpr auto spacing_def =
    clause("SAMPLE", size >> -(word("AT SOURCE") | method)) |
    clause("COMPRESS", list(branch("band", name >> lit("WITHIN") >> size)) >> -clause("MAX DELAY", duration)) |
    clause("RESAMPLE", clause("EVERY", duration) >> -clause("MAX GAP", duration) >> -method) |
    clause("DEDUPLICATE", -clause("ON", bracketed(names)) >> -clause("WITHIN", amount)) |
    clause("SPECTRUM", name >> window) |
    clause("DEADBAND", list(branch("band", name >> size)) >> -clause("HEARTBEAT", duration));

constexpr auto rejection = clause("REJECT", word("OUTLIERS") | (number >> lit("SIGMA")));
constexpr auto cleaning_def = clause("POINT", expression >> -word("ELSE NULL")) |
                              clause("SMOOTH", (items >> (window | method)) | method) |
                              clause("MERGE", items >> *(clause("BY", names) | window | rejection | method)) |
                              clause("FLAG", items >> lit("USING") >> list(check));
constexpr auto stage = cleaning | clause("ARBITRATE", name >> lit("FOR") >> name >> lit("BY") >> expression) |
                       branch("VIRTUALIZE", (lit("VIRTUALIZE") | unlisted(lit("VIRTUALISE"))) >> items) |
                       clause("JOIN", source >> -clause("USING", bracketed(-names)) >> -clause("WITHIN", amount)) |
                       spacing | clause("WHERE", expression) | clause("SELECT", items);
constexpr auto pipeline_def = nested(clause("FROM", source >> *stage));

// Goals
constexpr x3::rule<class GoalClause> goal_clause = "goal";

constexpr auto term = branch("term", name >> -bracketed(name));
constexpr auto limit = branch(
    "limit", term >> (word("<=") | word(">=") | unlisted(comparator)) >> (duration | percentage | signed_number) >>
                 -branch("unit", unlisted(word("GB") | word("MB") | word("KB"))) >> -clause("/", name));
constexpr auto objective = branch("objective", (number >> lit("*") >> term) | (term >> -(lit("*") >> number)));
constexpr auto goal_clause_def =
    clause("REQUIRE", unlisted(lit("NONE")) | list(limit)) |
    branch("MINIMIZE",
           (lit("MINIMIZE") | unlisted(lit("MINIMISE"))) >>
               (unlisted(lit("NONE")) | clause("PARETO", bracketed(list(objective))) | objective % lit("+"))) |
    clause("TUNE", +(method | clause("MODE", name) | clause("PARTITION", duration) | word("PER SENSOR")));

constexpr auto history = clause("HISTORY", duration | word("NONE"));
constexpr auto query = name >> lit("AS") >> pipeline >>
                       *(goal_clause | clause("QUALITY", +(clause("LEVEL", percentage) | quality_window)) |
                         clause("INTO", names) | history);

// Streams

constexpr x3::rule<class Stream> stream = "stream";
constexpr x3::rule<class ColumnOption> column_option = "column option";

constexpr auto type = word("TIME") | word("KEY") | word("REAL") | word("INT") | word("BOOL") | word("TEXT");
constexpr auto marker = signed_number | string;
constexpr auto signal_kind =
    clause("COUNTER", -clause("WRAPS AT", signed_number)) | word("ANGLE") | word("PULSES") | word("STEPS");
constexpr auto column_option_def =
    clause("FORMAT", string) | clause("ZONE", string) | clause("UNIT", string | name) | word("MARKS END") |
    clause("ACCURACY", percentage | signed_number) | clause("NOISE", signed_number) |
    clause("CORRELATION", signed_number) | clause("MISSING", bracketed(list(marker)) | marker) | signal_kind |
    clause("FROM", (string >> *unlisted(clause("OR", string))) | bracketed(list(string)) | word("FILE")) |
    clause("EXCEPT", bracketed(list(string)) | string);
constexpr auto column = branch("column", name >> type >> *described("a column option", column_option));
constexpr auto stream_option =
    clause("EVERY", duration) | clause("LATENESS", duration | number) | clause("FORGET AFTER", duration) |
    clause("MAX AHEAD", duration) | clause("SILENT AFTER", duration >> -word("OR MORE")) | word("CLOCK PER SENSOR") |
    word("REPLAY") | word("KEEP OTHERS") | word("KEEP REPEATS") | history |
    clause("TWINS", -clause("BY", bracketed(names) | names)) | word("RAGGED") | clause("ARRAY", number | string) |
    clause("JOIN", name >> -clause("USING", bracketed(-names))) | clause("PERIOD", expression) |
    clause("SHIFT", expression);
constexpr auto stream_def = name >> branch("columns", bracketed(list(column))) >> *stream_option;

// Tables

constexpr x3::rule<class TableRule> table = "table";
constexpr x3::rule<class TableEdit> table_edit = "edit of a table";

constexpr auto table_column =
    branch("column", name >> (type | word("DURATION")) >> *described("a column option", column_option));
constexpr auto table_def = name >> -branch("columns", bracketed(list(table_column))) >> -clause("FROM", string) >>
                           -clause("VALID FROM", name >> -(lit("TO") >> name));
constexpr auto table_edit_def =
    clause("INSERT", lit("INTO") >> name >> -branch("columns", bracketed(names)) >>
                         clause("VALUES", list(branch("row", bracketed(list(expression)))))) |
    clause("DELETE", lit("FROM") >> name >> -clause("WHERE", expression));

// Models

constexpr x3::rule<class ModelRule> model = "model";

constexpr auto extent = amount >> -word("ROWS");
constexpr auto model_clause = method |
                              clause("TRAIN OVER", extent >> -clause("EVERY", extent) >> -clause("WHERE", expression)) |
                              clause("VALIDATE WHERE", expression) | word("PER SENSOR");
constexpr auto model_def = name >> (clause("FROM", string) |
                                    (clause("ON", source) >> -word("PER SENSOR") >>
                                     clause("PREDICT", items >> lit("FROM") >> items) >> *model_clause));

// Statements

constexpr x3::rule<class StatementRule> statement = "statement";
constexpr x3::rule<class Past> past = "past";

constexpr auto creation = clause("STREAM", stream) | clause("TABLE", table) | clause("MODEL", model) |
                          clause("QUERY", query) | clause("OR REPLACE QUERY", query);
constexpr auto alteration = +goal_clause | clause("SET", list(branch("setting", name >> lit("=") >> amount))) |
                            clause("RESET", word("ALL") | names) | clause("PICK", number) | word("PAUSE") |
                            word("RESUME");
constexpr auto form = clause("FORMAT", name) | clause("QUALITY", name) | clause("ZONE", string);
constexpr auto bound = clause("FROM", duration | string) | clause("TO", duration | string);
constexpr auto keys = clause("WHERE", branch("key", name >> lit("=") >> string) % lit("AND"));
constexpr auto past_def =
    clause("TAIL", name >> *(form | clause("SINCE", duration | string) | word("WITH REVISIONS"))) |
    clause("EXPORT", name >> *(bound | keys | form)) | clause("REPROCESS", name >> *bound);
constexpr auto statement_def =
    clause("CREATE", creation) | clause("ALTER QUERY", name >> alteration) |
    clause("DROP", (word("STREAM") | word("QUERY") | word("TABLE") | word("MODEL")) >> name) |
    clause("SHOW", word("STREAMS") | word("QUERIES") | word("TABLES") | word("SOURCES") | word("SINKS") |
                       word("MODELS") | clause("MODEL", name) | clause("SENSORS", -name) | clause("QUALITY", name) |
                       clause("FRONT", name) | clause("CALIBRATION", name) |
                       clause("TABLE", name >> -clause("WHERE", expression))) |
    clause("EXPLAIN", name) | clause("SAVE MODEL", name >> lit("TO") >> string) | past | clause("FLUSH", name) |
    word("CHECKPOINT") | table_edit |
    unlisted(word("BACKUP") | clause("FEED", name) | clause("SCRIPT", string) | clause("TUNER", string));

BOOST_SPIRIT_DEFINE(expression, negation, sum, unary, pipeline, window, items, arguments, spacing, cleaning, check,
                    goal_clause, column_option, stream, table, table_edit, model, past, statement)

}  // namespace grammar

Result<Syntax> parse_expression(std::string_view text) {
    ParseState state(text);
    const char* first = text.data();
    const bool parsed =
        tokens::x3::parse(first, first + text.size(), tokens::x3::with<tokens::StateTag>(state)[grammar::expression]);
    if (!parsed || !state.at_end(first)) return state.error();
    return state.take_tree(first).front();
}

Result<std::vector<Syntax>> parse_statement_trees(std::string_view script) {
    if (script.size() > limits::statement_bytes)
        return Error{"limit", fmt::format("the script is longer than {} bytes", limits::statement_bytes)};
    ParseState state(script);
    const auto in_state = tokens::x3::with<tokens::StateTag>(state);
    const char* first = script.data();
    const char* const last = first + script.size();
    while (!state.at_end(first)) {
        if (tokens::x3::parse(first, last, in_state[tokens::unlisted(tokens::lit(";"))])) continue;
        const bool parsed = tokens::x3::parse(first, last, in_state[grammar::statement]);
        if (!parsed || (!state.at_end(first) && !state.literal(first, ";"))) return state.error();
    }
    return state.take_tree(first);
}

}  // namespace decant
