// How the input of an output may be shared out between sessions that never meet.
#pragma once

#include "daemon/runtime/dataflow.h"

namespace decant {

// A query or a stream, and all that it reads, each after its sources.
std::vector<std::string> objects_behind(const Catalog& catalog, const std::string& output);

// Keys of every stream behind the output, such that readings which differ in one of them never meet. Fails, with the
// reason, if there is none. `altered` are the queries that an ALTER has changed.
Result<std::vector<std::string>> split_keys(const Catalog& catalog, const std::string& output, const Names& altered);

}  // namespace decant
