// Tells a table's columns of numbers from those of text, and of ids that only look like numbers.
#pragma once

#include "engine/data/table.h"

namespace decant {

// Takes columns of text. Where all cells of one are numbers or missing, gives them their values, and the column its
// type.
void infer_types(Table& table, char delimiter);

}  // namespace decant
