// For outlets that take rows apart. Each row is a message in JSON, and a chunk's header has the columns of every query
// that writes to the sink. So rows that wait keep their meaning when a query is edited or dropped.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/formats/encoder.h"
#include "lang/catalog.h"

namespace decant {

struct ShapeField {
    std::string name;
    Type type = Type::real;
    bool is_measured = false;
    std::string unit{};
    SignalKind kind = SignalKind::level;
};

struct QueryShape {
    std::string name;
    std::string time;
    std::vector<std::string> keys{};
    std::vector<ShapeField> fields{};
    std::vector<std::string> quality{};  // The quality columns that every row has.
    bool is_marked = false;              // Its rows may have `revision` and `withdrawn`.
};

// Keeps the header of one sink in step with the catalog.
class ShapeHeader {
public:
    const std::string& of(const Catalog& catalog, const std::string& sink, const EncodeOptions& options);
    void forget() { queries_.clear(); }

private:
    std::vector<std::shared_ptr<const QuerySpec>> queries_;
    std::string header_;
};

// None for a header of another kind.
std::vector<QueryShape> shapes_in(const std::string& header);

struct RowMember {
    enum class Kind : uint8_t { null, text, bare };

    std::string_view name;
    std::string_view value;  // Text is unescaped. Anything else is spelled as in JSON.
    Kind kind = Kind::null;
};

class RowSplitter {
public:
    RowSplitter();
    ~RowSplitter();

    // They last until the next call. None if the row is no JSON object.
    std::span<const RowMember> members_of(std::string_view row);

private:
    struct Parser;

    std::unique_ptr<Parser> parser_;
    std::vector<RowMember> members_;
};

// Null if there is none. Names ignore case.
const RowMember* find_member(std::span<const RowMember> row, std::string_view name);

// The part of a topic that gives each row its label. JSON alone does not tell an undeclared tag from a field of text.
constexpr std::string_view shape_label = "{query}{/_tags}";

// The members that are tags which KEEP OTHERS has kept.
std::vector<const RowMember*> other_tags_in(const QueryShape& shape, std::string_view label,
                                            std::span<const RowMember> row);

// The place among `shapes` of the row's query. The label does not have the query's name if that has a column `query`,
// and then the columns decide.
std::optional<size_t> find_shape(std::span<const QueryShape> shapes, std::string_view label,
                                 std::span<const RowMember> row);

}  // namespace decant
