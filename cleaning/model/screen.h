// Which rows and predictors of a segment a regression can use.
#pragma once

#include "cleaning/model/segment.h"
#include "cleaning/model/term.h"

namespace decant {

struct Screened {
    std::vector<size_t> rows;
    std::vector<ModelTerm> terms;  // Straight lines and levels.
    std::vector<std::string> notes;
};

Screened screen(const Segment& segment, bool drops_outliers);

}  // namespace decant
