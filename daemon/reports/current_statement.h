// A query's statement as it reads after its ALTERs.
#pragma once

#include "lang/catalog.h"

namespace decant {

// Clauses that are still as they were created keep their wording.
std::string current_statement(const QuerySpec& spec, const Goal& goal);

}  // namespace decant
