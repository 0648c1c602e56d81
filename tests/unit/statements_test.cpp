// A statement without a handler must not compile.
#include <variant>

#include "daemon/statements/handler.h"
#include "tests/unit/catch.h"

namespace decant::testing {
namespace {

// What std::visit demands of a handler.
template <class Handler, class Variant>
constexpr bool handles_all = false;
template <class Handler, class... Commands>
constexpr bool handles_all<Handler, std::variant<Commands...>> = (std::invocable<Handler, const Commands&> && ...);

struct NewCommand {};

TEST_CASE("every command has a handler, and no handler takes a command that it does not name", "[statements]") {
    STATIC_REQUIRE(handles_all<Executor::Handler, Command>);
    STATIC_REQUIRE(handles_all<StatementHandler, Command>);
    STATIC_REQUIRE_FALSE(handles_all<Executor::Handler, std::variant<command::Drop, NewCommand>>);
    STATIC_REQUIRE_FALSE(handles_all<StatementHandler, std::variant<command::Drop, NewCommand>>);
}

}  // namespace
}  // namespace decant::testing
